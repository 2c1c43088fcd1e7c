"""One credential's view of the adapter: what a case talks to."""

import contextlib
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any, cast

import msgspec
from msgspec import Struct

from conformance.carrier.profile import Profile
from conformance.obstacles import NotSetUp, StartAgain, Unchecked
from conformance.processes.command_runner import Running
from conformance.processes.directories import PrincipalEnv
from conformance.processes.watch import Watch
from conformance.protocol import commands, shapes
from conformance.protocol.answers import Refusal, Success, counting_hint, ending
from conformance.protocol.commands import Command
from conformance.protocol.constants import EXIT_STATUS, MAX_RECEIVE_LIMIT
from conformance.protocol.verbs import WAYS_IN, R_co
from conformance.protocol.violation import Violation, expect, expect_that, show
from conformance.world.base import BaseWorld
from conformance.world.effects import is_safe_to_repeat
from conformance.world.excuses import StaysUnavailable, excuse_backend, excuse_newcomer

# A shorter lease could run out in the middle of a case on a slow backend.
_SAFE_LEASE_SECONDS = 500
_MUST_SUCCEED = "4.1.m"
_INTERNAL_HINT = "`internal` says that the command itself failed. {} may say why."


class Team(Struct):
    key: str
    """What the cases call it. `name` is what the adapter was told."""
    name: str
    ref: str = ""
    secret: str = ""
    """Empty where membership is managed elsewhere."""


def known_secret(team: Team) -> str:
    if not team.secret:
        raise Unchecked("option", "no join secret is known; let --adapter-setup print the team's `join_secret`")
    return team.secret


class Principal:
    team: Team
    ref: str
    """These two are set once the principal is a member."""

    def __init__(self, world: BaseWorld, environment: PrincipalEnv) -> None:
        self.world = world
        self.environment = environment
        self.name = environment.name
        self.label: str | None = None
        """The `human_label` that its membership is known to have."""
        self.has_past = False
        """It is a borrowed one that may have been in other teams, or in this one before."""
        self._prepared: set[str] = set()
        """The profiles that need no `--adapter-init` any more."""

    def prepare(self, command: Command[Any] | None = None) -> None:
        """Runs `--adapter-init` on the profile that is about to enter a team, by this command or by a hook.

        No sooner, so that a case about a blank profile still has one.
        """
        words, profile = self.world.adapter.init, self._profile_of(command)
        if not words or profile in self._prepared or (command and command.verb not in WAYS_IN):
            return
        verb = list(itertools.takewhile(str.isalpha, words[:2]))
        init = commands.bare(" ".join(verb), *words[len(verb) :])
        init = init if profile == self._profile_of(None) else init.with_env(BRIGADE_PROFILE=profile)
        pauses = self.world.runner.busy.pauses()
        while not self._init(init, pauses):
            pass
        self._prepared.add(profile)

    def attempt(self, command: Command[R_co]) -> Success[R_co] | Refusal:
        """Runs a command, and again while the backend is busy. Any other well-formed answer will do."""
        return self.past_a_busy_backend(command, self.attempt_once(command))

    def attempt_once(self, command: Command[R_co]) -> Success[R_co] | Refusal:
        if self.world.is_server and command.result is shapes.ProfileDescription:
            described = shapes.ProfileDescription(Profile.of(self.environment).described(self.name))
            return Success(cast(R_co, described), msgspec.to_builtins(described), b"", b"")
        return self.finish(command, self.begin(command))

    def begin(self, command: Command[Any]) -> Running:
        self.prepare(command)
        return self.world.runner.begin(self.environment, command)

    def finish(self, command: Command[R_co], process: Running) -> Success[R_co] | Refusal:
        runner = self.world.runner
        answer = runner.judge(runner.finish(process, command), command)
        if isinstance(answer, Success):
            self.world.ids.learn(answer.members)
            self.world.served.add(command.verb)
            self.world.history.add(self, command, answer)
            if not command.verb.startswith(("describe", "profile")):
                runner.busy.note_a_success()
            if command.verb == "profile reset":
                self._prepared.discard(self._profile_of(command))
                self.world.sign_ups.forget(self.profile_key(command))
        elif answer.is_unavailable:
            runner.busy.count(process.exchange)
        if command.verb in WAYS_IN:
            self.world.sign_ups.heed(self.profile_key(command), command.verb, answer)
        return answer

    def profile_key(self, command: Command[Any] | None = None) -> tuple[str, str]:
        """Tells the profile that a command uses from all others in the world."""
        return self.name, self._profile_of(command)

    def past_a_busy_backend(
        self, command: Command[R_co], answer: Success[R_co] | Refusal, repeat_rule: str = ""
    ) -> Success[R_co] | Refusal:
        """Repeats a command while its answer is `unavailable`, as a harness would.

        `repeat_rule` is for a case that tests whether the command can be repeated, whatever became of it.
        """
        busy, history = self.world.runner.busy, self.world.history
        pauses = busy.pauses()
        while isinstance(answer, Refusal) and answer.is_unavailable and command.verb != "describe":
            if (seconds := next(pauses, None)) is None:
                again = partial(self._is_unavailable, command)
                rule = repeat_rule or _MUST_SUCCEED
                raise StaysUnavailable(self.name, command.verb, answer, rule, again, self.world.is_server)
            busy.pause(seconds)
            if not (repeat_rule or is_safe_to_repeat(command)):
                self._rule_out_an_effect(command)
            answer = self.attempt_once(command)
            if isinstance(answer, Success) and (first := history.as_if_first(answer)) is not answer:
                history.add(self, command, answer := first)
        return answer

    def attempt_patiently(self, command: Command[R_co], repeat_rule: str = "") -> Success[R_co] | Refusal:
        """Also waits out a rate limit, which may be stricter than advertised."""
        return self.past_obstacles(command, self.attempt_once(command), repeat_rule)

    def past_obstacles(
        self, command: Command[R_co], answer: Success[R_co] | Refusal, repeat_rule: str = ""
    ) -> Success[R_co] | Refusal:
        while (
            isinstance(answer := self.past_a_busy_backend(command, answer, repeat_rule), Refusal) and answer.is_throttle
        ):
            self.world.wait_out(command, answer)
            answer = self.attempt_once(command)
        return answer

    def accepted(self, command: Command[R_co], rule: str | None = None, hint: str = "") -> Success[R_co]:
        """`rule` is the one that a refusal would break, where that is the case's subject.

        `hint` is for `unauthorized`.
        """
        return self.succeeded(command, self.attempt_patiently(command), rule, hint)

    def succeeded(
        self, command: Command[R_co], answer: Success[R_co] | Refusal, rule: str | None = None, hint: str = ""
    ) -> Success[R_co]:
        if isinstance(answer, Success):
            return answer
        self.excuse(command, answer, rule)
        code = answer.error.code
        internal = _INTERNAL_HINT.format("The server's log" if self.world.is_server else "Its stderr")
        hint = {"internal": internal, "unauthorized": hint}.get(code) or counting_hint(answer.error)
        rule = rule if rule and code != "internal" else _MUST_SUCCEED
        raise Violation(rule, self._subject(command), expected="success", actual=str(answer), hint=hint)

    def excuse(self, command: Command[Any], refusal: Refusal, rule: str | None = None, is_valid: bool = True) -> None:
        """Raises NotSetUp for an unexpected refusal that breaks no rule. `is_valid` says that success was expected."""
        served = self.world.served
        excuse_backend(command, refusal, rule or _MUST_SUCCEED)
        is_newcomer = not hasattr(self, "ref") or self._profile_of(command) != self._profile_of(None)
        # Once a verb has let somebody in, a wrong error for a faulty request is just that.
        if is_newcomer and (is_valid or command.verb not in served):
            excuse_newcomer(self.world.adapter, command, refusal, has_worked=command.verb in served)

    def do(self, command: Command[R_co], rule: str | None = None) -> R_co:
        return self.accepted(command, rule).result

    def refused(self, rule: str, command: Command[Any], *codes: str, field: str = "", reason: str = "") -> Refusal:
        """The command must fail with one of these codes, and with these details where they are given."""
        answer = self.attempt_patiently(command)
        subject = self._subject(command)
        if isinstance(answer, Success) or answer.error.code not in codes:
            if isinstance(answer, Refusal):
                self.excuse(command, answer, rule, is_valid=False)
            raise Violation(rule, subject, expected=" or ".join(f"`{code}`" for code in codes), actual=str(answer))
        given = answer.error.detail("reason")
        if reason and given != reason:
            self.excuse(command, answer, rule, is_valid=False)
        if field:
            expect("4.3.f", f"`details.field` from {subject}", answer.error.detail("field"), field)
            expect_that("4.3.f", f"`details.reason` from {subject}", given, "a reason", bool(given))
        if reason:
            expect(rule, f"`details.reason` from {subject}", given, reason)
        return answer

    def profile(self) -> shapes.Profile:
        return self.do(commands.describe_profile().with_env(BRIGADE_TEST_OFFLINE="1"), "4.2.a").profile

    def register(self, **members: object) -> shapes.Registration:
        """Registers a session whose lease outlasts the case, if the adapter grants one that long."""
        lease = self.world.lease
        if lease.default_seconds < _SAFE_LEASE_SECONDS:
            members.setdefault("lease_seconds", min(lease.max_seconds, _SAFE_LEASE_SECONDS))
        return self.do(commands.register(**members))

    def session(self, **members: object) -> str:
        return self.register(**members).session_id

    def closed_session(self) -> str:
        session = self.session()
        self.do(commands.close(session))
        return session

    def sessions(self, *flags: str) -> shapes.SessionList:
        return self.do(commands.list_sessions(*flags))

    def record(self, session: str, rule: str = "4.4.3.c") -> shapes.Session:
        """What `session list --include-offline` says of a session that must be in it."""
        listing = self.sessions("--include-offline")
        record = listing.find(session)
        if record is None:
            self.world.require_whole(listing)
            subject = f"{self.name}'s `session list --include-offline`"
            raise Violation(rule, subject, expected=f"the session {session}", actual="a list without it")
        return record

    def send(self, sender: str, recipient: str, /, **members: object) -> str:
        """Sends a message, and returns its id."""
        return self.do(commands.send(sender, recipient, **members)).message_id

    def receive(self, session: str) -> dict[str, shapes.Message]:
        """One page of an inbox, by message id: repeats are legal."""
        return {message.message_id: message for message in self.do(commands.receive(session)).messages}

    def inbox(self, session: str) -> set[str]:
        return set(self.receive(session))

    def whole_inbox(self, session: str) -> set[str]:
        """For an inbox that may hold more than the default page."""
        page = self.do(commands.receive(session, "--limit", str(MAX_RECEIVE_LIMIT)), "4.1.b")
        return {message.message_id for message in page.messages}

    def start_watch(self, command: Command[Any], *, may_answer_with_envelope: bool = False) -> Watch:
        def give_up(refusal: Refusal) -> Exception:
            return StaysUnavailable(self.name, command.verb, refusal, _MUST_SUCCEED, watch.is_unavailable_again)

        runner = self.world.runner
        watch = Watch(runner, partial(runner.start, self.environment, command), give_up, may_answer_with_envelope)
        self.world.watches.append(watch)
        return watch

    def watch(self, session: str) -> Watch:
        """A watch that has said `ready`."""
        watch = self.start_watch(commands.watch(session))
        watch.ready()
        return watch

    def any_watch(self, session: str) -> list[Watch]:
        """A watch, or none on a server, for a case that has other parts."""
        return [] if self.world.is_server else [self.watch(session)]

    def _is_unavailable(self, command: Command[Any]) -> bool:
        answer = self.attempt_once(command)
        return isinstance(answer, Refusal) and answer.is_unavailable

    def _rule_out_an_effect(self, command: Command[Any]) -> None:
        """Where no read can tell, the case goes on. It is started again if it then fails."""
        took_effect = self.world.history.took_effect(self, command)
        if took_effect:
            raise StartAgain(f"`{command.verb}` answered `unavailable`, and had taken effect")
        if took_effect is None:
            self.world.runner.busy.doubt = f"`{command.verb}` answered `unavailable`, and may have taken effect"

    def _init(self, command: Command[Any], pauses: Iterator[float]) -> bool:
        """False after a wait, for a rate or a busy backend. The words are the adapter's own, and can break no rule."""
        runner = self.world.runner
        try:
            exchange = runner.run(self.environment, command)
        except Violation as violation:
            raise NotSetUp("--adapter-init failed", f"for {self.name}: {violation.actual}") from None
        if exchange.status == 0:
            return True
        if exchange.status == EXIT_STATUS["rate_limited"]:
            self.world.wait_out_hook(self.profile_key(command), "--adapter-init", exchange, pauses)
            return False
        with contextlib.suppress(Violation):
            answer = runner.judge(exchange, command)
            if isinstance(answer, Refusal) and answer.is_unavailable and (seconds := next(pauses, None)):
                runner.busy.count(exchange)
                runner.busy.pause(seconds)
                return False
        output = f"its stdout: {show(exchange.stdout.data)}; its stderr: {show(exchange.stderr.data)}"
        raise NotSetUp(f"--adapter-init failed with {ending(exchange.status or 0)}", f"for {self.name}; {output}")

    def _profile_of(self, command: Command[Any] | None) -> str:
        words = [part for word in command.words for part in word.split("=", 1)] if command else []
        flagged = dict(itertools.pairwise(words)).get("--profile")
        return flagged or self.environment.changed(command.env if command else {}).get("BRIGADE_PROFILE") or "default"

    def _subject(self, command: Command[Any]) -> str:
        return f"{self.name}'s `{command.verb}`"
