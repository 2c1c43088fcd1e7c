"""Receives that wait, and verdicts on their timing that hold on a slow, far or loaded server, and a loaded client.

An answer is early by the client's clock alone, as any delay only makes it look later. It is late only if, with its
time up, the server has answered several newer requests and has then had some of their round trips to spare.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, TypeVar

from msgspec import Struct

from conformance.checks.endpoints import to
from conformance.obstacles import NotSetUp, Unchecked
from conformance.processes.posts import Post
from conformance.protocol import rest
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command, list_sessions, send, unique
from conformance.protocol.rest_shapes import Batch
from conformance.protocol.shapes import Sent
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation, expect
from conformance.world.base import BaseWorld
from conformance.world.calls import Call, start
from conformance.world.principal import Principal

USUAL_WAIT = 12
"""Long enough for what a case does meanwhile. A wait that runs out all the same is a gap."""

WITHIN_A_SECOND = f"an answer within {rest.WAKE_SECONDS:g} s"
MOST_REFUSALS = 5
"""As in 4.1.m."""

_SETTLING_SECONDS, _BUSY_SECONDS = 0.15, 0.5
_PROBES, _SPARE_ROUND_TRIPS, _SPARE_SECONDS = 3, 4, 0.2
LATE_TRIALS, _MOST_TRIALS = 3, 6
_LATE_HINT = (
    "Does the server look again only now and then, or only when the wait is over? Wake the request at the event."
)
_ONE_LOST_HINT = "Others were answered. Does the server keep only one wait for a session, or wake only one?"

T = TypeVar("T")
Timing = Literal["in_time", "late", "unclear"]


def receiving(session: str, /, **members: object) -> Post[Batch]:
    return to(rest.RECEIVE, session_id=session, **members)


def ids_in(batch: Batch) -> list[str]:
    """In their order, and each once, as a repeat is legal."""
    return list(dict.fromkeys(message.message_id for message in batch.messages))


def keyed_send(sender: str, inbox: str) -> Command[Sent]:
    """Its key makes it safe to repeat after `unavailable`."""
    return send(sender, inbox, idempotency_key=unique("key"))


def outcome(call: Call[R_co]) -> R_co:
    """The result of a request that has to succeed, if only once it is repeated."""
    principal, command = call.principal, call.command
    return principal.succeeded(command, principal.past_obstacles(command, call.answer())).result


class Refused(Exception):
    """The server turned a wait down with `rate_limited` or `unavailable`, which it may do for a while."""

    def __init__(self, waiter: "Waiter", refusal: Refusal) -> None:
        self.waiter, self.refusal = waiter, refusal


class StaysRefused(NotSetUp):
    def __init__(self, refusal: Refusal) -> None:
        super().__init__(f"the server turned a waiting receive down {MOST_REFUSALS} times in a row", str(refusal))
        self.refusal = refusal


class Waiter:
    """A receive with `wait_seconds` that has been sent."""

    def __init__(self, reader: Principal, request: Post[Batch], seconds: int = USUAL_WAIT) -> None:
        self.reader, self.seconds = reader, seconds
        self.request = request.with_members(wait_seconds=seconds) if seconds else request
        self.started_at = time.monotonic()
        self.call = start(reader, self.request)

    @property
    def has_run_out(self) -> bool:
        """Its time had passed, or as good as, when it was answered."""
        waited = (self.call.answered_at or time.monotonic()) - self.started_at
        return waited >= self.seconds - min(self.seconds / 4, 1)

    def answer(self) -> Success[Batch] | Refusal:
        answer = self.call.answer()
        if isinstance(answer, Refusal) and (answer.is_unavailable or answer.is_throttle):
            raise Refused(self, answer)
        return answer

    def batch(self, rule: str) -> Batch:
        return self.reader.succeeded(self.request, self.answer(), rule).result

    def expect_held(self, meanwhile: str) -> None:
        if self.call.is_open:
            return
        answer = self.answer()
        if self.has_run_out:
            raise too_slow()
        waited = (self.call.answered_at or 0) - self.started_at
        subject = f"a receive with nothing to give, {meanwhile}"
        raise Violation(
            "R.4.d", subject, expected=f"a wait of {self.seconds} s", actual=f"after {waited:.1f} s, {answer}"
        )

    def expect_messages(self, rule: str, expected: list[str]) -> Batch:
        batch = self.batch(rule)
        if not batch.messages and self.seconds and self.has_run_out:
            raise too_slow()
        expect(rule, "the messages of a waiting receive", ids_in(batch), expected)
        return batch

    def expect_refusal(self, rule: str, code: str) -> None:
        answer = self.answer()
        if isinstance(answer, Success) and self.has_run_out:
            raise too_slow()
        if isinstance(answer, Success) or answer.error.code != code:
            raise Violation(rule, "the answer to a waiting receive", expected=f"`{code}`", actual=str(answer))


def too_slow(why: str = "a wait ran out before the requests that were to be made during it were answered") -> Unchecked:
    return Unchecked("too_slow", why, "some waiting receives")


def past_refusals(observer: Principal, attempt: Callable[[], T]) -> T:
    """Everything that has a Waiter runs inside this. It begins again, after a pause, if a wait is turned down."""
    for _ in range(MOST_REFUSALS):
        try:
            return attempt()
        except Refused as refused:
            refusal = refused.refusal
            if refusal.is_throttle:
                observer.world.wait_out(refused.waiter.request, refusal)
            else:
                observer.world.pause(_BUSY_SECONDS)
            round_trip(observer)
    raise StaysRefused(refusal)


def several_at_once(world: BaseWorld, rule: str, check: Callable[[], object]) -> bool:
    """A server may cap the waits that are open at once, which is a gap. False if it did."""
    try:
        check()
    except StaysRefused as stuck:
        why = f"the server does not hold that many receives at once: {stuck.refusal}"
        with world.part("several waits at once", rule):
            raise Unchecked("not_reached", why, "several waiting receives at once") from None
        return False
    return True


def several_or_one(world: BaseWorld, rule: str, check: Callable[[int | None], object]) -> None:
    """`check` takes the most waits that it may open. No server may turn down a lone one for good."""
    if not several_at_once(world, rule, lambda: check(None)):
        # The server may count those that it did hold until they run out.
        world.pause(USUAL_WAIT)
        check(1)


def round_trip(member: Principal) -> float:
    """The seconds that a read takes just now."""
    started = time.monotonic()
    member.do(list_sessions())
    return time.monotonic() - started


def settle(observer: Principal, waiters: Sequence[Waiter], meanwhile: str = "while nothing happened") -> None:
    """Lets the server begin to wait. If it has not, it finds what it was to wait for at once, and passes."""
    waiters[-1].call.stays_open(_SETTLING_SECONDS)
    round_trip(observer)
    for waiter in waiters:
        waiter.expect_held(meanwhile)


def timing_of(waiters: Sequence[Waiter], due_at: float, observer: Principal) -> Timing:
    """Whether they are all answered by a time of `time.monotonic`. A late one is still open afterwards."""

    def stay_open(until: float) -> bool:
        return any(each.call.stays_open(max(until - time.monotonic(), 0)) for each in waiters)

    if not stay_open(due_at):
        return "in_time"
    slowest = max(round_trip(observer) for _ in range(_PROBES))
    if not stay_open(time.monotonic() + _SPARE_SECONDS + _SPARE_ROUND_TRIPS * slowest):
        return "unclear"
    # One more, in case it was the client or the whole server that stood still in that time.
    return "late" if round_trip(observer) <= slowest + _SPARE_SECONDS and stay_open(0) else "unclear"


class Trial(Struct, frozen=True):
    waiters: Sequence[Waiter]
    due_at: float
    judge: Callable[[Waiter], object]
    """Checks the answer of each."""


def expect_in_time(rule: str, expected: str, observer: Principal, trial: Callable[[], Trial], times: int = 1) -> None:
    """Makes trials until `times` have been in time. One slow answer proves nothing, so only three late ones fail."""
    timings: list[Timing] = []

    def timed() -> Timing:
        made = trial()
        timing = timing_of(made.waiters, made.due_at, observer)
        if timing == "late" and timings.count("late") + 1 == LATE_TRIALS:
            actual = f"none in {LATE_TRIALS} trials, while the server answered newer requests"
            is_one_of_several = any(each.call.answered_at for each in made.waiters)
            subject, hint = (
                ("one of several receives", _ONE_LOST_HINT) if is_one_of_several else ("a receive", _LATE_HINT)
            )
            raise Violation(rule, subject, expected=expected, actual=actual, hint=hint)
        for waiter in made.waiters:
            if waiter.call.is_open:
                waiter.call.drop()
            else:
                made.judge(waiter)
        return timing

    while timings.count("in_time") < times and len(timings) < _MOST_TRIALS:
        timings.append(past_refusals(observer, timed))
    if "in_time" not in timings:
        raise too_slow(f"the round trips were too slow or too uneven to tell whether there is {expected}")


def a_second_hence() -> float:
    return time.monotonic() + rest.WAKE_SECONDS


def expect_each_in_time(
    rule: str, expected: str, observer: Principal, trial: Callable[[int | None], Trial], times: int = 1
) -> None:
    """`trial` takes the most waits that it may open."""
    several_or_one(
        observer.world, rule, lambda most: expect_in_time(rule, expected, observer, partial(trial, most), times)
    )
