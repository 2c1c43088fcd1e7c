"""Asking the user, and the join secret, which is never on argv or inside a checkout."""

import os
import termios

from bap_harness import files
from bap_harness.errors import HarnessError
from bap_harness.invocation import Invocation, usage
from bap_harness.teams import file as team_file

_MOST_BYTES = 4096
_LOCAL_MODES = 3  # The place of the echo flag in what tcgetattr returns.


def checked_path(call: Invocation, path: str) -> str:
    if not os.path.isabs(path) or ".." in path.split("/"):
        raise usage("--secret-file must be an absolute path without `..`")
    if top := team_file.toplevel(call.cwd):
        # Each step of the path counts, since a link may lead into the checkout, or out of it.
        steps = path.split("/")
        reached = (os.path.realpath("/".join(steps[:end])) for end in range(2, len(steps) + 1))
        if any(os.path.commonpath([top, place]) == top for place in reached):
            raise usage("--secret-file must lie outside the checkout, where it cannot be committed")
    return path


def read(call: Invocation, path: str) -> str:
    if (data := files.read_private(checked_path(call, path), _MOST_BYTES)) is None:
        raise HarnessError("config", "--secret-file does not exist", "secret_file_missing")
    return data.decode("utf-8-sig", errors="replace").partition("\n")[0].strip()


def ask(call: Invocation, question: str) -> str:
    call.tell(question, end=" ")
    return call.stdin.readline(_MOST_BYTES).decode(errors="replace").strip()


def ask_without_echo(call: Invocation, question: str) -> str:
    before = termios.tcgetattr(call.stdin)
    silent = list(before)
    silent[_LOCAL_MODES] &= ~termios.ECHO
    termios.tcsetattr(call.stdin, termios.TCSANOW, silent)
    try:
        return ask(call, question)
    finally:
        termios.tcsetattr(call.stdin, termios.TCSANOW, before)
        call.tell("")
