"""The commands that the scripts add to the language. All three start the store through one function."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from txtar import Config, Failure, Script

Start = Callable[[Script, Sequence[str]], int | None]
"""Runs one command of the store, captures its output, and gives its exit status."""


def as_a_process(script: Script, arguments: Sequence[str]) -> int | None:
    script.env["PYTHONPATH"] = str(Path(__file__).resolve().parent)
    return script.run(sys.executable, "-m", "cardstore", *arguments).status


def setup(config: Config, start: Start = as_a_process) -> None:
    for command in (cards, exits, refused):
        config.commands[command.__name__] = partial(command, start)


def cards(start: Start, script: Script, *arguments: str) -> None:
    exits(start, script, "0", *arguments)


def exits(start: Start, script: Script, status: str, *arguments: str) -> None:
    if (actual := start(script, arguments)) != int(status):
        raise Failure(f"the store exited with {actual}, want {status}")


def refused(start: Start, script: Script, code: str, *arguments: str) -> None:
    exits(start, script, "1", *arguments)
    if f"refused: {code}: ".encode() not in script.read("stderr"):
        raise Failure(f"the store refused with another code than {code}")
