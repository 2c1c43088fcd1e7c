"""Plays steps in one world, and shows every answer to the model."""

import time
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from conformance.checks.modelled import add_member, content
from conformance.checks.revocation import leave_from_elsewhere
from conformance.explorer.budget import Budget
from conformance.explorer.steps import Name, Step, Unknown, UnknownTeam
from conformance.obstacles import Unchecked
from conformance.processes.watch import Watch
from conformance.protocol import shapes
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command
from conformance.protocol.model import inboxes, teams
from conformance.protocol.model.faults import judge_acceptance
from conformance.protocol.model.judge import faults_of, judge, judge_race
from conformance.protocol.model.state import Call, Member, Session, Span, Standing, State
from conformance.world.racing import race
from conformance.world.world import HOME_TEAM, World

FOREIGNER, FOREIGN_TEAM = "carol", "labs"
_GLANCE_SECONDS = 2


class WalkOver(Exception):
    """The budget is spent, or the walk has outlasted what the model knows."""


class _Unbound(Exception):
    """A step uses a name that no earlier step of this walk has made."""


class _OpenWatch(Struct):
    watch: Watch
    session: Session
    acked_before: set[str]
    judged: int = 0


class Walk:
    def __init__(self, world: World, budget: Budget, played: list[Step]) -> None:
        self.state = State(world.advertised.less(world.adapter.without))
        self.steps = played
        """Those that were played. After a violation, the last one is where it showed."""
        self._world = world
        self._budget = budget
        self._started = time.monotonic()
        self._counted = 0
        self._open: _OpenWatch | None = None
        self._revoked: set[str] = set()

    def play(self, step: Step) -> None:
        """Skips a step that makes no sense here, as the one that it depends on was refused or left out."""
        if self._budget.is_spent:
            raise WalkOver
        try:
            command, *_ = (each.bind(self._value_of) for each in step.entrants)
        except _Unbound:
            return
        self.steps.append(step)
        try:
            if not self._act(step, self._member(step.actor), command):
                self.steps.pop()
            self._judge_emissions()
        finally:
            started = len(self._world.runner.transcript.exchanges)
            self._budget.spent_commands += started - self._counted
            self._counted = started

    def _act(self, step: Step, actor: Member, command: Command[Any]) -> bool:
        session = self.state.sessions.get("".join(command.flags[1:2]))
        if step.act == "revoke" or command.verb == "team leave":
            return self._leave(step, actor, command)
        if self._world.is_server and not self._suits_a_server(step, actor, command):
            return False
        if command.verb == "team members" and actor.standing == "left" and not self._world.is_server:
            # No rule gives the error for the roster of an unbound profile.
            return False
        if step.act == "outlive":
            return session is not None and self._outlive(session)
        if step.act == "run" and command.verb == "message watch":
            return self._start_watch(actor, command)
        if step.rivals:
            self._race(step.entrants)
        elif step.act == "run":
            if command.verb == "session close" and self._open and self._open.session is session:
                # No rule says what becomes of a watch whose session is closed under it.
                self._stop_watch()
            self._run(step, actor, command)
        elif not self._open or self._open.session is not session:
            return False
        elif step.act == "tell_watch":
            self._tell_watch(self._open, actor, command)
        elif step.act == "await_watch":
            self._open.watch.delivers(*(message.id for message in self._open.session.pending), rule="4.4.9.d")
        else:
            self._stop_watch(by_signal=step.act == "signal_watch")
        return True

    def _suits_a_server(self, step: Step, actor: Member, command: Command[Any]) -> bool:
        """It has no watch, and may let a member into a second team, where the model knows one for each."""
        others = [team.secret for team in self.state.teams.values() if team is not actor.team]
        is_second = actor.standing == "active" and command.document.get("join_secret") in others
        return not is_second and (command.verb != "message watch" or step.act == "outlive")

    def _run(self, step: Step, actor: Member, command: Command[Any]) -> None:
        started = time.monotonic()
        principal = self._world.principals[actor.name]
        if isinstance(answer := principal.attempt(command), Refusal):
            principal.excuse(command, answer)
        judge(self.state, self._call(actor, command, started, step.makes), content(answer))

    def _race(self, steps: Sequence[Step]) -> None:
        entrants = [(self._member(step.actor), step.bind(self._value_of), step.makes) for step in steps]
        started = time.monotonic()
        answers = race([(self._world.principals[actor.name], command) for actor, command, _ in entrants])
        calls = [self._call(actor, command, started, makes) for actor, command, makes in entrants]
        judge_race(self.state, list(zip(calls, map(content, answers), strict=True)))

    def _call(self, actor: Member, command: Command[Any], started: float, makes: str = "") -> Call:
        if (now := time.monotonic()) - self._started > self.state.horizon:
            raise WalkOver
        return Call(actor, command, Span(started, now), makes)

    def _leave(self, step: Step, actor: Member, command: Command[Any]) -> bool:
        # What becomes of a team without members is the adapter's business.
        if self.state.active_members(actor.team) == [actor] or actor.standing == "revoked":
            return False
        if step.act == "run" and actor.standing == "left":
            # It changes nothing, so the model has nothing to judge.
            self._world.principals[actor.name].do(command, "4.4.10.f")
            return True
        if step.act == "run":
            self._stop_watch()
            self._run(step, actor, command)
            return True
        if actor.standing != "active" or actor.name in self._revoked:
            return False
        self._revoked.add(actor.name)
        self._judge_emissions()
        standing: Standing = "revoked"
        try:
            # Not by `--adapter-revoke`: the model knows only what a leave does to the member's sessions.
            leave_from_elsewhere(self._world.principals[actor.name])
        except Unchecked:
            # The copy shared its profile with the original, so this was an ordinary leave.
            standing = "left"
        teams.withdraw(self.state, actor, standing)
        if self._open and self._open.session.owner is actor:
            watch, self._open = self._open.watch, None
            if standing == "revoked":
                watch.refusal("4.5.7.b", "unauthorized")
            watch.kill()
        return True

    def _outlive(self, session: Session) -> bool:
        if session.has_worked or session.lease_seconds > self._world.tier:
            return False
        self._world.pause(max(session.surely_lapsed_after - time.monotonic(), 0))
        return True

    def _start_watch(self, actor: Member, command: Command[Any]) -> bool:
        started = time.monotonic()
        call = self._call(actor, command, started)
        session = self.state.owned(actor, call.flag("--session"))
        if session and session.closed:
            return False
        self._stop_watch()
        watch = self._world.principals[actor.name].start_watch(command)
        if session is None:
            faults, log = faults_of(self.state, call), watch.log
            # `ready` may come before a refusal, but a message may not, and so spares the wait for the deadline.
            self._world.runner.reactor.wait(lambda: log.messages or log.fatal or not watch.running, _GLANCE_SECONDS)
            if log.messages:
                judge_acceptance(call, faults, "a `message` event")
            refusal = watch.refusal(faults[0].rule, *(fault.code for fault in faults))
            judge(self.state, self._call(actor, command, started), content(refusal))
        else:
            ready = watch.ready()
            judge(self.state, self._call(actor, command, started), ready)
            self._open = _OpenWatch(watch, session, {each.id for each in session.inbox.values() if each.acked})
        return True

    def _tell_watch(self, opened: _OpenWatch, actor: Member, command: Command[Any]) -> None:
        watch, started = opened.watch, time.monotonic()
        call, kind = self._call(actor, command, started), command.verb.split()[-1]
        answer: shapes.Shape
        if kind == "close":
            watch.stops_at_close()
            answer = shapes.Closed(opened.session.id, "offline")
        elif faults := faults_of(self.state, call):
            watch.write({"type": kind, **command.document})
            for reply in watch.replies_until_probe(faults[0].rule, self._unknown_message(opened.session)):
                judge_acceptance(call, faults, f"the watch's reply {reply}")
            if watch.log.fatal:
                watch.refusal(faults[0].rule)
                self._open = None
            return
        elif kind == "ack":
            acked = watch.ack(*command.document["message_ids"])
            answer = shapes.Acknowledged(acked.message_ids, acked.unknown)
        else:
            answer = watch.heartbeat("4.4.9.h", **command.document)
        judge(self.state, self._call(actor, command, started), answer)
        if kind == "close":
            self._judge_emissions()
            self._open = None

    def _unknown_message(self, session: Session) -> str:
        return self._world.unknown_like(self.state.messages[-1].id if self.state.messages else session.id)

    def _stop_watch(self, by_signal: bool = False) -> None:
        if self._open:
            watch = self._open.watch
            (watch.stops_at_sigterm if by_signal else watch.stops_at_eof)()
            self._judge_emissions()
            self._open = None

    def _judge_emissions(self) -> None:
        if opened := self._open:
            # An emission that crossed an acknowledgement on its way is legal.
            deliverable = opened.session.inbox.keys() - opened.acked_before
            for envelope in opened.watch.log.messages[opened.judged :]:
                inboxes.judge_envelope(f"the watch of {opened.session.name}", opened.session, envelope, deliverable)
                opened.judged += 1

    def _member(self, name: str) -> Member:
        """Principals are made when a step first needs them, so a short sequence has little to set up."""
        if name not in self.state.members:
            add_member(self.state, self._world.member(name, FOREIGN_TEAM if name == FOREIGNER else HOME_TEAM))
        return self.state.members[name]

    def _value_of(self, name: Name) -> str:
        state = self.state
        values = {key: team.secret for key, team in state.teams.items()}
        values |= {session.name: session.id for session in state.sessions.values()}
        values |= {message.name: message.id for message in state.messages}
        if not (value := values.get(name)):
            raise _Unbound
        if isinstance(name, UnknownTeam):
            return f"brg1.{self._world.unknown_like(state.teams[name].ref)}.{value.rpartition('.')[2]}"
        return self._world.unknown_like(value) if isinstance(name, Unknown) else value
