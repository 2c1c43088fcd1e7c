"""Commands that talk to a background job."""

import re

from txtar.commands.programs import as_line, start_job
from txtar.script.errors import Failure
from txtar.script.patterns import Pattern
from txtar.script.state import Script


def start(script: Script, name: str, program: str, *arguments: str, negated: bool) -> None:
    """Like `exec ... &name&`, but the job's stdin stays open."""
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise Failure(f"the job name {name!r} is not made of letters, digits and _")
    start_job(script, name, [program, *arguments], negated, hold_stdin=True)


def send(script: Script, name: str, *words: str) -> None:
    _write(script, name, as_line(words))


def sendfile(script: Script, name: str, source: str) -> None:
    _write(script, name, script.read(source))


def close(script: Script, name: str) -> None:
    _write(script, name, b"")
    stdin = script.job(name).process.stdin
    stdin.closing = True
    stdin.transfer()


def await_line(script: Script, *arguments: str) -> None:
    """Reads on to the next line that matches, which becomes the captured output."""
    stream = "stderr" if arguments[:1] == ("-stderr",) else "stdout"
    if len(arguments) != 2 + (stream == "stderr"):
        raise Failure("usage: await [-stderr] NAME PATTERN")
    name, source = arguments[-2:]
    process, pattern = script.job(name).process, Pattern(source)
    output = process.outputs[stream]
    found: list[bytes] = []

    def matched_or_ended() -> bool:
        while line := output.next_line():
            if pattern.first(line.removesuffix(b"\n")) is not None:
                found.append(line)
                return True
        return not output.open

    script.supervisor.wait_until(matched_or_ended, process, f"a line from {name} that matches `{source}`")
    if not found:
        raise Failure(f"the {stream} of {name} ended with no further line that matches `{source}`")
    script.capture(**{stream: found[0]})


def _write(script: Script, name: str, data: bytes) -> None:
    process = script.job(name).process
    stdin = process.stdin
    if stdin.closing:
        raise Failure(f"the stdin of {name} is closed: only `start` holds it open, until `close`")
    stdin.pending += data
    script.supervisor.wait_until(lambda: not (stdin.open and stdin.pending), process, f"{name} to read its stdin")
    if stdin.broken:
        raise Failure(f"{name} no longer reads its stdin")
