"""An adapter's processes that no process group leads to. Linux shows them by their environment; macOS does not."""

import contextlib
import os
import select
import signal
import sys
from collections.abc import Collection

HOOK_MARK = "BAP_HOOK"
"""Set for the user's own commands, which may start a server that is meant to outlive the case."""

_OURS = (b"HOME", b"TMPDIR", b"BRIGADE_CONFIG_DIR", b"BRIGADE_STATE_DIR")
# A process may fork between being found and being killed.
_MOST_ROUNDS = 20
_DEATH_MS = 1000


def all_processes() -> set[int]:
    try:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}
    except OSError:
        return set()


def end_orphans(directory_prefix: str, older: Collection[int] = ()) -> set[int]:
    """Kills each process that was given a directory whose path starts so. Returns the groups that they were in.

    `older` are the processes from before there was such a directory, which need no look.
    """
    marks = tuple(name + b"=" + os.fsencode(directory_prefix) for name in _OURS)
    seen, groups = {os.getpid(), *older}, set()
    for _ in range(_MOST_ROUNDS):
        new = all_processes() - seen
        seen |= new
        found = [pid for pid in new if _is_marked(pid, marks)]
        if not found:
            break
        for pid in found:
            with contextlib.suppress(OSError):
                groups.add(os.getpgid(pid))
                _kill(pid, marks)
    return groups


def _is_marked(pid: int, marks: tuple[bytes, ...]) -> bool:
    try:
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            variables = file.read().split(b"\0")
    except OSError:
        return False
    hook = f"{HOOK_MARK}=".encode()
    return any(each.startswith(marks) for each in variables) and not any(each.startswith(hook) for each in variables)


def _kill(pid: int, marks: tuple[bytes, ...]) -> None:
    if sys.platform != "linux" or not hasattr(os, "pidfd_open"):
        return
    descriptor = os.pidfd_open(pid)
    try:
        # Once more, now that the descriptor names one process even if its id is given to another.
        if _is_marked(pid, marks):
            signal.pidfd_send_signal(descriptor, signal.SIGKILL)
            death = select.poll()
            death.register(descriptor, select.POLLIN)
            death.poll(_DEATH_MS)
    finally:
        os.close(descriptor)
