"""One credential's view of the adapter: what a case talks to."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from conformance.driver.obstacles import NotSetUp, Unchecked
from conformance.driver.seats import Seat
from conformance.driver.watch import Watch
from conformance.protocol import commands, shapes
from conformance.protocol.answers import Refusal, Success, counting_hint
from conformance.protocol.commands import Command, R_co
from conformance.protocol.constants import MAX_RECEIVE_LIMIT
from conformance.protocol.violation import Violation, expect, expect_that

if TYPE_CHECKING:
    from conformance.driver.world import World

# A shorter lease could run out in the middle of a case on a slow backend.
_SAFE_LEASE_SECONDS = 500
_WAYS_IN = ("team create", "team join", "team take-in")


@dataclass
class Team:
    key: str
    """What the cases call it. `name` is what the adapter was told."""
    name: str
    ref: str = ""
    secret: str = ""
    """Empty where membership is managed elsewhere."""


class Principal:
    team: Team
    ref: str
    """These two are set once the principal is a member."""

    def __init__(self, world: "World", seat: Seat) -> None:
        self.world = world
        self.seat = seat
        self.name = seat.name
        self.label: str | None = None
        """The `human_label` that its membership is known to have."""

    def attempt(self, command: Command[R_co]) -> Success[R_co] | Refusal:
        """Runs a command once. Any well-formed answer will do."""
        answer = self.world.wire.ask(self.seat, command)
        if isinstance(answer, Success):
            self.world.ids.learn(answer.members)
        return answer

    def attempt_patiently(self, command: Command[R_co]) -> Success[R_co] | Refusal:
        """The same, but waits out a rate limit, since an adapter may be stricter than it advertises."""
        while isinstance(answer := self.attempt(command), Refusal) and answer.is_throttle:
            self.world.wait_out(command, answer)
        if isinstance(answer, Refusal) and command.verb in _WAYS_IN and not hasattr(self, "ref"):
            self._excuse_sign_in(command, answer)
        return answer

    def accepted(self, command: Command[R_co], rule: str | None = None) -> Success[R_co]:
        """`rule` is the one that a refusal would break, where that is the case's subject."""
        answer = self.attempt_patiently(command)
        if isinstance(answer, Refusal):
            subject, hint = self._subject(command), counting_hint(answer.error)
            raise Violation(rule or command.rule, subject, expected="success", actual=str(answer), hint=hint)
        return answer

    def do(self, command: Command[R_co], rule: str | None = None) -> R_co:
        return self.accepted(command, rule).result

    def refused(self, rule: str, command: Command[Any], *codes: str, field: str = "", reason: str = "") -> Refusal:
        """The command must fail with one of these codes, and with these details where they are given."""
        answer = self.attempt_patiently(command)
        subject = self._subject(command)
        if isinstance(answer, Success) or answer.error.code not in codes:
            raise Violation(rule, subject, expected=" or ".join(f"`{code}`" for code in codes), actual=str(answer))
        given = answer.error.detail("reason")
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
            self.world.insist_on_whole(listing)
            subject = f"{self.name}'s `session list --include-offline`"
            raise Violation(rule, subject, expected=f"the session {session}", actual="a list without it")
        return record

    def send(self, sender: str, recipient: str, /, **members: object) -> str:
        """Sends a message, and returns its id."""
        return self.do(commands.send(sender, recipient, **members), "4.5.1.a").message_id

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
        watch = Watch(self.world.wire, self.world.wire.start(self.seat, command), may_answer_with_envelope)
        self.world.watches.append(watch)
        return watch

    def watch(self, session: str) -> Watch:
        """A watch that has said `ready`."""
        watch = self.start_watch(commands.watch(session))
        watch.ready()
        return watch

    def _excuse_sign_in(self, command: Command[Any], refusal: Refusal) -> None:
        """Signing in is the adapter's own business, and a blank principal has not done it."""
        why = f"`{command.verb}` needs a sign-in or a profile first (`{refusal.error.code}`)"
        wants_profile = refusal.error.code == "config" and "--secret-file" not in command.flags
        if self.world.adapter.setup and (refusal.error.code == "unauthenticated" or wants_profile):
            raise Unchecked("option", why)
        if refusal.error.code == "unauthenticated" and command.verb != "team join":
            raise NotSetUp(f"{why}; pass --adapter-setup")

    def _subject(self, command: Command[Any]) -> str:
        return f"{self.name}'s `{command.verb}`"
