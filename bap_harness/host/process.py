"""Tells one process from a later one with the same id."""

import os

_HAS_PROC = os.path.exists("/proc/self/stat")


def start_token(pid: int) -> str | None:
    """An opaque mark of this incarnation. None if the process is gone, a zombie or another user's."""
    return token_from_proc(pid) if _HAS_PROC else token_from_ps(pid)


def token_from_proc(pid: int) -> str | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            state, *fields = file.read().rpartition(b")")[2].split()  # The name before it may hold anything.
        with open(f"/proc/{pid}/status", "rb") as file:
            uid = file.read().partition(b"\nUid:")[2].split()[0]
    except (OSError, ValueError, IndexError):
        return None
    return fields[18].decode() if state not in (b"Z", b"X") and int(uid) == os.getuid() else None


def token_from_ps(pid: int) -> str | None:
    import subprocess

    command = ["/bin/ps", "-o", "stat=", "-o", "ruid=", "-o", "lstart=", "-p", str(pid)]
    words = subprocess.run(command, env={"LC_ALL": "C", "TZ": "UTC"}, capture_output=True, text=True).stdout.split()
    if len(words) < 3 or words[0].startswith("Z") or words[1] != str(os.getuid()):
        return None
    return " ".join(words[2:])
