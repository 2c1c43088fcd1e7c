"""The files that carry a join secret or a ticket, so that neither is ever on argv or a stream (4.4.10.k, 4.4.10.l)."""

from __future__ import annotations

import os
import stat

from adapter_fs import errors
from adapter_fs.store import journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.invocation import Call
    from adapter_fs.store.transaction import Transaction

LONGEST_LINE = 1 << 16
LONGEST_NAME = 255


def optional_path(call: Call, flag: str) -> str | None:
    path = call.flags.get(flag)
    if path is not None and not os.path.isabs(path):
        raise errors.usage(f"--{flag} must be an absolute path")
    return path


def required_path(call: Call, flag: str) -> str:
    path = optional_path(call, flag)
    if path is None:
        raise errors.usage(f"--{flag} is required")
    return path


def fault(flag: str, state: str) -> errors.ProtocolError:
    return errors.config(f"{flag.replace('-', '_')}_{state}", f"the file that --{flag} names is {state}")


def check_writable(flag: str, path: str) -> None:
    """The file is renamed into place, which must never replace a link or a device."""
    directory = os.path.dirname(path)
    if not (os.path.isdir(directory) and os.access(directory, os.W_OK | os.X_OK) and is_replaceable(path)):
        raise fault(flag, "unwritable")


def is_replaceable(path: str) -> bool:
    """A rename that failed after the commit point would hold up the whole store."""
    directory = os.stat(os.path.dirname(path))
    if len(os.fsencode(journal.staged(path).rpartition("/")[2])) > LONGEST_NAME:
        return False
    if not os.path.lexists(path):
        return True
    file = os.lstat(path)
    is_anothers = directory.st_mode & stat.S_ISVTX and os.geteuid() not in (0, directory.st_uid, file.st_uid)
    return stat.S_ISREG(file.st_mode) and not is_anothers


def write(store: Transaction, path: str, secret: str) -> None:
    """Part of the store's commit, so the file changes if and only if the team does."""
    store.write_bytes(path, f"{secret}\n".encode())


def read(flag: str, path: str) -> str:
    try:
        with open(path, "rb") as file:
            return first_line(file.read(LONGEST_LINE))
    except (FileNotFoundError, NotADirectoryError):
        raise fault(flag, "missing") from None
    except OSError:
        raise fault(flag, "unreadable") from None


def first_line(data: bytes) -> str:
    """Bytes that are not UTF-8 become NULs, which no well-formed secret has."""
    line = data.partition(b"\n")[0].decode("utf-8-sig", errors="replace")
    return line.replace("\ufffd", "\0").strip()
