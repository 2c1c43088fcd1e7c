"""Sends in bulk and again, and the caps on unacknowledged messages that they reach."""

import time
from collections import Counter
from collections.abc import Callable

from msgspec import Struct

from conformance.protocol import commands
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.constants import PAIR_CAP
from conformance.protocol.shapes import Sent
from conformance.protocol.violation import Violation, expect_members, expect_that
from conformance.world.principal import Principal
from conformance.world.racing import race
from conformance.world.world import World

Dress = Callable[[str], dict[str, object]]

MINUTE = 60
# Sends that are about a rate keep this far from both caps, so that only one limit is in play.
_CAP_MARGIN = 4
# On a slower backend a minute's budget cannot be spent in a minute one send at a time, so several go at once.
_SLOW_SEND_SECONDS, _BATCH = 0.5, 10
# A legally stricter limiter may have a window of its own that is this short, and may reopen between two commands.
BURST_SECONDS = 2.0


class Accepted(Struct, frozen=True):
    command: Command[Sent]
    result: Sent
    asked_at: float
    answered_at: float

    @property
    def message_id(self) -> str:
        return self.result.message_id

    @property
    def session(self) -> str:
        return str(self.command.document["sender_session_id"])

    @property
    def inbox(self) -> str:
        return str(self.command.document["recipient_session_id"])


class Traffic:
    """The accepted sends of one principal, to sessions of `host`."""

    def __init__(self, sender: Principal, host: Principal, dress: Dress = lambda _: {}) -> None:
        """`dress` gives further members for a session's sends that are about a rate."""
        self._dress = dress
        self.sender = sender
        self.host = host
        self.world = sender.world
        self.started_at = time.monotonic()
        self.accepted: list[Accepted] = []
        self.inboxes: list[str] = []
        self._acknowledged = 0
        self._load: Counter[tuple[str, str] | str] = Counter()

    def fill(self, session: str, inbox: str, count: int) -> list[str]:
        """Sends that must all be accepted, as they stay within the caps."""
        for _ in range(count):
            asked_at = time.monotonic()
            sent = self.sender.do(command := commands.send(session, inbox), "4.4.1.e")
            self.accepted.append(Accepted(command, sent, asked_at, time.monotonic()))
        return [each.message_id for each in self.accepted[len(self.accepted) - count :]]

    def push(self, session: str, count: int) -> Refusal | None:
        """Sends well inside the caps, until `count` are accepted or a rate refuses one."""
        while count > 0:
            is_slow = self.accepted and self.accepted[-1].answered_at - self.accepted[-1].asked_at > _SLOW_SEND_SECONDS
            inboxes = [self.inbox_for(session) for _ in range(min(count, _BATCH if is_slow else 1))]
            if refusal := self.race([(session, inbox) for inbox in inboxes]):
                return refusal
            count -= len(inboxes)
        return None

    def race(self, routes: list[tuple[str, str]]) -> Refusal | None:
        """Sends from each session to its inbox, all at once. Gives the first refusal, which must be for a rate."""
        sends = [(self.sender, commands.send(session, inbox, **self._dress(session))) for session, inbox in routes]
        asked_at = time.monotonic()
        answers = race(sends) if len(sends) > 1 else [self.sender.attempt(sends[0][1])]
        for (_, command), answer in zip(sends, answers, strict=True):
            if isinstance(answer, Success):
                self.accepted.append(Accepted(command, answer.result, asked_at, time.monotonic()))
        refusal = next((answer for answer in answers if isinstance(answer, Refusal)), None)
        if refusal and not refusal.is_throttle:
            expected = "success, or `rate_limited` for a rate"
            raise Violation("4.5.12.f", "a send inside both caps", expected=expected, actual=str(refusal))
        return refusal

    def inbox_for(self, session: str) -> str:
        """An inbox with ample room for one more message from the session."""
        limits = self.world.limits
        pair_room = max(limits.max_unacked_per_sender_recipient - _CAP_MARGIN, 1)
        inbox_room = max(limits.max_unacked_per_recipient - _CAP_MARGIN, 1)
        roomy = (
            each for each in self.inboxes if self._load[session, each] < pair_room and self._load[each] < inbox_room
        )
        if (inbox := next(roomy, None)) is None:
            self.inboxes.append(inbox := self.host.session())
        self._load.update([(session, inbox), inbox])
        return inbox

    @property
    def is_brisk(self) -> bool:
        """Its first send is recent enough for the rest of a minute's budget to follow within that minute."""
        return not self.accepted or time.monotonic() - self.accepted[0].asked_at < MINUTE / 3

    def acknowledge_all(self) -> None:
        pending, self._acknowledged = self.accepted[self._acknowledged :], len(self.accepted)
        for inbox in {each.inbox for each in pending}:
            self.host.do(commands.ack(inbox, *(each.message_id for each in pending if each.inbox == inbox)))
        self._load.clear()

    def sent_by(self, session: str) -> list[Accepted]:
        return [each for each in self.accepted if each.session == session]


def insist_that_caps_are_reachable(world: World) -> None:
    limits = world.limits
    pair, inbox = limits.max_unacked_per_sender_recipient, limits.max_unacked_per_recipient
    fit = pair < inbox <= limits.principal_send_rate.per_minute and pair <= limits.send_rate.per_minute
    expect_that("4.4.1.e", "`limits`", limits, "caps that the rates allow a sender to reach, as in version 1", fit)


def fill_inbox(traffic: Traffic, inbox: str, count: int) -> list[str]:
    """Sends from as many new sessions as the pair cap makes necessary."""
    pair = traffic.world.limits.max_unacked_per_sender_recipient
    shares = [min(pair, count - done) for done in range(0, count, pair)]
    return [id_ for share in shares for id_ in traffic.fill(traffic.sender.session(), inbox, share)]


def expect_capped(rule: str, sender: Principal, session: str, inbox: str, reason: str, **members: object) -> Refusal:
    """A rate may trip along with the cap and be named instead, but only if it really has tripped."""
    command = commands.send(session, inbox, **members)
    answer = sender.attempt(command)
    if isinstance(answer, Refusal) and answer.is_throttle:
        elsewhere = commands.send(session, sender.session())
        sender.world.pause(min(retry_seconds(answer), BURST_SECONDS))
        answer = sender.attempt(command)
    if isinstance(answer, Refusal) and answer.is_throttle:
        if isinstance(sender.attempt(elsewhere), Success):
            subject = "a send over a cap, from a session that may still send elsewhere"
            raise Violation(rule, subject, expected=f"the reason `{reason}`", actual=str(answer))
        return sender.refused(rule, command, "rate_limited", reason=reason)
    if isinstance(answer, Success) or (answer.error.code, answer.error.detail("reason")) != ("rate_limited", reason):
        subject = f"a send over the {'pair' if reason == PAIR_CAP else 'inbox'} cap"
        raise Violation(rule, subject, expected=f"`rate_limited` with the reason `{reason}`", actual=str(answer))
    return answer


def retry_seconds(refusal: Refusal) -> float:
    return (refusal.error.retry_after_ms or 0) / 1000


def expect_repeat(rule: str, subject: str, again: Sent, first: Sent) -> None:
    """There is one message, so each answer tells the same of it. No rule says whose `created_at` a repeat has."""
    same = {name: getattr(first, name) for name in ("message_id", "recipient_session_id", "hop_count")}
    expect_members(rule, subject, again, duplicate=True, **same)
