"""Writes that neither a reader nor a kill can catch half done."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cardstore.errors import BadArgument

_RENAME_ATTEMPTS = 3
_RENAME_PAUSE_SECONDS = 0.01


def utf8(text: str, what: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise BadArgument(f"{what} is not valid Unicode, at character {error.start + 1}") from None


def temporary_in(directory: Path) -> Path:
    """A pid alone would not tell two threads, or two containers, apart."""
    return directory / f".{os.getpid()}-{os.urandom(4).hex()}.tmp"


def replace(path: Path, data: bytes) -> None:
    with _draft(path.parent, data) as draft:
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        for attempts_left in reversed(range(_RENAME_ATTEMPTS)):
            try:
                draft.replace(path)
                return
            except OSError as error:
                # A reader on a Windows share can hold the target for a moment.
                if error.errno not in (errno.EBUSY, errno.EPERM) or not attempts_left:
                    raise
            time.sleep(_RENAME_PAUSE_SECONDS)


def create(path: Path, data: bytes) -> bool:
    """False if the path is taken. Unlike an exclusive open, a link never shows the file empty."""
    with _draft(path.parent, data) as draft:
        try:
            os.link(draft, path)
        except FileExistsError:
            return False
    return True


def move_directory(source: Path, target: Path) -> bool:
    """False if the target is taken."""
    if os.path.lexists(target):  # A rename would replace an empty directory, which is another writer's reservation.
        return False
    try:
        source.rename(target)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        return False
    return True


@contextmanager
def _draft(directory: Path, data: bytes) -> Iterator[Path]:
    draft = temporary_in(directory)
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # Or a power cut could leave an empty file in place of a whole journal.
        yield draft
    finally:
        draft.unlink(missing_ok=True)
