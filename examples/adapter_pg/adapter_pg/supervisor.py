"""`message watch`: its threads, and how it ends.

One thread talks to the database, and one reads stdin. The main thread only waits for the end, so that no stalled query
or connect can keep it from exiting.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import suppress

from adapter_pg import database, identity, inputs, profiles
from adapter_pg.arguments import Call
from adapter_pg.output import Events, close_events, write_last_event
from adapter_pg.protocol import EXIT_STATUS, MAX_INPUT_BYTES, Failure, as_failure
from adapter_pg.watch import Bell, Watch, report, serve

# Of the 5 s that the protocol gives a watch to end.
GRACE_SECONDS = 3


def run(call: Call) -> int:
    events, end, status = Events(), Bell(), 0

    def fail(error: Exception) -> None:
        nonlocal status
        failure = as_failure(error)
        status = EXIT_STATUS[failure.code]
        with suppress(BrokenPipeError):
            write_last_event(events, "error", error=failure.as_json() | {"retryable": False})

    def work() -> None:
        try:
            if not watch.me.is_enrolled:
                with database.connected(watch.me) as db:
                    watch.me = identity.claim(db, call.profile)
            serve(watch)
        except BrokenPipeError:
            pass  # Nobody is reading, so nobody is left to tell.
        except Exception as error:
            fail(error)
        finally:
            end.ring()

    try:
        watch = Watch(session_id=call.session_id, me=profiles.load_bound(call.profile), events=events)
    except Failure as failure:
        fail(failure)
        return status

    signal.set_wakeup_fd(end.write_end)  # A signal rings the bell, whichever thread it lands on.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    threading.Thread(target=read_commands, args=(watch, end), daemon=True).start()

    end.wait(None)
    stop_worker(watch, worker)
    if watch.owes_close and not events.is_closed:
        fail(Failure("unavailable", "the session could not be closed"))
    elif watch.commands:  # EOF and SIGTERM must end with 0, so this error is not fatal.
        with suppress(BrokenPipeError):
            report(watch, Failure("unavailable", "the watch ends with commands that it could not carry out"))
    close_events(events)
    return status


def stop_worker(watch: Watch, worker: threading.Thread) -> None:
    """Gives it time for the commands that it has. If it is stalled, it is left behind, and ends with the process."""
    watch.is_ending = True
    watch.bell.ring()
    worker.join(GRACE_SECONDS)


def read_commands(watch: Watch, end: Bell) -> None:
    """Until EOF or `close`. A line that is no known command is passed over."""
    with suppress(OSError):
        for line in stdin_lines():
            try:
                command = inputs.parse(line)
            except Failure:
                continue
            if command.get("type") in ("ack", "heartbeat", "close"):
                watch.owes_close = command["type"] == "close"
                watch.commands.append(command)
                watch.bell.ring()
                if command["type"] == "close":
                    break
    end.ring()


def stdin_lines() -> Iterator[bytes]:
    """Drops a line that is too long, without holding it in memory."""
    # Not sys.stdin: Python aborts at exit if a thread is still reading that.
    with open(0, "rb", closefd=False) as stdin:
        is_too_long = False
        while piece := stdin.readline(MAX_INPUT_BYTES + 1):
            goes_on = len(piece) > MAX_INPUT_BYTES and not piece.endswith(b"\n")
            if not is_too_long and not goes_on:
                yield piece
            is_too_long = goes_on
