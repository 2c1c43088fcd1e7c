"""The table of writes from which races are generated. Two race if they can touch the same record, counter or lock."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from conformance.protocol import commands
from conformance.protocol.commands import Command, unique
from conformance.protocol.constants import MAX_RECEIVE_LIMIT
from conformance.protocol.model.state import Member, Session
from conformance.races.holding import Overtaking
from conformance.races.scene import Request, Scene

# A session that serves several races stays clear of its rate and its caps.
_MOST_TRAFFIC = 10


class Stage:
    """One session each of alice, bob and dave, kept from race to race for as long as it is usable."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.key = ""
        self._sessions: dict[str, Session] = {}

    def session(self, name: str) -> Session:
        if name not in self._sessions:
            self._sessions[name] = self.scene.session(self.scene.member(name))
        return self._sessions[name]

    def race(self, pair: Sequence["Write"], how: Overtaking | None) -> bool:
        self.key, starts_closed = unique("key"), any(write.needs_closed for write in pair)
        self._sessions = {
            name: each
            for name, each in self._sessions.items()
            if self._is_quiet(each) and (starts_closed or not each.closed)
        }
        racers = [Request(*write.build(self), write.does) for write in pair]
        if starts_closed and not self.session("bob").closed:
            self.scene.close(self.session("bob"))
        return self.scene.race(racers, self._readings(racers), how)

    def _is_quiet(self, session: Session) -> bool:
        sent = sum(message.sender is session for message in self.scene.state.messages)
        return max(sent, len(session.pending)) < _MOST_TRAFFIC

    def _readings(self, racers: Sequence[Request]) -> list[Request]:
        alice, bob = self.scene.member("alice"), self.scene.member("bob")
        verbs = {each.command.verb for each in racers}
        readings = []
        if verbs & {"team join", "team leave"} and self.scene.world.offers("team.roster"):
            readings.append(Request(alice, commands.roster()))
        if "team leave" in verbs:  # Only once he is back does a list show what became of his sessions.
            readings.append(Request(bob, commands.join_team(bob.team.secret)))
        if any(not verb.startswith("message") for verb in verbs):
            readings.append(Request(alice, commands.list_sessions("--include-offline")))
        inboxes = {each.command.document.get("recipient_session_id") for each in racers}
        inboxes |= {self.session("bob").id} if "message ack" in verbs else set()
        touched = [each for each in self._sessions.values() if each.id in inboxes]
        return readings + [reading(each) for each in touched if each.owner is not bob or "team leave" not in verbs]


def reading(inbox: Session) -> Request:
    return Request(inbox.owner, commands.receive(inbox.id, "--limit", str(MAX_RECEIVE_LIMIT)))


Build = Callable[[Stage], tuple[Member, Command[Any]]]


class Write(Struct, frozen=True, eq=False):
    group: str
    does: str
    touches: set[str]
    build: Build
    needs: str = "message.receive"
    needs_closed: bool = False
    races_itself: bool = True


def _send(sender: str, recipient: str, keyed_body: str = "") -> Build:
    def build(stage: Stage) -> tuple[Member, Command[Any]]:
        keyed = {"idempotency_key": stage.key, "body": keyed_body} if keyed_body else {}
        own = stage.session(sender)
        return own.owner, commands.send(own.id, stage.session(recipient).id, **keyed)

    return build


def _by_bob(command: Callable[[Stage], Command[Any]]) -> Build:
    return lambda stage: (stage.scene.member("bob"), command(stage))


def _ack(stage: Stage) -> Command[Any]:
    own = stage.session("bob")
    waiting = own.pending or [stage.scene.send(stage.session("alice"), own)]
    return commands.ack(own.id, *(message.id for message in waiting))


def _rename(stage: Stage) -> Command[Any]:
    return commands.heartbeat(stage.session("bob").id, session_name=unique("name"))


def _switch_activity(stage: Stage) -> Command[Any]:
    own = stage.session("bob")
    return commands.heartbeat(own.id, activity="idle" if "busy" in own.values["activity"] else "busy")


def _close(stage: Stage) -> Command[Any]:
    return commands.close(stage.session("bob").id)


def _resume(stage: Stage) -> Command[Any]:
    return commands.resume(stage.session("bob").id, **stage.scene.long_lease)


def _register(stage: Stage) -> Command[Any]:
    return commands.register(**stage.scene.long_lease)


def _join(stage: Stage) -> Command[Any]:
    return commands.join_team(stage.scene.member("alice").team.secret)


def _leave(_: Stage) -> Command[Any]:
    return commands.leave_team()


REJOIN = Write("team", "joins again", {"membership", "roster"}, _by_bob(_join), "team.join")
# "session" is bob's session with its inbox, "record" its members, and "membership" his.
WRITES = (
    Write("message", "sends to alice", {"session"}, _send("bob", "alice")),
    Write("message", "sends to bob", {"session"}, _send("alice", "bob")),
    Write("message", "sends to bob", {"session"}, _send("dave", "bob")),
    Write("message", "acknowledges", {"session"}, _by_bob(_ack)),
    Write("message", "sends to alice with a key", {"key"}, _send("bob", "alice", "one")),
    Write("message", "sends to dave with that key", {"key"}, _send("bob", "dave", "one"), races_itself=False),
    Write("message", "sends another body with that key", {"key"}, _send("bob", "alice", "two"), races_itself=False),
    Write("session", "renames his session", {"session", "record"}, _by_bob(_rename)),
    Write("session", "changes its activity", {"record"}, _by_bob(_switch_activity), races_itself=False),
    Write("session", "closes his session", {"session", "record"}, _by_bob(_close)),
    Write("session", "resumes his session", {"session"}, _by_bob(_resume), "session.resume", needs_closed=True),
    Write("session", "registers", {"membership"}, _by_bob(_register)),
    REJOIN,
    Write("team", "joins", {"roster"}, lambda stage: (stage.scene.newcomer(), _join(stage)), "team.join"),
    # No rule gives a second leave's result a shape, so two leaves cannot be judged.
    Write("team", "leaves", {"session", "membership", "roster"}, _by_bob(_leave), "team.join", races_itself=False),
)


def pairs_of(group: str) -> list[tuple[Write, Write]]:
    """The table runs from messages to teams, and a pair belongs to the group of its later write."""
    return [
        (first, second)
        for first, second in itertools.combinations_with_replacement(WRITES, 2)
        if second.group == group and first.touches & second.touches and (first is not second or first.races_itself)
    ]
