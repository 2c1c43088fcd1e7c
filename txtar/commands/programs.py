"""Commands that run programs, in the foreground or as background jobs."""

import re
import signal
from collections.abc import Sequence

from txtar.archive import to_bytes
from txtar.script.errors import Failure
from txtar.script.process import Process, Terminal
from txtar.script.state import CannotStart, Job, Script

_SIGNALS = {f"-{name}": signal.Signals[f"SIG{name}"] for name in ("INT", "KILL", "TERM", "HUP", "QUIT")}


def execute(script: Script, program: str, *arguments: str, negated: bool) -> None:
    argv = [program, *arguments]
    if background := re.fullmatch(r"&(?:(\w+)&)?", argv[-1], re.ASCII):
        if not arguments:
            raise Failure("usage: exec PROGRAM [ARGUMENTS...] [&]")
        start_job(script, background[1] or "", argv[:-1], negated)
        return
    try:
        _check_success(script.run(*argv), negated)
    except CannotStart as error:
        _start_failed(script, error, negated)


def status(script: Script, code: str, program: str, *arguments: str) -> None:
    expected = _exit_code(code)
    _check_status(script.run(program, *arguments), expected)


def stdin(script: Script, source: str) -> None:
    _set_stdin(script, script.read(source))


def input_line(script: Script, word: str, *more: str) -> None:
    _set_stdin(script, as_line([word, *more]))


def ttyin(script: Script, *arguments: str) -> None:
    is_stdin = arguments[:1] == ("-stdin",)
    if len(arguments) != 1 + is_stdin:
        raise Failure("usage: ttyin [-stdin] SOURCE")
    if is_stdin and script.stdin:
        raise Failure("ttyin -stdin conflicts with the pending stdin")
    if not (typed := script.read(arguments[-1])):
        raise Failure("ttyin needs content that is not empty")
    script.terminal = Terminal(typed, is_stdin)


def wait(script: Script, name: str | None = None) -> None:
    jobs = list(script.jobs) if name is None else [script.job(name)]
    for job in jobs:
        _wait_for_job(script, job)
        _check_success(job.process, job.negated)
    for stream in ("stdout", "stderr"):
        script.captured[stream] = b"".join(job.process.outputs[stream].data for job in jobs)


def waitstatus(script: Script, code: str, name: str) -> None:
    expected, job = _exit_code(code), script.job(name)
    _wait_for_job(script, job)
    _check_status(job.process, expected)


def kill(script: Script, *arguments: str) -> None:
    flag, *names = arguments if arguments and arguments[0].startswith("-") else ("-KILL", *arguments)
    if flag not in _SIGNALS or len(names) > 1:
        raise Failure(f"usage: kill [{'|'.join(_SIGNALS)}] [NAME]")
    for job in [script.job(names[0])] if names else script.jobs:
        if job.process.status is not None:
            raise Failure(f"cannot signal the job: {job.process.describe_exit()}")
        job.process.signal(_SIGNALS[flag])


def start_job(script: Script, name: str, argv: Sequence[str], negated: bool, *, hold_stdin: bool = False) -> None:
    if name and any(job.name == name for job in script.jobs):
        raise Failure(f"a background job is already named {name!r}")
    if script.terminal:
        raise Failure("ttyin is not for background jobs")
    try:
        script.jobs.append(Job(name, script.start(argv, hold_stdin=hold_stdin), negated))
    except CannotStart as error:
        _start_failed(script, error, negated)


def as_line(words: Sequence[str]) -> bytes:
    return to_bytes(" ".join(words) + "\n")


def _set_stdin(script: Script, data: bytes) -> None:
    if script.terminal and script.terminal.is_stdin:
        raise Failure("stdin conflicts with the pending ttyin -stdin")
    script.stdin = data


def _wait_for_job(script: Script, job: Job) -> None:
    script.supervisor.wait_for(job.process)
    script.jobs.remove(job)
    script.log(f"[background] {job.process.describe_exit()}")
    script.capture(**job.process.output())


def _start_failed(script: Script, error: CannotStart, negated: bool) -> None:
    if not negated:
        raise error
    script.log(f"[{error}]")


def _check_success(process: Process, negated: bool) -> None:
    if (process.status == 0) == negated:
        raise Failure(f"unexpected command {'success' if negated else 'failure'}: {process.describe_exit()}")


def _exit_code(code: str) -> int:
    if not re.fullmatch("[0-9]+", code):
        raise Failure(f"the exit code {code!r} is not a decimal number")
    return int(code)


def _check_status(process: Process, expected: int) -> None:
    if process.status != expected:
        raise Failure(f"{process.describe_exit()}, want status {expected}")
