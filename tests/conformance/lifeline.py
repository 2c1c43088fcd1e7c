"""Shows when an adapter's processes are up, and that all of them are dead, without a look at the clock."""

import os
import select

import pytest

HOLD = "exec 3> lifeline"
SAY_HELD = "echo >&3"
STUBBORN_CHILD = f"trap '' TERM INT; {HOLD}; sleep 120 & {SAY_HELD}"
_PATIENCE_SECONDS = 60


class Lifeline:
    """A named pipe that an adapter opens and its children inherit. It reads as ended once all are dead."""

    def __init__(self, path):
        os.mkfifo(path)
        self._reader = open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)  # noqa: SIM115
        self._own_end = path.open("wb")

    def await_holders(self, count=1):
        for _ in range(count):
            assert self._read() == b"\n", "no process took hold of the lifeline"

    def is_let_go(self):
        self._own_end.close()
        while byte := self._read():
            pass
        return byte == b""

    def was_held_and_let_go(self):
        self.await_holders()
        return self.is_let_go()

    def close(self):
        self._reader.close()
        self._own_end.close()

    def _read(self):
        return self._reader.read(1) if select.select([self._reader], [], [], _PATIENCE_SECONDS)[0] else None


@pytest.fixture
def lifeline(tmp_path):
    line = Lifeline(tmp_path / "lifeline")
    yield line
    line.close()
