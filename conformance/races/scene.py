"""A team whose commands the model follows, so that it can say whether a race fits some order."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import Struct

from conformance.checks.modelled import add_member, content
from conformance.obstacles import NotSetUp, Unchecked
from conformance.processes import transcript
from conformance.protocol import commands, shapes
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command
from conformance.protocol.model.judge import Exchange, judge, judge_race, objection
from conformance.protocol.model.state import Call, Member, Message, Session, Span, State
from conformance.protocol.violation import Violation
from conformance.races.holding import Overtaking
from conformance.races.winners import NEEDLESS_REFUSAL
from conformance.text import cut
from conformance.world.racing import race
from conformance.world.world import World

Pace = Literal["at once", "in order", "in reverse"]
_LEASE_SECONDS = 500
_MOST_ORDERS_SHOWN = 2


class Request(Struct, frozen=True):
    actor: Member
    command: Command[Any]
    does: str = ""
    """For a racer, in a few words, as in `sends to alice`."""


class _NoOrderFits(Exception):
    def __init__(self, violation: Violation) -> None:
        self.violation = violation


class Scene:
    def __init__(self, world: World, pace: Pace) -> None:
        self.world = world
        self.state = State(world.advertised.less(world.adapter.without))
        self._pace = pace
        self._suffix = str(len(world.teams) + 1) if world.teams else ""
        self._started = time.monotonic()
        self.member("alice")  # She founds the team, and never leaves it.

    def member(self, name: str) -> Member:
        name += self._suffix
        return self.state.members.get(name) or add_member(self.state, self.world.member(name, f"ops{self._suffix}"))

    def newcomer(self) -> Member:
        """Someone with no profile yet, whom the model knows as it knows someone who has left."""
        name, team = self.world.blank(f"newcomer{len(self.world.principals)}").name, self.member("alice").team
        has_past = bool(self.world.adapter.accounts)  # Which account it is shows only as it joins.
        return self.state.members.setdefault(name, Member(name, "", team, standing="left", has_past=has_past))

    def session(self, owner: Member) -> Session:
        self._prepare(Request(owner, commands.register(**self.long_lease)))
        return list(self.state.sessions.values())[-1]

    def send(self, sender: Session, recipient: Session) -> Message:
        self._prepare(Request(sender.owner, commands.send(sender.id, recipient.id)))
        return self.state.messages[-1]

    def close(self, session: Session) -> None:
        self._prepare(Request(session.owner, commands.close(session.id)))

    @property
    def long_lease(self) -> dict[str, Any]:
        lease = self.world.lease
        return {"lease_seconds": max(min(lease.max_seconds, _LEASE_SECONDS), lease.min_seconds)}

    @property
    def age(self) -> float:
        return time.monotonic() - self._started

    def race(self, racers: Sequence[Request], afterwards: Sequence[Request], how: Overtaking | None = None) -> bool:
        """`afterwards` read the state that the race has left. False if a rate kept a racer out of it."""
        if self._pace != "at once":
            for request in (*(racers if self._pace == "in order" else racers[::-1]), *afterwards):
                self._follow(self._ask(request))
            return True
        record, started = self.world.runner.transcript, time.monotonic()
        entrants = [(self.world.principals[each.actor.name], each.command) for each in racers]
        answers = how.race(entrants) if how else race(entrants)
        span, last = Span(started, time.monotonic()), next(each for each in reversed(record.exchanges) if each.racers)
        raced = [(self._call(each, span), content(answer)) for each, answer in zip(racers, answers, strict=True)]
        read, before = [self._ask(request) for request in afterwards], self.state.copy()
        try:
            judge_race(self.state, self._without_needless_refusals(raced, read, last), read)
        except Violation:
            self._require_fresh()
            record.in_focus = next((each for each in last.racers if each.is_internal), last)
            raise _NoOrderFits(_misfit(before, racers, raced, read)) from None
        return not any(isinstance(each, Refusal) and each.is_throttle for each in answers)

    def _without_needless_refusals(
        self, raced: list[Exchange], read: list[Exchange], shown: transcript.Exchange
    ) -> list[Exchange]:
        """Racers may all count each other and all back off. That fits no order, but no cap is passed (4.9.d)."""
        others = [each for each in raced if not (isinstance(each[1], Refusal) and each[1].error.code == "rate_limited")]
        if len(others) == len(raced) or self._fits(raced, read) or not self._fits(others, read):
            return raced
        self.world.advise("4.9.d", False, NEEDLESS_REFUSAL, shown)
        return others

    def _fits(self, raced: list[Exchange], read: list[Exchange]) -> bool:
        return any(not objection(self.state, [*order, *read]) for order in itertools.permutations(raced))

    def _prepare(self, request: Request) -> None:
        self._follow(self._ask(request))

    def _ask(self, request: Request) -> Exchange:
        principal, started = self.world.principals[request.actor.name], time.monotonic()
        is_racer = bool(request.does)  # It may be meant to run into a rate.
        answer = (principal.attempt if is_racer else principal.attempt_patiently)(request.command)
        if isinstance(answer, Refusal):
            principal.excuse(request.command, answer)
        return self._call(request, Span(started, time.monotonic())), content(answer)

    def _call(self, request: Request, span: Span) -> Call:
        for session in self.state.sessions.values():
            session.has_worked = True  # Leases are not the subject here, so any command may renew one.
            session.name = f"the session {session.id}"
        for message in self.state.messages:
            message.name = f"the message {message.id}"
        return Call(request.actor, request.command, span, f"the new {request.command.verb.split()[0]}")

    def _follow(self, exchange: Exchange) -> None:
        try:
            judge(self.state, *exchange)
        except Violation as violation:
            self._require_fresh()
            why = f"no race can be judged, as rule {violation.rule.id} is broken without one: {violation}"
            raise Unchecked("other_fault", why) from None

    def _require_fresh(self) -> None:
        if self.age > self.state.horizon:
            raise NotSetUp("the case took longer than the adapter keeps a session or a message")


def expect_some_order(world: World, play: Callable[[Pace], None]) -> None:
    """Plays races. If one fits no order, plays its commands one at a time too, to be sure that the race is to blame."""
    try:
        play("at once")
    except _NoOrderFits as found:
        offender = world.runner.transcript.in_focus
        play("in order")
        play("in reverse")
        world.runner.transcript.in_focus = offender
        raise found.violation from None


def _misfit(state: State, racers: Sequence[Request], raced: Sequence[Exchange], read: Sequence[Exchange]) -> Violation:
    doings = [f"{number}. {each.actor.name} {each.does}" for number, each in enumerate(racers, 1)]
    width = max(map(len, doings))
    lines = [f"{doing:<{width}}  -> {_outcome(answer)}" for doing, (_, answer) in zip(doings, raced, strict=True)]
    orders = list(itertools.permutations(range(len(raced))))
    for order in orders[:_MOST_ORDERS_SHOWN]:
        if why := objection(state, [*(raced[index] for index in order), *read]):
            numbers = ", ".join(str(index + 1) for index in order)
            lines.append(
                f"In the order {numbers}, {why.subject} would be {cut(why.expected, 90)}; it is {cut(why.actual, 70)}."
            )
    if len(orders) > _MOST_ORDERS_SHOWN:
        lines.append(f"Nor do the {len(orders) - _MOST_ORDERS_SHOWN} other orders fit.")
    expected = "answers, and a state afterwards, that fit some order"
    return Violation("4.9.a", f"{len(racers)} commands at once", expected=expected, actual="\n".join(lines))


def _outcome(answer: shapes.Shape | Refusal) -> str:
    if isinstance(answer, Refusal):
        return f"{answer.error.code} {answer.error.detail('reason') or ''}".rstrip()
    return "a duplicate" if isinstance(answer, shapes.Sent) and answer.duplicate else "success"
