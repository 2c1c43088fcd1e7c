"""`message ack`."""

from conformance.driver.principal import Principal
from conformance.protocol.commands import ack
from conformance.protocol.shapes import Acknowledged
from conformance.protocol.violation import expect
from conformance.runner.case import case


@case("C-30", rules=["4.5.3.b", "4.5.3.a", "4.4.8.b", "J.d"])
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
