"""`message ack`."""

from conformance.checks.channels import ByCommand, ByWatch, Channel
from conformance.checks.requests import STDIN_COMMANDS
from conformance.protocol.commands import (
    ack,
)
from conformance.protocol.shapes import Acknowledged
from conformance.protocol.violation import expect, show
from conformance.world.case import case
from conformance.world.principal import Principal


@case("C-30", rules=["4.5.3.b", "4.5.3.a", "4.4.8.b", "J.d", "4.3.j"])
def only_the_recipient_acknowledges(alice: Principal, bob: Principal) -> None:
    """The recipient's ack removes a message and can be repeated; to its sender the id is unknown."""
    sender, inbox = alice.session(), bob.session()
    message = alice.send(sender, inbox)

    by_sender = alice.do(ack(sender, message), "4.4.8.b")
    expect("4.4.8.b", "the sender's ack", by_sender, Acknowledged(acked=[], unknown=[message]))

    acknowledged = Acknowledged(acked=[message], unknown=[])
    expect("4.4.8.b", "the recipient's ack", bob.do(ack(inbox, message)), acknowledged)
    expect("4.5.3.a", "the recipient's second ack", bob.do(ack(inbox, message), "4.5.3.a"), acknowledged)
    expect("4.5.3.b", "the inbox after the ack", bob.inbox(inbox), set())


def _expect_exact_acks(channel: Channel, teammate: Principal, foreigner: Principal) -> None:
    owner, inbox, world = channel.owner, channel.session, channel.owner.world
    sibling, peer, far = owner.session(), teammate.session(), foreigner.session()
    first, kept, second, last = (teammate.send(peer, inbox) for _ in range(4))
    elsewhere = [(owner, sibling, teammate.send(peer, sibling)), (teammate, peer, owner.send(inbox, peer))]
    elsewhere.append((foreigner, far, foreigner.send(foreigner.session(), far)))
    done_elsewhere = teammate.send(peer, sibling)
    owner.do(ack(sibling, done_elsewhere))
    # Where ids count up in each inbox, another inbox's id may be one of this inbox's too.
    others = {*(id_ for _, _, id_ in elsewhere), done_elsewhere} - {first, kept, second, last}
    others |= {world.unknown_like(kept), "%", "*", f"./{kept}", f"../{sibling}/{elsewhere[0][2]}", "__proto__"}
    others |= {kept[:-1], kept[1:]} if len(kept) > 12 else set()

    def expect_ack(what: str, ids: list[str], acked: set[str]) -> None:
        answer = channel.ack(*ids)
        expect("4.4.8.b", f"the acknowledged ids of {what}", set(answer.acked), acked)
        expect("4.4.8.b", f"the unknown ids of {what}", set(answer.unknown), set(ids) - acked)

    expect_ack("a batch of ids that are not this session's", sorted(others), set())
    expect_ack("one id from the middle", [second], {second})
    expect("4.4.8.b", "the inbox after one id was acknowledged", owner.inbox(inbox), {first, kept, last})
    expect_ack(
        "a mixed batch", [world.unknown_like(kept), second, last, *sorted(others), first, last], {first, second, last}
    )
    expect("4.5.3.b", "the inbox after a mixed batch", owner.inbox(inbox), {kept})
    expect_ack("a batch that was acknowledged before", [first, last], {first, last})
    for principal, session, message in elsewhere:
        expect(
            "4.4.8.b", f"an inbox of {principal.name}'s whose message was named", principal.inbox(session), {message}
        )


@case("X-67", rules=["4.4.8.b", "4.5.3.a", "4.5.3.b"])
def an_ack_touches_only_what_it_names(alice: Principal, bob: Principal, carol: Principal) -> None:
    """An ack sorts each id into `acked` or `unknown`, and removes only those of its own session that it names."""
    _expect_exact_acks(ByCommand(alice, alice.session()), bob, carol)


@case("X-68", rules=["4.4.9.h", "4.4.8.b", "4.5.3.a", "J.d"], needs=[STDIN_COMMANDS])
def a_watchs_ack_touches_only_what_it_names(alice: Principal, bob: Principal, carol: Principal) -> None:
    """An ack through a watch sorts and removes exactly as the command does."""
    _expect_exact_acks(ByWatch(alice, alice.session()), bob, carol)


def _expect_validation(channel: Channel) -> None:
    owner = channel.owner
    message = owner.send(owner.session(), channel.session)
    values: list[object] = [None, [], [""], [message, ""], [message, None], [message, 7], [[message]], message]

    for document in ({}, *({"message_ids": value} for value in values)):
        with owner.world.part(show(document)):
            channel.refuses_ack("4.4.8.a", document)
    expect("4.4.8.a", "the inbox after refused acks", owner.inbox(channel.session), {message})


@case("X-69", rules=["4.4.8.a", "4.3.f"])
def an_ack_is_validated(alice: Principal) -> None:
    """`message_ids` must be a non-empty array of non-empty strings, or nothing at all is acknowledged."""
    _expect_validation(ByCommand(alice, alice.session()))


@case("X-70", rules=["4.4.9.h", "4.4.8.a"], needs=[STDIN_COMMANDS])
def a_watchs_ack_is_validated(alice: Principal) -> None:
    """A watch never answers `acked` to an invalid ack, and acknowledges none of it."""
    _expect_validation(ByWatch(alice, alice.session()))
