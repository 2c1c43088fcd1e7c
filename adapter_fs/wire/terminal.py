"""The questions of `--prompt`. They go to stderr, as stdout is the protocol's."""

from __future__ import annotations

import os
import termios

from adapter_fs import errors
from adapter_fs.wire import streams

LOCAL_MODES = 3  # The place of the echo flag in what tcgetattr returns.


def require_terminal() -> None:
    if not os.isatty(streams.STDIN):
        raise errors.usage("--prompt needs a terminal on stdin")


def ask(question: str) -> str:
    streams.write_stderr(f"{question}: ".encode())
    line = b""
    try:
        while not line.endswith(b"\n") and (chunk := streams.read_chunk()):
            line += chunk
    except KeyboardInterrupt:
        raise errors.usage("the prompt was interrupted") from None
    return line.rstrip(b"\r\n").decode(errors="surrogateescape")


def ask_without_echo(question: str) -> str:
    before = termios.tcgetattr(streams.STDIN)
    silent = list(before)
    silent[LOCAL_MODES] &= ~termios.ECHO
    termios.tcsetattr(streams.STDIN, termios.TCSANOW, silent)
    try:
        return ask(question)
    finally:
        termios.tcsetattr(streams.STDIN, termios.TCSANOW, before)
        streams.write_stderr(b"\n")
