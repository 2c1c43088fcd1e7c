"""Spending a minute's sends, and what must hold afterwards."""

from conformance.checks.traffic import BURST_SECONDS, MINUTE, Accepted, Traffic, retry_seconds
from conformance.obstacles import NotSetUp, Unchecked
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import unique
from conformance.protocol.violation import Violation, expect
from conformance.world.world import World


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
            _expect_minute_named("4.5.12.a", refusal, len(traffic.sent_by(session)) == allowed)
            return session, refusal
        elif retry_seconds(refusal) > BURST_SECONDS and traffic.push(sender.session(), 1) is None:
            subject = "a session's refusal, while another session of its principal may still send"
            raise Violation("4.5.12.a", subject, expected="the reason `send_per_minute`", actual=str(refusal))
        else:
            raise NotSetUp("a stricter rate, which is legal, tripped before the session's own", str(refusal))
    raise _too_loose("4.5.12.a", "one session", allowed, "send_per_minute")


def exhaust_principal_rate(world: World, traffic: Traffic) -> tuple[Traffic, Refusal]:
    """Spends the rest of a principal's minute from new sessions. Returns the traffic that was refused."""
    allowed, per_session = world.limits.principal_send_rate.per_minute, world.limits.send_rate.per_minute
    for is_second_try in (False, True):
        if is_second_try:
            traffic = Traffic(world.member(unique("extra")), traffic.host)
        while len(traffic.accepted) <= allowed:
            session = traffic.sender.session()
            refusal = traffic.push(session, min(per_session, max(allowed - len(traffic.accepted), 1)))
            if refusal and str(refusal.error.detail("reason")).startswith("principal_per_"):
                _expect_minute_named("4.5.12.b", refusal, len(traffic.accepted) == allowed)
                return traffic, refusal
            if refusal and not traffic.sent_by(session):
                subject = "the refusal of a session that has sent nothing"
                raise Violation("4.5.12.b", subject, expected="the reason `principal_per_minute`", actual=str(refusal))
        _insist_on_one_minute(traffic.accepted)
    raise _too_loose("4.5.12.b", "one principal", allowed, "principal_per_minute")


def _expect_minute_named(rule: str, refusal: Refusal, is_at_the_minute_rate: bool) -> None:
    """A stricter hourly rate is legal, but one that trips with the minute's, for a minute, is the minute's."""
    reason = str(refusal.error.detail("reason"))
    if is_at_the_minute_rate and retry_seconds(refusal) <= MINUTE:
        expect(rule, "`details.reason` at the minute's rate", reason, reason.replace("hour", "minute"))


def _insist_on_one_minute(sends: list[Accepted]) -> None:
    # One second is spared for a clock that counts whole ones.
    if sends[-1].answered_at - sends[0].asked_at >= MINUTE - 1:
        raise Unchecked("too_slow", f"{len(sends)} sends took more than a minute, so the rate was out of reach")


def _too_loose(rule: str, who: str, allowed: int, reason: str) -> Violation:
    subject = f"send number {allowed + 1} from {who} within a minute"
    return Violation(
        rule, subject, expected=f"`rate_limited` with the reason `{reason}`", actual="success, in two tries"
    )


class Spent:
    """A budget that has just refused a send."""

    def __init__(self, rule: str, traffic: Traffic, refusal: Refusal, allowed: int) -> None:
        self._rule = rule
        self._traffic = traffic
        self._budget = traffic.accepted[-allowed:] if len(traffic.accepted) >= allowed else []
        # `retry_after_ms` need only be above 0, so a round figure may be a constant that promises nothing.
        wait_ms = refusal.error.retry_after_ms or 0
        self._promised_seconds = wait_ms / 1000 if wait_ms % 5000 else 0

    def expect_nothing_else_stored(self) -> None:
        traffic = self._traffic
        for inbox in traffic.inboxes:
            accepted = {each.message_id for each in traffic.accepted if each.inbox == inbox}
            expect("4.5.12.f", "an inbox after a refused send", traffic.host.whole_inbox(inbox), accepted)

    def expect_still_refused(self, when: str, session: str) -> None:
        """Unless the window may have moved on, as one that is fixed to the clock's minutes does at any moment."""
        if self._traffic.push(session, 1) or not self._budget:
            return
        first, last, extra = self._budget[0], self._budget[-1], self._traffic.accepted[-1]
        is_same_minute = first.result.created_at // MINUTE == extra.result.created_at // MINUTE
        is_promised_shut = extra.answered_at < last.answered_at + self._promised_seconds - 1
        if extra.answered_at - first.asked_at < MINUTE - 1 and (is_same_minute or is_promised_shut):
            subject = f"a send {when}, within the minute that was spent"
            raise Violation(self._rule, subject, expected="`rate_limited`", actual="success")
