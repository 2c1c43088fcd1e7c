"""Guesses at the mistakes behind a failure that lie in how the adapter was started, not in what it does."""

import os
import re
import shlex
from collections.abc import Collection

from conformance.processes.adapter import Adapter

_VARIABLE_NAME = re.compile(rb"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=[^=]", re.ASCII)
_SHELL_SYNTAX = re.compile(r"&&|\|\|?|;|\d?>.*|\$[A-Za-z_{(]\S*")

BARE_ENVIRONMENT_HINT = (
    "If that line works in your shell: the suite passes on only PATH, and HOME is an empty directory, where a version "
    "manager finds nothing. Name the real program, or pass what it needs with --adapter-env."
)


def shell_syntax_hint(adapter: Adapter) -> str:
    """For a command that only a shell would understand."""
    if _ASSIGNMENT.match(first := adapter.argv[0]):
        return f"No shell runs the command. Set the variable with --adapter-env={first.partition('=')[0]}=VALUE."
    if word := next(filter(_SHELL_SYNTAX.fullmatch, adapter.argv), None):
        is_shown = word in adapter.credentials.shown(adapter.argv)
        what = f"`{word}`" if is_shown else "a `$NAME`" if word[0] == "$" else "a `>`"
        return f"No shell runs the command, so {what} is a word like any other. Put it in a script, and name that."
    return ""


def split_path_hint(adapter: Adapter) -> str:
    """For a command in which an unquoted path with spaces has become several words."""
    words, shown = adapter.argv, adapter.credentials.shown(adapter.argv)
    for start in range(len(words)):
        for end in range(start + 2, len(words) + 1):
            path = " ".join(words[start:end])
            if os.path.exists(os.path.join(adapter.cwd, path)):
                quoted = shlex.join([*shown[:start], path, *shown[end:]])
                return f'The path "{path}" was split at its spaces. Quote it inside the command: --adapter="{quoted}"'
    return ""


def private_variable_hint(output: bytes, passed: Collection[str]) -> str:
    """For output that names a variable which the user has and the adapter was not given."""
    for name in map(bytes.decode, _VARIABLE_NAME.findall(output)):
        if name in os.environ and name not in passed:
            return (
                f"The output names {name}, which is set for you and not for the adapter, whose environment is built "
                f"from nothing. --adapter-env={name} passes it on, but a harness will not (4.1.g)."
            )
    return ""
