"""The random choices of a search, and the steps that most moves share."""

import itertools
import random
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from conformance.explorer.steps import Act, Name, Step
from conformance.explorer.walk import FOREIGNER
from conformance.protocol import commands
from conformance.protocol.commands import Command
from conformance.protocol.model.state import Message, Session, State

T = TypeVar("T")
Members = dict[str, Any]
Steps = Iterator[Step]
Making = Generator[Step, None, T]
"""Steps that lead to a value. The walk plays each step before the move goes on, so the state is always current."""

TEAMMATES = ("alice", "bob", "dave")
_ENOUGH_SESSIONS = 3
# A session that is shared between moves stays well clear of its rate and its caps.
_MOST_TRAFFIC = 12


class GiveUp(Exception):
    """What a move needed was legally refused."""


class Dealer:
    def __init__(self, dice: random.Random, state: State) -> None:
        self.dice = dice
        self.state = state
        self._decks: dict[str, list[int]] = {}
        self._counters: dict[str, Iterator[int]] = {}

    def start_walk(self, state: State) -> None:
        self.state, self._counters = state, {}

    def deal(self, deck: str, cards: Sequence[T]) -> T:
        """No card of a deck comes twice before all have come once, however many walks that takes."""
        if not self._decks.get(deck):
            self._decks[deck] = self.dice.sample(range(len(cards)), len(cards))
        return cards[self._decks[deck].pop() % len(cards)]

    def hand(self, deck: str, cards: Sequence[T], size: int) -> list[T]:
        return [self.deal(deck, cards) for _ in range(size)]

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def some(self, items: Iterable[T], probability: float = 0.5) -> list[T]:
        return [item for item in items if self.chance(probability)]

    def count(self, what: str) -> int:
        """How often this walk has counted it, this time included."""
        return next(self._counters.setdefault(what, itertools.count(1)))

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{self.count(prefix)}"

    def registration(self, owner: str, **members: object) -> Step:
        usual = {"session_name": self.dice.choice(["main", "review"]), "activity": self.dice.choice(["busy", "idle"])}
        return Step(owner, commands.register(**(usual | members)), makes=self.fresh("s"))

    def resumption(self, session: Session, **members: Any) -> Step:
        members = {"session_name": self.fresh("resumed-"), **members}
        return on(session, commands.resume, **members)

    def sending(self, sender: Session, recipient: Session, **members: object) -> Step:
        name = self.fresh("m")
        command = commands.send(Name(sender.name), Name(recipient.name), **({"body": f"text of {name}"} | members))
        return Step(sender.owner.name, command, makes=name)

    def new_session(self, owner: str = "", **members: object) -> Making[Session]:
        step = self.registration(owner or self.dice.choice(TEAMMATES), **members)
        yield step
        return _named(step.makes, self.state.sessions.values())

    def session(self, *others: Session, owner: str = "", not_of: str = "") -> Making[Session]:
        """An open session with a long lease that is none of `others`: mostly one that exists, to save a command."""
        owners = [owner] if owner else [name for name in TEAMMATES if name != not_of]
        usable = [each for each in self.usable() if each.owner.name in owners and each not in others]
        if usable and (len(usable) >= _ENOUGH_SESSIONS or self.chance(0.8)):
            return self.dice.choice(usable)
        return (yield from self.new_session(self.dice.choice(owners)))

    def foreign_session(self) -> Making[Session]:
        return self.session(owner=FOREIGNER)

    def pair(self) -> Making[tuple[Session, Session]]:
        first = yield from self.session()
        return first, (yield from self.session(first))

    def usable(self) -> list[Session]:
        def is_quiet(session: Session) -> bool:
            return (
                max(sum(each.sender is session for each in self.state.messages), len(session.pending)) < _MOST_TRAFFIC
            )

        lease = self.state.advertised.lease
        sessions = [each for each in self.state.sessions.values() if each.reachable and not each.closed]
        return [each for each in sessions if each.lease_seconds >= lease.default_seconds and is_quiet(each)]

    def send(self, sender: Session, recipient: Session, **members: object) -> Making[Message]:
        step = self.sending(sender, recipient, **members)
        yield step
        return _named(step.makes, self.state.messages)

    def pending(self, session: Session, count: int = 1) -> Making[list[Message]]:
        """At least this many unacknowledged messages of a session, in random order."""
        while len(session.pending) < count:
            teammate = self.session(session, owner=FOREIGNER if session.owner.name == FOREIGNER else "")
            yield from self.send((yield from teammate), session)
        return self.dice.sample(session.pending, len(session.pending))


Named = TypeVar("Named", Session, Message)


def _named(name: str, among: Iterable[Named]) -> Named:
    for each in among:
        if each.name == name:
            return each
    raise GiveUp


def on(session: Session, build: Callable[..., Command[Any]], *args: str, act: Act = "run", **members: object) -> Step:
    """A command of the session's owner that takes the session first."""
    return Step(session.owner.name, build(Name(session.name), *args, **members), act)


def acking(session: Session, *messages: Message, act: Act = "run") -> Step:
    return on(session, commands.ack, *(Name(message.name) for message in messages), act=act)


def listing(actor: str, *flags: str) -> Step:
    return Step(actor, commands.list_sessions(*flags))


def full_listing(actor: str) -> Step:
    return listing(actor, "--include-offline")


def at_once(first: Step, *rivals: Step) -> Step:
    return replace(first, rivals=rivals)
