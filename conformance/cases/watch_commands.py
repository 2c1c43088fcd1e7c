"""Commands on a watch's stdin."""

from conformance.checks.channels import ByWatch
from conformance.checks.leases import renewed
from conformance.checks.markers import Markers
from conformance.checks.records import expect_unchanged
from conformance.checks.requests import STDIN_COMMANDS
from conformance.checks.texts import ASTRAL, WIDE
from conformance.obstacles import Unchecked
from conformance.protocol.commands import (
    encode,
    heartbeat,
    padded,
)
from conformance.protocol.constants import MAX_INPUT_BYTES
from conformance.protocol.shapes import AckedEvent, Heartbeat
from conformance.protocol.violation import expect, show
from conformance.world.case import case
from conformance.world.principal import Principal
from conformance.world.world import World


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


@case("X-83", rules=["4.4.9.i", "4.4.9.h", "J.c", "J.b", "J.a"], needs=[STDIN_COMMANDS])
def a_watch_reads_whole_lines(alice: Principal) -> None:
    """A command is a line of up to 1 MiB, however it arrives. No part of a longer line or an unknown type is obeyed."""
    inbox, sender = alice.session(), alice.session()
    kept, first, second = (alice.send(sender, inbox) for _ in range(3))
    sibling = alice.record(sender)
    running = alice.watch(inbox)

    for unknown in ("x_future_command", "ACK", "Close"):
        running.write({"type": unknown, "message_ids": [kept], "session_name": "changed"})
    for spaces in (MAX_INPUT_BYTES, 2 * MAX_INPUT_BYTES + 70000):
        running.write(b" " * spaces + encode({"type": "ack", "message_ids": [kept]}))
    running.write(
        padded({"type": "ack", "message_ids": [kept]}, MAX_INPUT_BYTES + 1).replace(b"p" * 64, WIDE.encode() * 32)
    )
    running.write(padded({"type": "ack", "message_ids": [first]}, MAX_INPUT_BYTES))
    expect("4.4.9.i", "the first reply", running.reply(AckedEvent, 0, "4.4.9.i"), AckedEvent([first], []))

    foreign = {"session_id": sibling.session_id, "x_future": {"a": None}, "Type": "close"}
    running.write(
        encode({"type": "ack", "message_ids": [second], **foreign}) + b"\r\n" + encode({"type": "heartbeat", **foreign})
    )
    expect("J.c", "the reply to an ack with unknown members", running.reply(AckedEvent, 1), AckedEvent([second], []))
    expect("J.c", "the session of a heartbeat with unknown members", running.reply(Heartbeat, 1).session_id, inbox)

    since = len(running.log.replies)
    line = encode({"type": "heartbeat", "session_name": ASTRAL, "Activity": "idle", "session_description": "set"})
    running.write_in_two(line, line.index(ASTRAL.encode()) + 2)
    running.reply(Heartbeat, since)
    record = alice.record(inbox)
    expect("J.a", "a name that came in two pieces", record.session_name, ASTRAL)
    expect("J.b", "`activity` after a heartbeat with `Activity`", record.activity, "busy")
    expect(
        "J.c",
        "`session_description`, which a watch's heartbeat does not have",
        record.session_description or None,
        None,
    )
    expect("4.4.9.i", "the inbox", alice.inbox(inbox), {kept})
    expect_unchanged("J.c", "the session that was named in an unknown member", alice, sibling)


@case("X-84", rules=["4.4.9.f", "4.4.9.h", "J.a"], needs=[STDIN_COMMANDS])
def a_bad_line_is_refused_in_order(world: World, alice: Principal) -> None:
    """A line that is no command is passed over, or ends the watch with an `error` event; it is never obeyed."""
    channel = ByWatch(alice, alice.session())
    before = alice.record(channel.session)
    renaming = encode({"type": "heartbeat", "session_name": "a~b"})
    lines = [b"", b"zqxj", b"null", b"[]", b"{}", b'{"type":7}', renaming[:-1], renaming.replace(b"a~b", b"a\xffb")]

    for line in lines:
        with world.part(f"the line {show(line)}"):
            channel.refuses("J.a" if b"\xff" in line else "4.4.9.h", line)

    expect_unchanged("4.4.9.h", "the session after refused lines", alice, before, is_watched=True)
    channel.watch.delivers(alice.send(alice.session(), channel.session))


@case("X-85", rules=["4.4.9.h", "4.4.9.g", "4.4.9.d"], needs=[STDIN_COMMANDS])
def close_closes_one_session(alice: Principal) -> None:
    """Commands leave a watch delivering, and `close` closes its own session alone, with its pending mail kept."""
    inbox, sender = alice.session(), alice.session()
    running = alice.watch(inbox)
    running.delivers(first := alice.send(sender, inbox))
    running.ack(first)
    running.heartbeat()
    running.delivers(done := alice.send(sender, inbox))
    # An emission that was under way during the ack has come by now.
    before = running.log.emissions[first]
    running.delivers(kept := alice.send(sender, inbox))
    expect("4.5.3.b", "how often a message came again after its ack", running.log.emissions[first] - before, 0)

    sibling = alice.record(sender)
    running.ack(done)
    running.stops_at_close(session_id=sibling.session_id)

    expect("4.4.9.h", "the inbox after an ack and a close", alice.inbox(inbox), {kept})
    alice.refused("4.4.9.h", heartbeat(inbox), "conflict")
    expect_unchanged("4.4.9.h", "another session of the same owner", alice, sibling)


@case("X-86", rules=["4.4.9.j"], only="adapter")
def stdin_is_ignored_without_the_capability(world: World, alice: Principal) -> None:
    """A watch that advertises no commands ignores all that is on its stdin, and still ends with it."""
    if world.advertises(STDIN_COMMANDS):
        raise Unchecked("capability", f"it binds only an adapter that does not advertise `{STDIN_COMMANDS}`")
    inbox = alice.session()
    markers, before = Markers(alice, inbox), alice.record(inbox)
    message = markers.send()
    running = alice.watch(inbox)

    commands = [{"type": "ack", "message_ids": [message]}, {"type": "heartbeat", "activity": "idle"}, {"type": "close"}]
    for line in (*map(encode, commands), b"zqxj \xff", b"", b"x" * (MAX_INPUT_BYTES + 1)):
        running.write(line)
    running.delivers(markers.send(), rule="4.4.9.j")
    running.stops_at_eof("4.4.9.j")

    expect("4.4.9.j", "the watch's replies", running.log.replies, [])
    expect("4.4.9.j", "the inbox", alice.inbox(inbox), markers.ids)
    expect_unchanged("4.4.9.j", "the session", alice, before, is_watched=True)
