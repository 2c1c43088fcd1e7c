"""A watch under pressure: a reader that stops, commands that come in any way, and an end at any stage."""

from collections.abc import Callable

from conformance.checks.requests import STDIN_COMMANDS
from conformance.processes.adapter import Tier
from conformance.processes.watch import Watch
from conformance.protocol import commands
from conformance.protocol.commands import encode
from conformance.protocol.constants import MAX_INPUT_BYTES
from conformance.protocol.shapes import AckedEvent, Heartbeat
from conformance.protocol.violation import expect, expect_members
from conformance.world.case import DEFAULT_LOG_LEVEL, case
from conformance.world.principal import Principal
from conformance.world.world import World

# JSON doubles each quote, so these fill a pipe of 64 KiB twice over.
_LARGE_MESSAGES, _LARGE_CHAR = 4, '"'
_BEGUN_BYTES = 8192
_REPLY_BYTES = 3000
# Just over the time limits that people put on a write.
_STOPPED_SECONDS = {Tier.DEFAULT: 5.5, Tier.SLOW: 35, Tier.SOAK: 35}
_PAUSE_SECONDS, _MEETING_SECONDS = 1.1, 3
_BURST, _BEATS = 30, 5


def _send_large(owner: Principal, sender: str, inbox: str) -> list[str]:
    body = _LARGE_CHAR * owner.world.limits.max_body_bytes
    return [owner.send(sender, inbox, body=body) for _ in range(_LARGE_MESSAGES)]


def _await_output(world: World, waiting: Callable[[], int], size: int = _BEGUN_BYTES) -> None:
    world.runner.reactor.wait(lambda: waiting() >= size, world.adapter.timeout, poll=True)


def _await_replies(world: World, watch: Watch, count: int) -> None:
    watch.awaits("4.4.9.h", f"{count} replies in all", lambda: len(watch.log.replies) >= count, world.adapter.timeout)


@case("X-160", rules=["4.4.9.d", "4.4.9.a", "4.4.9.h", "4.1.m"], waits=3, env=DEFAULT_LOG_LEVEL, only="adapter")
def a_reader_may_stop_for_a_while(world: World, alice: Principal) -> None:
    """While nobody reads a watch's large events, other commands work. Afterwards every event and reply comes whole."""
    sender, inbox = alice.session(), alice.session()
    watch, takes_commands = alice.watch(inbox), world.offers(STDIN_COMMANDS)
    watch.delivers(first := alice.send(sender, inbox))
    # This one's pipe is full between two lines, where the other's fills inside one.
    with world.runner.reactor.fillable():
        replying = alice.watch(sender)
    nobodys = [world.unknown_like(first) for _ in range(_REPLY_BYTES // (len(first) + 3))]

    with watch.unread() as waiting, replying.unread(full_pipe=True) as replied:
        before = replied()
        answer = alice.send(inbox, sender)
        sent = _send_large(alice, sender, inbox)
        _await_output(world, waiting)
        # The event must meet the pipe before the replies block it. A watch that waits for room writes nothing yet.
        world.runner.reactor.wait(lambda: replied() > before, _MEETING_SECONDS, poll=True)
        for _ in range(_BEATS if takes_commands else 0):
            replying.write({"type": "heartbeat"})
        for _ in range(_BURST if takes_commands else 0):
            watch.write({"type": "ack", "message_ids": [first]})
            replying.write({"type": "ack", "message_ids": nobodys})
        # This one finds them all waiting, and so stops in the middle of a batch.
        with (late := alice.start_watch(commands.watch(inbox))).unread() as behind:
            _await_output(world, behind)
            world.pause(_STOPPED_SECONDS[world.tier])
        sent.append(alice.send(sender, inbox))
        alice.do(commands.heartbeat(inbox))

    for each in (watch, late):
        each.delivers(*sent, rule="4.4.9.d")
    replying.delivers(answer, rule="4.4.9.d")
    for each, due in ((watch, _BURST), (replying, _BURST + _BEATS)) if takes_commands else ():
        _await_replies(world, each, due)
    watch.delivers(alice.send(sender, inbox))


@case("X-161", rules=["4.4.9.a", "4.4.9.g"], waits=3, env=DEFAULT_LOG_LEVEL, only="adapter")
def a_watch_ends_with_a_whole_line(world: World, alice: Principal) -> None:
    """A watch that is told to end while its reader has stopped in a large event finishes that line, and exits 0."""
    inbox = alice.session()
    _send_large(alice, alice.session(), inbox)

    for stop, cause in ((Watch.close_stdin, "the end of stdin"), (Watch.terminate, "SIGTERM")):
        watch = alice.start_watch(commands.watch(inbox))
        with watch.unread() as waiting:
            _await_output(world, waiting)
            stop(watch)
            watch.await_end(_PAUSE_SECONDS)
        watch.stops("4.4.9.g", f"{cause}, once its output was read again")


@case("X-162", rules=["4.4.9.h", "4.4.9.e"], needs=[STDIN_COMMANDS], waits=2, env=DEFAULT_LOG_LEVEL)
def a_command_counts_however_it_comes(world: World, alice: Principal) -> None:
    """A watch carries out a command that comes before `ready`, in pieces, among many, or right before its end."""
    sender, inbox = alice.session(), alice.session()
    early, split, before_eof, *before_close = (alice.send(sender, inbox) for _ in range(5))

    def acking(message: str) -> bytes:
        return encode({"type": "ack", "message_ids": [message]})

    watch = alice.start_watch(commands.watch(inbox))
    watch.write(acking(early))
    expect("4.4.9.h", "the reply to an ack from before `ready`", watch.reply(AckedEvent, 0).message_ids, [early])

    watch.write(acking(split)[:20], end=b"")
    watch.delivers(kept := alice.send(sender, inbox))
    watch.lingers(_PAUSE_SECONDS)
    watch.write(acking(split)[20:])
    expect("4.4.9.h", "the reply to an ack that came in two pieces", watch.reply(AckedEvent, 1).message_ids, [split])

    # More than one read's worth, so that a line lies across two.
    changes: list[dict[str, object]] = [{"session_name": "first of many"}, {"activity": "idle"}]
    burst = [{"type": "heartbeat", "x_padding": "p" * 2500, **each} for each in changes + [{}] * (_BURST - 2)]
    watch.write(b"\n".join(map(encode, burst)))
    watch.reply(Heartbeat, since=2 + _BURST - 1)
    expect_members("4.4.9.h", "the session after a burst", alice.record(inbox), **changes[0], **changes[1])

    def last_words(watch: Watch) -> int:
        replies = len(watch.log.replies)
        watch.write(acking(before_eof) + b"\n" + encode({"type": "heartbeat", "session_name": "last words"}))
        watch.stops_at_eof()
        return len(watch.log.replies) - replies

    refusals, replies = watch.log.outages, last_words(watch)
    if watch.log.outages > refusals:  # A busy backend cost one, which cannot be repeated after EOF.
        replies = last_words(alice.watch(inbox))
    expect("4.4.9.h", "how many replies came to two commands right before EOF", replies, 2)
    expect("4.4.9.h", "the name from a heartbeat right before EOF", alice.record(inbox).session_name, "last words")

    refusing = alice.watch(inbox)
    refusing.write(b"\n".join(encode({"type": "heartbeat", "activity": each}) for each in ("busy", "idle", "busy")))
    _await_replies(world, refusing, 3)
    refused = encode({"type": "heartbeat", "activity": "no such activity"})
    refusing.write_in_two(refused + b"\n" + acking(early), len(refused) + 20)
    answered = "a reply to an ack that began behind a refused command, or a fatal `error`"
    refusing.awaits("4.4.9.h", answered, lambda: refusing.log.replies[3:] or refusing.log.fatal, world.adapter.timeout)
    refusing.kill()

    for _ in range(2):
        closing = alice.watch(inbox)
        closing.write(b"\n".join([*map(acking, before_close), encode({"type": "close"})]))
        closing.stops_at_eof()
        if not closing.log.outages or alice.record(inbox).state == "offline":
            break
    expect("4.4.9.h", "`state` after a `close` right before EOF", alice.record(inbox).state, "offline")
    expect("4.4.9.h", "the inbox after those acks", alice.inbox(inbox), {kept})


@case("X-163", rules=["4.4.9.g"], env=DEFAULT_LOG_LEVEL, only="adapter")
def a_watch_ends_at_any_stage(world: World, alice: Principal) -> None:
    """EOF and SIGTERM each end a watch whatever it did last, and so does a stdin that is closed from the start."""
    sender, inbox = alice.session(), alice.session()
    message = alice.send(sender, inbox)
    stages: dict[str, Callable[[Watch], object]] = {
        "a new message": lambda watch: watch.delivers(alice.send(sender, inbox)),
        "half a line": lambda watch: watch.write(b'{"type":"heartb', end=b""),
        "part of an oversize line": lambda watch: watch.write_and_wait(b"x" * (MAX_INPUT_BYTES + 70000)),
    }
    if world.offers(STDIN_COMMANDS):
        stages["an ack"] = lambda watch: watch.ack(message)
        stages["a heartbeat"] = lambda watch: watch.heartbeat()

    for stage, reach in stages.items():
        for stop in (Watch.terminate, Watch.close_stdin):
            with world.part(f"after {stage}", "4.4.9.g"):
                reach(watch := alice.watch(inbox))
                stop(watch)
                # Half a line is a malformed one once stdin ends, and a watch may end over that (4.4.9.l).
                watch.stops(
                    "4.4.9.g",
                    "the end of stdin" if stop is Watch.close_stdin else "SIGTERM",
                    or_gives_up="line" in stage,
                )

    unborn = alice.start_watch(commands.watch(inbox))
    unborn.close_stdin()
    unborn.await_ready_or_end()
    unborn.stops("4.4.9.g", "a stdin that was closed from the start")
