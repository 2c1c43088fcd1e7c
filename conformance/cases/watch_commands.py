"""Commands on a watch's stdin."""

from conformance.driver.principal import Principal
from conformance.protocol.commands import padded
from conformance.protocol.constants import MAX_INPUT_BYTES
from conformance.protocol.shapes import AckedEvent
from conformance.protocol.violation import expect
from conformance.runner.case import case
from conformance.steps.leases import renewed
from conformance.steps.markers import Markers

STDIN_COMMANDS = "message.watch.stdin_commands"


@case("C-41", rules=["4.4.9.h", "4.4.9.i", "4.4.9.g", "4.5.3.b"], needs=[STDIN_COMMANDS])
def a_watch_takes_commands(alice: Principal, bob: Principal) -> None:
    """A watch acknowledges, heartbeats and closes on command, and passes over unknown and oversize ones."""
    inbox = alice.session()
    lease_until = alice.record(inbox).lease_until
    watch = alice.watch(inbox)
    message = bob.send(bob.session(), inbox)
    watch.delivers(message)

    watch.write({"type": "x_future_command"})
    acked = watch.ack(message, rule="4.4.9.i")
    expect("4.4.9.h", "the `acked` event", acked, AckedEvent(message_ids=[message], unknown=[]))

    watch.write(padded({"type": "ack", "message_ids": [message]}, MAX_INPUT_BYTES + 1))
    heartbeat = renewed(alice, lease_until, lambda: watch.heartbeat("4.4.9.i", activity="idle"))
    expect("4.4.9.h", "`session_id` of `heartbeat_ok`", heartbeat.session_id, inbox)
    acks = [reply for reply in watch.log.replies if isinstance(reply, AckedEvent)]
    expect("4.4.9.i", "the `acked` events after an oversize ack", acks, [acked])
    watch.stops_at_eof()

    expect("4.5.3.b", "the inbox after the ack", alice.inbox(inbox), set())
    Markers(alice, inbox).quiet_watch("4.5.3.b", "after the ack").stops_at_close()
    expect("4.4.9.h", "`state` after the `close` command", alice.record(inbox).state, "offline")
