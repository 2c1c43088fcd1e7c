"""Scripts for tests. In one given to `play`, ` | ` stands for a newline."""

import os
import sys
from pathlib import Path

import txtar

COMMAND = [sys.executable, "-m", "txtar"]
EXAMPLES = Path(txtar.__file__).with_name("examples")
FILES = "\n-- a --\none\n-- same --\none\n-- b --\ntwo\n-- dir/c --\nthree\n-- empty --\n"


def play(script, files=FILES, **options):
    config = options.pop("config", None) or txtar.Config(**options)
    config.env.setdefault("PATH", os.defpath)
    data = (script.replace(" | ", "\n") + files).encode(errors="surrogateescape")
    return txtar.run("test.txtar", config, data=data)


def passes(script, files=FILES, **options):
    result = play(script, files, **options)
    assert result.status == "pass", result.log
    return result


def fails(script, message, files=FILES, **options):
    """The script fails at its last line, with that in the message."""
    result = play(script, files, **options)
    assert (result.status, result.line) == ("fail", len(script.replace(" | ", "\n").split("\n"))), result.log
    assert message in result.message
    return result


def is_running(pid):
    """An orphan that nobody has reaped yet has ended all the same."""
    try:
        os.kill(pid, 0)
        if sys.platform != "linux":
            return True
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(") ")[2][0] not in "ZX"
    except (ProcessLookupError, FileNotFoundError):
        return False
