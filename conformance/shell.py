"""The words of a line that its reader will paste into a shell."""

import os
import shlex
import shutil
import sys
from pathlib import Path

_SPECIAL_IN_DOUBLE_QUOTES = frozenset('"$`\\!')


def program(name: str, cwd: str) -> str:
    """A program of this installation: by its name if PATH leads there, and else by its path, as after `make`."""
    home = Path(sys.executable).parent
    ours = Path(sys.executable) if name == "python" and not (home / name).exists() else home / name
    # A CI log is read on another machine, where this one's paths mean nothing.
    if os.environ.get("CI") or not ours.exists() or _is_on_path(name, home.resolve()):
        return name
    return str(ours.relative_to(cwd) if home.parent.is_relative_to(cwd) else ours)


def quoted(word: str) -> str:
    """As `shlex.quote`, but a command with quotes of its own stays readable."""
    return f'"{word}"' if "'" in word and _SPECIAL_IN_DOUBLE_QUOTES.isdisjoint(word) else shlex.quote(word)


def _is_on_path(name: str, home: Path) -> bool:
    found = shutil.which(name)
    # A venv's `python` is a link out of `home`, and what pipx puts on PATH is a link into it.
    return found is not None and home in (Path(found).parent.resolve(), Path(found).resolve().parent)
