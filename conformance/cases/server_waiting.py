"""Receives that wait: what ends them, what must not, and what goes on meanwhile."""

import itertools
import time
from collections.abc import Callable
from functools import partial

from conformance.checks.waiting import (
    LATE_TRIALS,
    MOST_REFUSALS,
    USUAL_WAIT,
    WITHIN_A_SECOND,
    Refused,
    StaysRefused,
    Trial,
    Waiter,
    a_second_hence,
    expect_each_in_time,
    expect_in_time,
    ids_in,
    keyed_send,
    outcome,
    past_refusals,
    receiving,
    round_trip,
    settle,
    several_at_once,
    timing_of,
    too_slow,
)
from conformance.lending.bounds import Share
from conformance.obstacles import Unchecked
from conformance.protocol import rest
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import ack, close, heartbeat, leave_team, list_sessions, send, unique
from conformance.protocol.violation import Violation, expect
from conformance.world.calls import start
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

# The contract gives no figure for a receive that is not held, or whose time is up.
_GRACE_SECONDS = 2
# More than the 40 threads on which Starlette, and so FastAPI, runs handlers that block.
_CROWDED_SESSIONS, _WAITERS_EACH = 6, 8
_CLOCK_SECONDS = 3
_STAGGER_SECONDS = 0.25
# Seconds from the start of a wait to that of a send, which has further to go.
_MOMENTS, _REPEATS_OF_A_MISS = (-0.02, -0.005, 0, 0.002, 0.005, 0.01, 0.02, 0.04, 0.08), 3
_DEAF_HINT = (
    "Does the server look in the inbox first, and listen afterwards? Listen first, or look again once it listens."
)


def _expect_none(waiter: Waiter) -> None:
    expect("R.4.d", "the messages of a receive that had none to give", ids_in(waiter.batch("R.4.d")), [])


def _expect_run_out(waiter: Waiter) -> None:
    if not waiter.has_run_out:
        waiter.expect_held("while nothing happened")
    _expect_none(waiter)


@case("S-60", rules=["R.4.e", "R.4.g"], cost=Cost(commands=30))
def a_message_ends_a_wait(world: World, alice: Principal, bob: Principal) -> None:
    """Each wait on a session gets a new message within 1 s, with a cursor past it, and leaves it in the inbox."""
    inbox, sender, sent = alice.session(), bob.session(), list[str]()

    def judge(waiter: Waiter) -> None:
        cursor = waiter.expect_messages("R.4.e", sent[-1:]).cursor
        expect("R.4.e", "the messages after a wait's cursor", ids_in(alice.do(receiving(inbox, after=cursor))), [])
        expect("R.4.g", "whether the message is still in the inbox", sent[-1] in alice.inbox(inbox), True)

    def trial(most: int | None) -> Trial:
        if sent:
            alice.do(ack(inbox, sent[-1]))
        cursor = alice.do(receiving(inbox)).cursor
        waiters = [
            Waiter(alice, receiving(inbox, **members)) for members in ({"after": cursor}, {}, {"limit": 1})[:most]
        ]
        settle(bob, waiters)
        sent.append(bob.send(sender, inbox))
        return Trial(waiters, a_second_hence(), judge)

    # The second begins just after the first was answered, which is the worst time for a server that polls.
    expect_each_in_time("R.4.e", f"{WITHIN_A_SECOND} of a message", bob, trial, times=2)


@case("S-61", rules=["R.4.d", "R.4.b"], waits=2)
def a_wait_ends_when_its_time_is_up(world: World, alice: Principal) -> None:
    """With nothing new, a receive is held for its `wait_seconds`, and then gives no message and a cursor that holds."""
    inbox, sender = alice.session(), alice.session()
    alice.send(sender, inbox)
    cursors = [alice.do(receiving(inbox)).cursor]

    def judge(waiter: Waiter) -> None:
        _expect_run_out(waiter)
        cursors.append(waiter.batch("R.4.d").cursor)

    def trial(most: int | None) -> Trial:
        # The shorter is on the same session, whose other wait it must not end.
        waiters = [Waiter(alice, receiving(inbox, after=cursors[0]), seconds) for seconds in (2, 1)[:most]]
        return Trial(waiters, time.monotonic() + 2 + _GRACE_SECONDS, judge)

    expect_each_in_time("R.4.d", "an answer once `wait_seconds` have passed", alice, trial)
    later = alice.send(sender, inbox)
    given = ids_in(alice.do(receiving(inbox, after=cursors[-1])))
    expect("R.4.b", "the messages after the cursor of a wait that ran out", given, [later])


@case("S-62", rules=["R.4.d", "4.5.7.a"])
def only_an_empty_result_is_held(world: World, alice: Principal, bob: Principal) -> None:
    """A receive is not held if it has a message to give, has no `wait_seconds`, or is for somebody else's session."""
    inbox, empty, bobs = alice.session(), alice.session(), bob.session()
    cursor = alice.do(receiving(inbox)).cursor
    pending = [bob.send(bobs, inbox)]

    def gives(waiter: Waiter) -> None:
        waiter.expect_messages("R.4.d", pending)

    def is_not_found(waiter: Waiter) -> None:
        waiter.expect_refusal("4.5.7.a", "not_found")

    table: dict[str, tuple[Callable[[], Waiter], Callable[[Waiter], None]]] = {
        "a pending message": (partial(Waiter, alice, receiving(inbox)), gives),
        "a message since the cursor": (partial(Waiter, alice, receiving(inbox, after=cursor)), gives),
        "an unrecognised cursor": (partial(Waiter, alice, receiving(inbox, after="no-cursor")), gives),
        "no `wait_seconds`": (partial(Waiter, alice, receiving(empty), 0), _expect_none),
        "a `wait_seconds` of 0": (partial(Waiter, alice, receiving(empty, wait_seconds=0), 0), _expect_none),
        "a teammate's session": (partial(Waiter, bob, receiving(empty)), is_not_found),
        "a teammate's session and its cursor": (partial(Waiter, bob, receiving(inbox, after=cursor)), is_not_found),
        "an unknown session": (partial(Waiter, bob, receiving(world.unknown_like(empty))), is_not_found),
    }

    def trial(begin: Callable[[], Waiter], judge: Callable[[Waiter], None]) -> Trial:
        return Trial([begin()], time.monotonic() + _GRACE_SECONDS, judge)

    for what, row in table.items():
        with world.part(what, "R.4.d"):
            expect_in_time("R.4.d", "an answer at once", alice, partial(trial, *row))


@case("S-63", rules=["R.4.d"], cost=Cost(commands=40))
def nothing_else_ends_a_wait(world: World, alice: Principal, bob: Principal, dave: Principal) -> None:
    """A wait outlasts others' messages, a repeated or refused send, an ack, a heartbeat and a teammate's leave."""
    inbox, sibling, bobs = alice.session(), alice.session(), bob.session()
    keyed = send(bobs, inbox, idempotency_key=unique("key"))
    older = [bob.do(keyed).message_id, bob.send(bobs, inbox)]
    request = receiving(inbox, after=alice.do(receiving(inbox)).cursor)
    events: dict[str, Callable[[], object]] = {
        "a message to another session of its principal": partial(bob.send, bobs, sibling),
        "a message from its session": partial(alice.send, inbox, bobs),
        "a repeated send": partial(bob.do, keyed),
        "a refused send": partial(bob.attempt, keyed.with_members(body="other")),
        "another receive": partial(alice.inbox, inbox),
        "an ack": partial(alice.do, ack(inbox, older[1])),
        "a heartbeat": partial(alice.do, heartbeat(inbox)),
        "the close of another session": partial(alice.do, close(sibling)),
        "a teammate's leave": partial(dave.do, leave_team()),
    }

    def outlast_them() -> None:
        waiter = Waiter(alice, request, rest.MAX_WAIT_SECONDS)
        settle(bob, [waiter])
        for what, event in events.items():
            event()
            waiter.call.stays_open(0.05)
            waiter.expect_held(f"by the time of {what}")
        waiter.call.stays_open(rest.WAKE_SECONDS)
        waiter.expect_held("soon after those requests")

    try:
        past_refusals(alice, outlast_them)
    except StaysRefused as stuck:
        # No other wait of this principal's is open, and the server has answered a list after each refusal.
        actual = f"{stuck.refusal}, {MOST_REFUSALS} times in a row"
        raise Violation("R.4.d", "a principal's only waiting receive", expected="a wait", actual=actual) from None


@case("S-64", rules=["R.4.g", "R.4.e"])
def a_client_that_goes_loses_nothing(world: World, alice: Principal, bob: Principal) -> None:
    """A wait whose client has gone takes no message with it, and does not keep the next wait from its own."""
    sender = bob.session()

    def trial() -> Trial:
        inbox = alice.session()
        gone = Waiter(alice, receiving(inbox))
        settle(bob, [gone])
        gone.call.drop()
        first = bob.send(sender, inbox)
        round_trip(bob)
        batch = alice.do(receiving(inbox))
        expect("R.4.g", "the inbox after a message for a wait that was dropped", ids_in(batch), [first])

        gone = Waiter(alice, receiving(inbox, after=batch.cursor))
        settle(bob, [gone])  # So that the server has it first.
        waiter = Waiter(alice, receiving(inbox, after=batch.cursor))
        settle(bob, [gone, waiter])
        gone.call.drop()
        settle(bob, [waiter])
        second = bob.send(sender, inbox)
        return Trial([waiter], a_second_hence(), lambda each: each.expect_messages("R.4.e", [second]))

    expected = f"{WITHIN_A_SECOND} of a message, beside a wait that was dropped"
    several_at_once(world, "R.4.e", partial(expect_in_time, "R.4.e", expected, bob, trial))


@case("S-65", rules=["R.4.h", "R.4.e"], cost=Cost(commands=80))
def many_can_wait_at_once(world: World, alice: Principal, bob: Principal) -> None:
    """While 48 receives wait, other requests are served, and each wait gets its own session's message."""
    readers = {each.session(): each for each in (alice, bob) * (_CROWDED_SESSIONS // 2)}

    def trial() -> Trial:
        sender = bob.session()
        cursors = {inbox: reader.do(receiving(inbox)).cursor for inbox, reader in readers.items()}
        usual_seconds = min(round_trip(bob) for _ in range(3))
        clock = Waiter(bob, receiving(sender), _CLOCK_SECONDS)
        inbox_of = {
            Waiter(reader, receiving(inbox, after=cursors[inbox])): inbox
            for inbox, reader in [*readers.items()] * _WAITERS_EACH
        }
        waiters = list(inbox_of)
        waiters[-1].call.stays_open(0.3)
        _expect_not_held_up(bob, clock, usual_seconds)
        clock.call.drop()
        settle(bob, waiters)
        sent = {inbox: bob.send(sender, inbox) for inbox in readers}
        return Trial(waiters, a_second_hence(), lambda each: each.expect_messages("R.4.e", [sent[inbox_of[each]]]))

    expected = f"{WITHIN_A_SECOND} of a message, among many waits"
    several_at_once(world, "R.4.h", partial(expect_in_time, "R.4.e", expected, bob, trial))


def _expect_not_held_up(member: Principal, clock: Waiter, usual_seconds: float) -> None:
    """`clock` is a short wait. If it ends on time, the server was neither stalled nor overloaded meanwhile."""
    patience = USUAL_WAIT * 3 / 4
    call = start(member, list_sessions())
    if not (call.stays_open(patience) and call.stays_open(rest.WAKE_SECONDS)):
        call.answer()
        return
    ended_at = clock.call.answered_at
    is_on_time = ended_at is not None and ended_at - clock.started_at < clock.seconds + rest.WAKE_SECONDS
    if not is_on_time or usual_seconds * _CROWDED_SESSIONS * _WAITERS_EACH > patience / 2:
        raise too_slow("the server is too slow to tell whether waiting receives hold a request up")
    hint = "Does each wait keep a thread, or a connection of the database's pool?"
    actual = f"none in {patience:g} s, though one took {usual_seconds:.2f} s before"
    raise Violation("R.4.h", "a list beside waiting receives", expected="an answer", actual=actual, hint=hint)


def _expect_one_held_to_the_end(waiters: list[Waiter]) -> None:
    """An outage would end them all at once. A timeout of the server's own ends each in its turn."""
    answers = {waiter: waiter.call.answer() for waiter in waiters}
    refusals = [answer for answer in answers.values() if isinstance(answer, Refusal)]
    is_always_cut = sum(refusal.is_unavailable for refusal in refusals) == len(waiters)
    ends = [waiter.call.answered_at or 0 for waiter in waiters]
    if is_always_cut and all(later - earlier > _STAGGER_SECONDS / 2 for earlier, later in itertools.pairwise(ends)):
        last = waiters[-1]
        hint = "Is a timeout of the server, or of a proxy in front of it, shorter than the longest wait?"
        actual = f"after {ends[-1] - last.started_at:.0f} s, {answers[last]}, and so {len(waiters)} times in a row"
        raise Violation("R.4.d", f"a wait of {last.seconds} s", expected="success", actual=actual, hint=hint)
    turned_down = []
    for waiter in waiters:
        try:
            _expect_run_out(waiter)
        except Refused as refused:
            turned_down.append(refused)
    if len(turned_down) == len(waiters):
        raise turned_down[0]


# The longest wait is as long as the shortest lease, and a default run has it beside that one.
@case("S-68", rules=["R.4.d", "R.4.i", "R.1.e"], cost=Cost(outlives_lease="in_any_tier"))
def the_longest_wait_is_thirty_seconds(world: World, alice: Principal) -> None:
    """A receive can wait for a whole 30 s, and one that asks for an hour is refused or waits no longer."""
    request = receiving(alice.session())

    def wait_in_full() -> tuple[Waiter, float]:
        waiters = []
        for _ in range(MOST_REFUSALS):
            waiters.append(Waiter(alice, request, rest.MAX_WAIT_SECONDS))
            world.pause(_STAGGER_SECONDS)
        too_long = Waiter(alice, request, 3600)
        due_at = time.monotonic() + rest.MAX_WAIT_SECONDS + 2 * _GRACE_SECONDS
        _expect_one_held_to_the_end(waiters)
        return too_long, due_at

    too_long, due_at = past_refusals(alice, wait_in_full)
    with world.part("an hour", "R.4.i"):
        if timing_of([too_long], due_at, alice) == "late":
            expected = f"`invalid_input`, or an answer after {rest.MAX_WAIT_SECONDS} s at most"
            raise Violation("R.4.i", "a receive that asks for an hour", expected=expected, actual="a longer wait")
        if too_long.call.is_open:
            raise too_slow("the round trips were too uneven to tell when a wait was over")
        if isinstance(answer := too_long.call.answer(), Refusal):
            if answer.is_throttle or answer.is_unavailable:
                raise Unchecked("not_reached", f"beside other waits, it got {answer}", "some waiting receives")
            expect("R.4.i", "the error code", answer.error.code, "invalid_input")


def _expect_no_lone_message_missed(alice: Principal, bob: Principal) -> None:
    """A later message would make up for a missed one, and only some moments fall into a short gap. So each trial has
    one message, and a moment that was missed is tried again and again.
    """
    inbox, sender, misses = alice.session(), bob.session(), 0

    def is_missed(delay: float) -> bool:
        request = receiving(inbox, after=alice.do(receiving(inbox)).cursor)
        if delay < 0:
            (sending := start(bob, keyed_send(sender, inbox))).stays_open(-delay)
            waiter = Waiter(alice, request)
        else:
            (waiter := Waiter(alice, request)).call.stays_open(delay)
            sending = start(bob, keyed_send(sender, inbox))
        message = outcome(sending).message_id
        timing = timing_of([waiter], a_second_hence() + _GRACE_SECONDS / 2, bob)
        if waiter.call.is_open:
            waiter.call.drop()
        else:
            waiter.expect_messages("R.4.e", [message])
        alice.do(ack(inbox, message))
        return timing == "late"

    moments = list(_MOMENTS)
    for _ in range(2 * len(_MOMENTS)):
        if not moments:
            return
        if past_refusals(bob, partial(is_missed, delay := moments.pop())):
            misses += 1
            moments += [delay] * _REPEATS_OF_A_MISS
        if misses == LATE_TRIALS:
            expected, actual = f"{WITHIN_A_SECOND} of a message", f"none in {misses} trials"
            raise Violation(
                "R.4.e", "a receive that began as it was sent", expected=expected, actual=actual, hint=_DEAF_HINT
            )


@case("S-69", rules=["R.4.e", "R.4.b"], cost=Cost(commands=66, shares={"bob": Share(sends=30)}))
def a_wait_has_no_deaf_moment(world: World, alice: Principal, bob: Principal) -> None:
    """Messages that are sent just as a wait begins end it, and its cursor gives whichever of them it lacks."""

    def trial(delay: float) -> Trial:
        inbox, sender = alice.session(), bob.session()
        waiter = Waiter(alice, receiving(inbox, after=alice.do(receiving(inbox)).cursor))
        waiter.call.stays_open(delay)
        sends = [start(bob, keyed_send(sender, inbox)) for _ in range(2)]
        sent = {outcome(call).message_id for call in sends}

        def judge(waiter: Waiter) -> None:
            if not (batch := waiter.batch("R.4.e")).messages:
                waiter.expect_held("until a message came")
            given = {*ids_in(batch), *ids_in(alice.do(receiving(inbox, after=batch.cursor)))}
            expect("R.4.b", "the messages that neither the wait nor its cursor gave", sent - given, set())

        return Trial([waiter], a_second_hence(), judge)

    # A server that looks first, and listens afterwards, is deaf for about one round trip to its database.
    for delay in (0, 0.005, 0.02, 0.08):
        expect_in_time("R.4.e", f"{WITHIN_A_SECOND} of a message right behind it", bob, partial(trial, delay))
    _expect_no_lone_message_missed(alice, bob)
