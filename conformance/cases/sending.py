"""`message send` and `message receive`."""

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.commands import send, unique
from conformance.protocol.constants import FORBIDDEN_IN_SEND
from conformance.protocol.violation import expect, expect_members
from conformance.runner.case import case


@case("C-20", rules=["4.5.1.a", "4.4.5.a", "4.4.7.a", "4.5.5.a"])
def what_is_sent_is_received(alice: Principal, bob: Principal) -> None:
    """An accepted message is in the next receive, stamped with its sender and team."""
    sender, inbox, body = alice.register(), bob.session(), unique("body")

    sent = alice.do(send(sender.session_id, inbox, body=body), "4.5.1.a")
    expect_members("4.4.7.a", "the send", sent, duplicate=False, hop_count=0, recipient_session_id=inbox)

    received = bob.receive(inbox)
    expect("4.5.1.a", "the ids received", set(received), {sent.message_id})
    message = received[sent.message_id]
    expect("4.4.5.b", "`body`", message.body, body)
    expect_members("4.4.5.a", "the message", message, recipient_session_id=inbox, delivery_state="accepted")
    expect_members("4.5.5.a", "the message", message, team_ref=alice.team.ref, hop_count=0)
    stamped = {"session_id": sender.session_id, "principal_ref": alice.ref, "session_name": sender.session_name}
    expect_members("4.5.5.a", "the message's `sender`", message.sender, **stamped)


@case("C-23", rules=["4.4.6.a", "4.5.5.a"])
def only_the_adapter_stamps_a_message(alice: Principal, bob: Principal) -> None:
    """A send with a member that only the adapter may set is refused, even if that member is null."""
    inbox = bob.session()
    sending = send(alice.session(), inbox)
    plausible = {
        "sender": {"principal_ref": bob.ref, "session_id": inbox, "session_name": "forged"},
        "principal_ref": bob.ref,
        "human_label": "forged@example.com",
        "team_ref": alice.team.ref,
        "created_at": "2020-01-01T00:00:00Z",
        "hop_count": 0,
    }

    for member in FORBIDDEN_IN_SEND:
        for value in (plausible[member], None):
            alice.refused("4.4.6.a", sending.with_members(**{member: value}), "invalid_input", field=member)
    expect("4.4.6.a", "the inbox after refused sends", bob.inbox(inbox), set())


@case("C-32", rules=["4.5.2.a", "4.5.10.a"])
def ten_messages_arrive(world: World, alice: Principal, bob: Principal) -> None:
    """One receive returns all of ten messages."""
    sender, inbox = alice.session(), bob.session()
    sent = [alice.send(sender, inbox) for _ in range(10)]

    received = list(bob.receive(inbox))

    expect("4.5.2.a", "the ids received", set(received), set(sent))
    ordering = world.offer.ordering
    world.advise("4.5.10.a", received == sent, f"a batch did not come oldest first (`delivery.ordering`: {ordering})")
