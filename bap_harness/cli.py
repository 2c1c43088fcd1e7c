"""`bap-harness`. A hook runs at every prompt, so each command imports only what it needs."""

import io
import os
import sys
from collections.abc import Sequence
from typing import BinaryIO

from bap_harness import PROGRAM
from bap_harness.errors import HarnessError
from bap_harness.invocation import Invocation, usage

INTERRUPTED = 130

# A command's words, and its function in a module of this package.
COMMANDS = {
    "sessions": "commands.roster:sessions",
    "whoami": "commands.roster:whoami",
    "team members": "commands.roster:members",
    "send": "commands.send:send",
    "inbox": "commands.inbox:show",
    "inbox release": "commands.inbox:release",
    "team create": "commands.create:create",
    "team join": "commands.join:join",
    "team list": "commands.roster:teams",
    "team": "commands.forwarding:team",
    "profile": "commands.forwarding:profile",
    "plugin": "commands.plugin:write",
    "help": "commands.about:show_help",
    "version": "commands.about:show_version",
    "rehearse": "rehearsal.command:rehearse",
    "hook": "hook.dispatch:run",
    "watch": "watcher.startup:watch",
}
# A teammate's message can talk a model into any command. So a session gets only those that change no set-up.
IN_SESSION = {"sessions", "whoami", "send", "inbox", "help", "version", "hook"}
IN_SESSION |= {"team members", "team list", "team status", "profile status"}


def main() -> int:
    try:
        cwd = os.getcwd()
    except OSError:
        cwd = "/"
    stdin = sys.stdin.buffer if sys.stdin else io.BytesIO()
    return run(sys.argv[1:], Invocation(os.environ, cwd, stdin, _output(1), _output(2)))


def _output(descriptor: int) -> BinaryIO:
    """Apart from sys.stdout, whose failure to flush at exit would change the exit status."""
    try:
        return open(descriptor, "wb", closefd=False)
    except OSError:
        return open(os.devnull, "rb")  # Closed. Writing must fail, or a frame that nobody saw would be acknowledged.


def run(argv: Sequence[str], call: Invocation) -> int:
    name = ""
    try:
        words = _spelled_out(call.take_global_flags(argv))
        name = next((name for name in (" ".join(words[:2]), words[0]) if name in COMMANDS), "")
        if not name:
            raise usage(f"unknown command: `{PROGRAM} help` lists them")
        if call.in_session and IN_SESSION.isdisjoint([name, " ".join(words[:2])]):
            raise usage("this is the user's decision: run it in a terminal, outside the session", "in_session")
        module, function = COMMANDS[name].split(":")
        command = getattr(__import__(f"bap_harness.{module}", fromlist=[function]), function)
        return int(command(call, words[len(name.split()) :]) or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as cause:
        from bap_harness.commands.output import report_failure

        error = HarnessError.wrapping(cause)
        call.log.write("debug", "the command failed", code=error.code, error=error.explained)
        report_failure(call, name, error)
        return error.status


def _spelled_out(words: list[str]) -> list[str]:
    if not words or (words[-1] in ("-h", "--help") and len(words) <= 3 and "--" not in words):
        return ["help"]
    return ["version"] if words == ["--version"] else words
