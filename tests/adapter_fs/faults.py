"""Steps into the system calls with which `store/disk.py` changes files, to die or to fail at one of them."""

import contextlib
import itertools
import os
import signal
import warnings

import pytest

from adapter_fs.store import disk

CHANGES = ("write", "fchmod", "replace", "unlink", "makedirs", "rmdir", "fsync")


class WatchedOs:
    """Stands in for `os`, and first calls `before(name, *arguments)` for each change."""

    def __init__(self, before):
        self.before = before

    def __getattr__(self, name):
        if name not in CHANGES:
            return getattr(os, name)

        def change(*arguments, **options):
            self.before(name, *arguments)
            return getattr(os, name)(*arguments, **options)

        return change

    def open(self, path, flags, *mode):
        if flags & os.O_WRONLY:
            self.before("open", path)
        return os.open(path, flags, *mode)


@contextlib.contextmanager
def watching(before):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk, "os", WatchedOs(before))
        yield


def changes_made_by(run):
    """Each as a tuple of the call's name and its arguments."""
    made = []
    with watching(lambda *change: made.append(change)):
        run()
    return made


def failing_from(step, number, lasting):
    """The change with this index fails, and so does each later one whose name is in `lasting`."""
    count = itertools.count()

    def before(name, *arguments):
        index = next(count)
        if index == step or (index > step and name in lasting):
            raise OSError(number, os.strerror(number))

    return watching(before)


def kill_at(step, run):
    """Runs it in a fork that gets SIGKILL at the change with this index: halfway through a write, else before it."""
    count = itertools.count()

    def before(name, *arguments):
        if next(count) == step:
            if name == "write":
                descriptor, data = arguments
                os.write(descriptor, data[: len(data) // 2])
            os.kill(os.getpid(), signal.SIGKILL)

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # An xdist worker has a thread.
        child = os.fork()
    if child == 0:
        try:
            with watching(before):
                run()
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


def steps_to_kill_at(changes):
    """Death at an fsync leaves what death at the next change does."""
    return [step for step, (name, *_) in enumerate(changes) if name != "fsync"]
