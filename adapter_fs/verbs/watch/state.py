"""A running watch, and its two ways out to the world: the store and stdout. It never uses both at once."""

from __future__ import annotations

from adapter_fs import errors
from adapter_fs.rules import access
from adapter_fs.verbs.watch import inputs
from adapter_fs.wire import render, streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json, WhileWaiting
    from adapter_fs.invocation import Call
    from adapter_fs.profiles import Identity
    from adapter_fs.verbs.watch.inputs import Signals


class Stop(Exception):
    """Ends the watch with status 0."""


class Watch:
    def __init__(self, call: Call, identity: Identity, signals: Signals) -> None:
        self.call = call
        self.identity = identity
        self.signals = signals
        self.session_id = call.flags["session"]
        self.seen: set[str] = set()  # The files now in the inbox that have been dealt with.
        self.last_look: object = None
        self.is_closing = False


def enter_store(watch: Watch, while_waiting: WhileWaiting | None = None, sweep: bool = False) -> access.Caller:
    store = access.Store(watch.call, sweep, while_waiting or (lambda seconds: stop_if_asked(watch, seconds)))
    return access.Caller(watch.call, watch.identity, store)


def lock_patience() -> float:
    """How long a watch that has been told to end may still wait for the lock, of the 5 s that it has (4.4.9.g)."""
    return 2.0


def stop_if_asked(watch: Watch, seconds_waited: float) -> None:
    stop_if_signalled(watch)
    if seconds_waited > lock_patience() and (watch.is_closing or inputs.stdin_has_ended()):
        watch.call.log.write("warn", "ended with a command not carried out, as the lock is held")
        raise Stop


def stop_if_signalled(watch: Watch) -> None:
    if watch.signals.received:
        on_signal(watch)


def on_signal(watch: Watch) -> None:
    """The session stays open."""
    raise Stop


def on_end_of_input(watch: Watch) -> None:
    """The session stays open."""
    raise Stop


def emit(watch: Watch, event: Json) -> None:
    """Never called under the lock: an unread pipe would stall the whole store."""
    if not streams.write_event(event):
        raise Stop


def is_fatal(error: errors.ProtocolError) -> bool:
    return error.code not in ("invalid_input", "conflict", "unavailable")


def report_or_raise(watch: Watch, cause: Exception) -> None:
    """In an event, `retryable` only says that the watch goes on (4.3.c)."""
    error = errors.from_exception(cause)
    if is_fatal(error):
        raise cause
    watch.call.log.write("warn", "the watch goes on after an error", code=error.code, err=cause)
    emit(watch, render.error_event(error, retryable=True))
