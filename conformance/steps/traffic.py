"""Bulk sends, to reach the caps on unacknowledged messages and the send rates."""

import time
from collections import Counter
from dataclasses import dataclass

from conformance.driver.obstacles import NotSetUp, Unchecked
from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol import commands
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import unique
from conformance.protocol.constants import PAIR_CAP
from conformance.protocol.violation import Violation, expect_that

MINUTE = 60
# Sends that are about a rate keep this far from both caps, so that only one limit is in play.
_CAP_MARGIN = 4
# On a slower backend a minute's budget cannot be spent in a minute one send at a time, so several go at once.
_SLOW_SEND_SECONDS, _BATCH = 0.5, 10


@dataclass(frozen=True)
class Accepted:
    message_id: str
    session: str
    inbox: str
    asked_at: float
    answered_at: float


class Traffic:
    """The accepted sends of one principal, to sessions of `host`."""

    def __init__(self, sender: Principal, host: Principal) -> None:
        self.sender = sender
        self.host = host
        self.world = sender.world
        self.accepted: list[Accepted] = []
        self.inboxes: list[str] = []
        self._load: Counter[tuple[str, str] | str] = Counter()

    def fill(self, session: str, inbox: str, count: int) -> list[str]:
        """Sends that must all be accepted, as they stay within the caps."""
        for _ in range(count):
            asked_at = time.monotonic()
            sent = self.sender.do(commands.send(session, inbox), "4.4.1.e")
            self.accepted.append(Accepted(sent.message_id, session, inbox, asked_at, time.monotonic()))
        return [each.message_id for each in self.accepted[len(self.accepted) - count :]]

    def push(self, session: str, count: int) -> Refusal | None:
        """Sends well inside the caps, until `count` are accepted or a rate refuses one."""
        while count > 0:
            is_slow = self.accepted and self.accepted[-1].answered_at - self.accepted[-1].asked_at > _SLOW_SEND_SECONDS
            inboxes = [self.inbox_for(session) for _ in range(min(count, _BATCH if is_slow else 1))]
            sends = [(self.sender, commands.send(session, inbox)) for inbox in inboxes]
            asked_at = time.monotonic()
            answers = self.world.race(sends) if is_slow else [self.sender.attempt(sends[0][1])]
            for inbox, answer in zip(inboxes, answers, strict=True):
                if isinstance(answer, Success):
                    self.accepted.append(Accepted(answer.result.message_id, session, inbox, asked_at, time.monotonic()))
            for answer in answers:
                if isinstance(answer, Refusal):
                    if not answer.is_throttle:
                        expected = "success, or `rate_limited` for a rate"
                        raise Violation("4.5.12.f", "a send inside both caps", expected=expected, actual=str(answer))
                    return answer
            count -= len(answers)
        return None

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


def expect_capped(rule: str, sender: Principal, session: str, inbox: str, reason: str) -> Refusal:
    """A rate may trip along with the cap and be named instead, but only if it really has tripped."""
    command = commands.send(session, inbox)
    answer = sender.attempt(command)
    if isinstance(answer, Refusal) and answer.is_throttle:
        may_send = isinstance(sender.attempt(commands.send(session, sender.session())), Success)
        if may_send and isinstance(again := sender.attempt(command), Refusal) and again.is_throttle:
            subject = "a send over a cap, from a session that may still send elsewhere"
            raise Violation(rule, subject, expected=f"the reason `{reason}`", actual=str(again))
        return sender.refused(rule, command, "rate_limited", reason=reason)
    if isinstance(answer, Success) or (answer.error.code, answer.error.detail("reason")) != ("rate_limited", reason):
        subject = f"a send over the {'pair' if reason == PAIR_CAP else 'inbox'} cap"
        raise Violation(rule, subject, expected=f"`rate_limited` with the reason `{reason}`", actual=str(answer))
    return answer


def exhaust_session_rate(traffic: Traffic) -> tuple[str, Refusal]:
    """A new session that has just been refused for its own rate, and the refusal."""
    sender, allowed = traffic.sender, traffic.world.limits.send_rate.per_minute
    # A limiter with fixed windows may start a new one during one try, but not during two.
    for _ in range(2):
        session = sender.session()
        refusal = traffic.push(session, allowed + 1)
        if refusal is None:
            _insist_on_one_minute(traffic.sent_by(session))
        elif str(refusal.error.detail("reason")).startswith("send_per_"):
            return session, refusal
        elif traffic.push(sender.session(), 1) is None:
            subject = "a session's refusal, while another session of its principal may still send"
            raise Violation("4.5.12.a", subject, expected="the reason `send_per_minute`", actual=str(refusal))
        else:
            raise NotSetUp(f"a stricter rate, which is legal, tripped before the session's own: {refusal}")
    raise _too_loose("4.5.12.a", "one session", allowed, "send_per_minute")


def exhaust_principal_rate(traffic: Traffic) -> tuple[Traffic, Refusal]:
    """Spends the rest of a principal's minute from new sessions. Returns the traffic that was refused."""
    world = traffic.world
    allowed, per_session = world.limits.principal_send_rate.per_minute, world.limits.send_rate.per_minute
    for is_second_try in (False, True):
        if is_second_try:
            traffic = Traffic(world.member(unique("extra")), traffic.host)
        while len(traffic.accepted) <= allowed:
            session = traffic.sender.session()
            refusal = traffic.push(session, min(per_session, max(allowed - len(traffic.accepted), 1)))
            if refusal and str(refusal.error.detail("reason")).startswith("principal_per_"):
                return traffic, refusal
            if refusal and not traffic.sent_by(session):
                subject = "the refusal of a session that has sent nothing"
                raise Violation("4.5.12.b", subject, expected="the reason `principal_per_minute`", actual=str(refusal))
        _insist_on_one_minute(traffic.accepted)
    raise _too_loose("4.5.12.b", "one principal", allowed, "principal_per_minute")


def _insist_on_one_minute(sends: list[Accepted]) -> None:
    # One second is spared for a clock that counts whole ones.
    if sends[-1].answered_at - sends[0].asked_at >= MINUTE - 1:
        raise Unchecked("too_slow", f"{len(sends)} sends took more than a minute, so the rate was out of reach")


def _too_loose(rule: str, who: str, allowed: int, reason: str) -> Violation:
    subject = f"send number {allowed + 1} from {who} within a minute"
    return Violation(
        rule, subject, expected=f"`rate_limited` with the reason `{reason}`", actual="success, in two tries"
    )
