"""Runs a hook within its budget. Whatever fails, it exits with 0: a prompt hook's 2 would erase the user's prompt."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bap_harness.errors import HarnessError
from bap_harness.hook.context import Event, Hook, output, read_event
from bap_harness.invocation import Invocation, usage

BUDGET_SECONDS = {"session-start": 55.0, "prompt": 4.5, "session-end": 1.4}
_OVERRUN_SECONDS = 0.1


class OutOfTime(BaseException):
    """Not an Exception, so that no step mistakes it for a failure of its own and goes on."""


def run(call: Invocation, words: list[str]) -> int:
    if len(words) != 1 or words[0] not in BUDGET_SECONDS:
        raise usage("the hooks are session-start, prompt and session-end")
    try:
        with _budget(call, BUDGET_SECONDS[words[0]] * call.patience):
            {"session-start": _session_start, "prompt": _prompt, "session-end": _session_end}[words[0]](call)
    except BaseException as error:
        call.log.failure(f"the {words[0]} hook failed", error)
    return 0


@contextmanager
def _budget(call: Invocation, seconds: float) -> Iterator[None]:
    """Adapter calls keep to the deadline by themselves. The alarm is for the rest, such as a stdin that stays open."""

    def interrupt(*_: object) -> None:
        raise OutOfTime("the hook's time is up")

    call.deadline = time.monotonic() + seconds
    handler = signal.signal(signal.SIGALRM, interrupt)
    timer = signal.setitimer(signal.ITIMER_REAL, seconds + _OVERRUN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _session_start(call: Invocation) -> None:
    from bap_harness.hook import start

    try:
        hook = Hook(call, read_event(call.stdin))
    except HarnessError as error:
        call.print(output("SessionStart", text := start.not_connected(error), text))
        raise
    try:
        start.session_start(hook)
    finally:
        hook.flush("SessionStart")


def _prompt(call: Invocation) -> None:
    from bap_harness.hook import prompt

    event = Event()
    with suppress(HarnessError):  # A huge prompt is no reason to leave a dead watcher dead.
        event = read_event(call.stdin)
    hook = Hook(call, event)
    try:
        prompt.prompt(hook)
    finally:
        hook.flush("UserPromptSubmit")


def _session_end(call: Invocation) -> None:
    from bap_harness.hook import end

    end.session_end(Hook(call, read_event(call.stdin)))
