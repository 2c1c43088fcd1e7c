"""What a receive gives when it does not wait: its order, its limit and its cursor."""

from conformance.checks.endpoints import MARK, served_or_refused, to
from conformance.checks.waiting import ids_in, keyed_send, outcome, receiving
from conformance.lending.bounds import Share
from conformance.protocol import rest
from conformance.protocol.answers import Success
from conformance.protocol.commands import ack, close, resume
from conformance.protocol.violation import expect, expect_that, show
from conformance.text import cut
from conformance.world.calls import start
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


def _expect_given(rule: str, what: str, reader: Principal, inbox: str, expected: list[str], **members: object) -> str:
    """Gives the result's cursor."""
    batch = reader.do(receiving(inbox, **members), rule)
    expect(rule, f"the messages {what}", ids_in(batch), expected)
    return batch.cursor


@case("S-50", rules=["R.4.a", "R.4.j"], cost=Cost(commands=25))
def the_oldest_come_first(world: World, alice: Principal, bob: Principal) -> None:
    """A receive gives the oldest messages in their order, up to its `limit`, with or without a cursor."""
    inbox, senders = alice.session(), [(each, each.session()) for each in (alice, bob)]
    older = [sender.send(session, inbox) for sender, session in senders]
    cursor = alice.do(receiving(inbox)).cursor
    # More than ten in all, as numbers that are sorted as text go wrong there.
    newer = [sender.send(session, inbox) for sender, session in senders * 5]

    for limit in (1, 5, 12, 200):
        _expect_given("R.4.a", f"with a `limit` of {limit}", alice, inbox, (older + newer)[:limit], limit=limit)
    cut_short = _expect_given("R.4.a", "after a cursor, with a `limit`", alice, inbox, newer[:2], after=cursor, limit=2)
    alice.do(ack(inbox, *older))
    _expect_given("R.4.a", "after an ack, with a `limit`", alice, inbox, newer[:2], limit=2)

    last = bob.send(senders[1][1], inbox)
    given = ids_in(alice.do(receiving(inbox, after=cut_short)))
    is_legal = given in ([last], [*newer[2:], last])
    expect_that(
        "R.4.b", "the messages after a batch that was cut short", given, "the new one, or all the rest", is_legal
    )


@case("S-51", rules=["R.4.b", "R.4.c"], cost=Cost(commands=25))
def a_cursor_divides_the_inbox(world: World, alice: Principal, bob: Principal) -> None:
    """A cursor gives just the later messages, again and again, whatever is acknowledged, closed or resumed."""
    inbox, sender = alice.session(), bob.session()
    at_start = _expect_given("R.4.b", "of a new session", alice, inbox, [])
    first, second = bob.send(sender, inbox), bob.send(sender, inbox)
    after_two = _expect_given(
        "R.4.b", "after the cursor of an empty inbox", alice, inbox, [first, second], after=at_start
    )
    of_nothing = _expect_given("R.4.b", "after the newest cursor", alice, inbox, [], after=after_two)
    _expect_given("R.4.b", "after the cursor of an empty result", alice, inbox, [], after=of_nothing)

    third = bob.send(sender, inbox)
    for cursor in (after_two, after_two, of_nothing):
        _expect_given("R.4.b", "after a cursor that was used before", alice, inbox, [third], after=cursor)
    _expect_given("R.4.c", "without a cursor", alice, inbox, [first, second, third])

    alice.do(ack(inbox, second))
    _expect_given("R.4.b", "after the cursor of an acknowledged message", alice, inbox, [third], after=after_two)
    after_three = _expect_given("R.4.b", "after an old cursor", alice, inbox, [first, third], after=at_start)
    alice.do(ack(inbox, third))
    _expect_given("R.4.b", "once the newest is acknowledged", alice, inbox, [], after=after_three)
    alice.do(ack(inbox, first))
    alice.do(close(inbox))
    fourth = bob.send(sender, inbox)
    alice.do(resume(inbox))
    _expect_given("R.4.b", "after the inbox was emptied and resumed", alice, inbox, [fourth], after=after_three)


@case("S-52", rules=["R.4.b"], cost=Cost(commands=70, shares={"bob": Share(sends=30)}))
def no_message_falls_between_two_cursors(world: World, alice: Principal, bob: Principal) -> None:
    """A reader that follows its cursors gets every message, even those accepted in the instant of a receive."""
    inbox, senders = alice.session(), [bob.session() for _ in range(3)]
    cursor = alice.do(receiving(inbox)).cursor
    sent, seen = set[str](), set[str]()

    for _ in range(10):
        sends = [start(bob, keyed_send(sender, inbox)) for sender in senders[:2]]
        reading = start(alice, receiving(inbox, after=cursor))
        sends.append(start(bob, keyed_send(senders[2], inbox)))
        sent.update(outcome(call).message_id for call in sends)
        during = outcome(reading)
        after = alice.do(receiving(inbox, after=during.cursor))
        cursor = after.cursor
        seen.update(ids_in(during), ids_in(after))
        expect("R.4.b", "the accepted messages that no receive gave", sent - seen, set())


@case("S-53", rules=["R.4.c", "R.4.j"], cost=Cost(commands=20))
def an_unrecognised_cursor_counts_as_none(world: World, alice: Principal) -> None:
    """An `after` that is no cursor gives the whole inbox, and another session's cursor none of that one's mail."""
    inbox, other = alice.session(), alice.session()
    whole = [alice.send(other, inbox) for _ in range(2)]

    for text in (f"{MARK}-no-cursor", "enF4ag==", "NaN", "{}", "%", "__proto__", "\u00e9", "z" * 256):
        with world.part(f"{cut(show(text), 30)} as `after`"):
            _expect_given("R.4.c", "after no real cursor", alice, inbox, whole, after=text)
    for text in ("", "z" * 257):
        with world.part(f"{len(text)} characters as `after`"):
            answer = served_or_refused("R.4.c", alice, receiving(inbox, after=text), "invalid_input")
            expect("R.4.c", "the messages", ids_in(answer.result) if isinstance(answer, Success) else whole, whole)

    foreign = alice.do(receiving(other)).cursor
    alice.send(inbox, other)
    given = ids_in(alice.do(receiving(inbox, after=foreign), "R.4.c"))
    expect("R.4.c", "the messages of the cursor's session that were given", set(given) - set(whole), set())


@case("S-54", rules=["R.4.i"])
def a_number_out_of_range_is_not_obeyed(world: World, alice: Principal) -> None:
    """A `limit` or a `wait_seconds` out of range is refused, or counts as the nearest value or the default."""
    inbox, sender = alice.session(), alice.session()
    whole = [alice.send(sender, inbox) for _ in range(3)]

    for member, values in {"limit": (0, -1, 201, 2**32 + 2), "wait_seconds": (-1, 31)}.items():
        for value in values:
            with world.part(f"{value} as `{member}`"):
                request = to(rest.RECEIVE, session_id=inbox, **{member: value})
                if isinstance(answer := served_or_refused("R.4.i", alice, request, "invalid_input"), Success):
                    given, may_be_one = ids_in(answer.result), member == "limit" and value < 1
                    is_legal = given == whole or (may_be_one and given == whole[:1])
                    expect_that("R.4.i", "the messages", given, "those of a value within the range", is_legal)
