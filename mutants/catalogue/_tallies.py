"""Counts that outlast a command, for the builds that limit how often one profile does something."""

from __future__ import annotations

import os

from mutants.catalogue import fs


def _path(what: str, of_everybody: bool = False) -> str:
    """A refused join leaves no principal in the reference, so the configuration directory stands for one."""
    owner = "all" if of_everybody else fs.ids.sha256_hex(os.environ.get("BRIGADE_CONFIG_DIR", ""))
    # Never the machine's own temporary directory, where a count would outlast the run.
    return os.path.join(os.environ.get("TMPDIR") or os.environ["HOME"], f"{what}-{owner}.tally")


def count(what: str) -> int:
    return os.path.getsize(_path(what)) if os.path.exists(_path(what)) else 0


def add_one(what: str, of_everybody: bool = False) -> int:
    """Returns the new count."""
    with open(_path(what, of_everybody), "ab", buffering=0) as tally:
        tally.write(b"|")
        return tally.tell()
