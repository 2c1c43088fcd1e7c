"""`--prompt`, on a pipe and on a terminal."""

import json
from collections.abc import Callable
from typing import Any

from conformance.obstacles import Unchecked
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation
from conformance.world.principal import Principal

# How long after its first output an adapter has to turn echo off, before the secret is typed anyway.
_ECHO_OFF_SECONDS = 8.0
# An adapter may ask further questions of its own, which all get an empty line.
_MOST_EMPTY_LINES, _NEXT_QUESTION_SECONDS = 6, 0.5


def expect_prompt_refused_on_a_pipe(principal: Principal, command: Command[Any]) -> None:
    """The pipe holds a valid request on two lines, so neither ignoring the flag nor prompting gives `usage` by luck."""
    two_lines = json.dumps(command.document).replace("{", "{\n", 1).encode() + b"\n"
    principal.refused("4.4.10.c", command.with_flags("--prompt").with_stdin(two_lines), "usage")


def answer_prompt(principal: Principal, command: Command[R_co], line: str, *, is_secret: bool) -> tuple[R_co, bytes]:
    """Types one line at the command's first question. Returns its result and all that the terminal showed."""
    answer, shown = _type(principal, command, line, is_secret)
    while isinstance(answer, Refusal) and answer.is_throttle:
        principal.world.wait_out(command, answer)
        answer, shown = _type(principal, command, line, is_secret)
    if not isinstance(answer, Refusal):
        return answer.result, shown
    principal.excuse(command, answer, "4.4.10.c")
    code, field = answer.error.code, answer.error.detail("field")
    if code in ("usage", "internal", "unauthorized") or field in ("stdin", "join_secret", "team_name"):
        raise Violation("4.4.10.c", f"`{command.verb} --prompt` on a terminal", expected="success", actual=str(answer))
    raise Unchecked("option", f"the adapter's questions are not those that the suite can answer: {answer}")


def _type(
    principal: Principal, command: Command[R_co], line: str, is_secret: bool
) -> tuple[Success[R_co] | Refusal, bytes]:
    runner = principal.world.runner
    principal.prepare(command)
    process = runner.start(principal.environment, command, on_terminal=True)

    def await_(condition: Callable[[], object], seconds: float) -> bool:
        return runner.reactor.wait(lambda: not process.running or condition(), seconds, poll=True)

    if is_secret:
        # Typed before the adapter has turned echo off, the secret would be shown through no fault of the adapter's.
        stderr = process.exchange.stderr
        await_(lambda: not process.terminal_echoes() or process.terminal_output or stderr.size, runner.adapter.timeout)
        await_(lambda: not process.terminal_echoes(), _ECHO_OFF_SECONDS)
    process.write(line.encode() + b"\r")
    for _ in range(_MOST_EMPTY_LINES):
        if await_(lambda: False, _NEXT_QUESTION_SECONDS):
            break
        process.write(b"\r")
    return principal.finish(command, process), process.terminal_output
