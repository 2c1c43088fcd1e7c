"""Starts commands, holds them to their deadlines, and has each answer judged."""

import itertools
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from conformance.obstacles import NotSetUp, StartAgain
from conformance.processes.adapter import Adapter, filled
from conformance.processes.busy import Busy
from conformance.processes.directories import CaseDirs, PrincipalEnv, first_line
from conformance.processes.launch import Launch, RealChild
from conformance.processes.orphans import HOOK_MARK
from conformance.processes.process import Process, Reactor
from conformance.processes.transcript import Capture, Exchange, KillCause, Transcript, verb_in
from conformance.protocol.answers import Refusal, Success, ending, judge_answer, judge_exit
from conformance.protocol.commands import Command, encode
from conformance.protocol.constants import EXIT_STATUS, FILE_FLAGS, MAX_OUTPUT_BYTES
from conformance.protocol.join_secrets import SecretFinder, team_ref_of
from conformance.protocol.shapes import TeamCreated
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation, show

_KEPT_BYTES = 128 << 10
# Once a case's commands have written this much, less is kept of each. All of it is still searched for secrets.
_CASE_BYTES, _KEPT_BYTES_AFTER = 4 << 20, 4 << 10
# A wrapper may exit before a child of its own has passed the answer on.
_LATE_OUTPUT_SECONDS = 1.0
# An adapter that takes a lock before it reads stdin never reaches the barrier, and races from further back.
_BARRIER_SECONDS = 3.0
# The user's own commands may run several of the adapter's.
_HOOK_DEADLINES = 3
_NOT_A_PIPE = "A command had a file or /dev/null as its stdin. The script gives it a pipe."


class Running(Protocol):
    """A command on its way: a process, or a request to a server."""

    exchange: Exchange

    @property
    def running(self) -> bool: ...

    def kill(self, cause: KillCause, why: str) -> None: ...


class CommandRunner:
    def __init__(self, adapter: Adapter, dirs: CaseDirs) -> None:
        self.adapter = adapter
        self.reactor = Reactor()
        self.transcript = Transcript()
        self.busy = Busy(self.reactor, self.transcript, (adapter.argv[:1], adapter.cwd))
        self.secrets = SecretFinder()
        self._dirs = dirs
        self._kept_bytes = 0

    def start(self, environment: PrincipalEnv, command: Command[Any], *, on_terminal: bool = False) -> Process:
        """Starts the adapter, and leaves its stdin to the caller."""
        if command.verb != "describe":
            self._dirs.share()
        offered = command.document.get("join_secret")
        if isinstance(offered, str) and team_ref_of(offered):
            self.secrets.learn(offered)
        stdout_limit = _KEPT_BYTES if command.verb == "message watch" else MAX_OUTPUT_BYTES
        exchange = self._record(environment, command.words, stdout_limit)
        exchange.env, exchange.on_terminal = command.env, on_terminal
        if command.stdin_path:
            self.transcript.own_acts.add("limit", _NOT_A_PIPE)
        launch = Launch(
            filled(self.adapter.argv, environment.filling),
            filled(command.words, environment.filling if command.words == self.adapter.init else {}),
            environment.changed(command.env),
            self.adapter.cwd,
            on_terminal,
            command.stdin_path,
        )
        try:
            return self.reactor.start(self.adapter.start, launch, exchange)
        except (OSError, ValueError) as error:
            expected, hint = "a running process", _why_it_may_not_start(self.adapter)
            raise Violation("4.6.a", f"`{command.verb}`", expected=expected, actual=str(error), hint=hint) from None

    def run(self, environment: PrincipalEnv, command: Command[Any]) -> Exchange:
        """Runs a command to its end, without judging what it wrote."""
        return self.finish(self.begin(environment, command), command)

    def begin(self, environment: PrincipalEnv, command: Command[Any]) -> Running:
        """Starts a command and gives it its input. `finish` waits for its end."""
        process = self.start(environment, command)
        process.write(command.stdin)
        if not command.holds_stdin:
            process.close_stdin()
        return process

    def race(self, entrants: Sequence[tuple[PrincipalEnv, Command[R_co]]]) -> Sequence[Running]:
        """Starts all, lets each read its input but for the last byte, then releases them together."""
        processes = self._start_together(entrants)
        for process in processes:
            process.exchange.racers = [each.exchange for each in processes]
        return processes

    def interrupt(self, environment: PrincipalEnv, command: Command[Any], after: float | None) -> float:
        """Kills a command this long after its input has ended; None lets it finish. Returns how long it ran."""
        (process,) = self._start_together([(environment, command)])
        released = time.monotonic()
        if after is None:
            self.judge(self.finish(process, command), command)
        elif not self.reactor.wait(lambda: not process.running, after):
            self.reactor.kill(process, "interruption", "the case kills the command part-way")
        return time.monotonic() - released

    def finish(self, process: Running, command: Command[Any]) -> Exchange:
        assert isinstance(process, Process)
        exchange = self.transcript.in_focus = process.exchange
        verb, timeout = f"`{command.verb}`", self.adapter.timeout
        exchange.acts.add("exit", seconds=timeout)
        in_time = self.reactor.wait(lambda: not process.running or exchange.stdout.overflowed, timeout)
        if not in_time:
            self.reactor.kill(process, "deadline", f"no exit within the deadline of {timeout:g} s")
            rule, hint = "4.1.h", "It wrote to stdout and did not exit." if exchange.stdout.size else ""
            if command.holds_stdin:
                rule, hint = "4.1.e", "stdin was held open. Does this command wait for its end?"
            raise Violation(rule, verb, expected=f"an answer within {timeout:g} s", actual=exchange.ended_by, hint=hint)
        if process.stdout_open and not exchange.stdout.size:
            self.reactor.wait(lambda: not process.stdout_open or exchange.stdout.overflowed, _LATE_OUTPUT_SECONDS)
        if exchange.stdout.overflowed:
            self.reactor.kill(process, "bad_output", "it wrote over 4 MiB to stdout")
            actual = exchange.ended_by or "over 4 MiB"
            raise Violation("4.1.f", f"stdout of {verb}", expected="one JSON document", actual=actual)
        self._kept_bytes += exchange.stdout.size + min(exchange.stderr.size, _KEPT_BYTES)
        return exchange

    def judge(self, exchange: Exchange, command: Command[R_co]) -> Success[R_co] | Refusal:
        assert exchange.status is not None
        if command.verb == "team create":
            # Before judging, so that the transcript of a malformed answer is masked too.
            self.secrets.learn_from(exchange.stdout.data)
        self._learn_from_files(command)
        judge_end(f"`{command.verb}`", exchange)
        answer = judge_answer(command, exchange.stdout.data, exchange.stderr.data, exchange.status)
        exchange.has_envelope = True
        if isinstance(answer, Success) and isinstance(answer.result, TeamCreated) and answer.result.join_secret:
            self.secrets.learn(answer.result.join_secret)
        self._thin(exchange)
        return answer

    def run_hook(
        self, option: str, argv: tuple[str, ...], environment: PrincipalEnv, document: dict[str, object]
    ) -> bytes:
        """Runs one of the user's own commands in a principal's environment, and returns its stdout."""
        self._dirs.share()
        exchange = self._record(environment, (option,), _KEPT_BYTES)
        exchange.is_adapter = False
        launch = Launch(
            filled(argv, environment.filling), (), environment.changed({HOOK_MARK: option}), self.adapter.cwd
        )
        try:
            process = self.reactor.start(RealChild, launch, exchange)
        except OSError as error:
            raise NotSetUp(f"{option} cannot start as {show(argv)}: {error}") from None
        process.write(encode(document) + b"\n")
        process.close_stdin()
        deadline = _HOOK_DEADLINES * self.adapter.timeout
        exchange.acts.add("exit", seconds=deadline)
        if not self.reactor.wait(lambda: not process.running, deadline):
            self.reactor.kill(process, "deadline", f"no exit within {deadline:g} s")
        self.secrets.learn_from(exchange.stdout.data)
        if exchange.status != 0:
            end = exchange.ended_by or ending(exchange.status or 0)
            # A hook that runs the adapter may well pass its status on.
            obstacle = StartAgain if exchange.status == EXIT_STATUS["unavailable"] else NotSetUp
            raise obstacle(
                f"{option} failed with {end}", f"for {environment.name}; its stderr: {show(exchange.stderr.data)}"
            )
        return exchange.stdout.data

    def _start_together(self, entrants: Sequence[tuple[PrincipalEnv, Command[Any]]]) -> list[Process]:
        running = {self.start(environment, command): command.stdin for environment, command in entrants}
        for process, stdin in running.items():
            process.write(stdin[:-1])
        self.reactor.wait(lambda: all(each.has_read_its_input() for each in running), _BARRIER_SECONDS, poll=True)
        for process, stdin in running.items():
            process.write(stdin[-1:])
            process.close_stdin()
        return list(running)

    def _thin(self, exchange: Exchange) -> None:
        if self._kept_bytes > _CASE_BYTES and exchange.stdout.size > _KEPT_BYTES:
            whole, exchange.stdout = exchange.stdout, Capture(_KEPT_BYTES_AFTER, self.secrets.find)
            exchange.stdout.add(whole.data)

    def _learn_from_files(self, command: Command[Any]) -> None:
        for flag, path in itertools.pairwise(command.flags):
            if flag in FILE_FLAGS and team_ref_of(secret := first_line(Path(self.adapter.cwd, path))):
                self.secrets.learn(secret)

    def _record(self, environment: PrincipalEnv, words: tuple[str, ...], stdout_limit: int) -> Exchange:
        kept = _KEPT_BYTES if self._kept_bytes <= _CASE_BYTES else _KEPT_BYTES_AFTER
        # A secret that a command makes is known only afterwards, so its log is kept to be searched then.
        makes_secret = verb_in(words) == "team create" or any(flag in words for flag in FILE_FLAGS)
        stderr_limit = MAX_OUTPUT_BYTES if makes_secret else kept
        stdout, stderr = Capture(stdout_limit, self.secrets.find), Capture(stderr_limit, self.secrets.find)
        exchange = Exchange(environment.name, words, {}, stdout, stderr)
        exchange.account = environment.account
        self.transcript.add(exchange)
        return exchange


def judge_end(subject: str, exchange: Exchange) -> None:
    """Judges how a process ended, and makes plain that a crash was not the suite's doing."""
    assert exchange.status is not None
    try:
        judge_exit(subject, exchange.status)
    except Violation as violation:
        if exchange.status < 0 and not exchange.ended_by:
            violation.actual += ", which the suite did not send"
        raise


def _why_it_may_not_start(adapter: Adapter) -> str:
    program = os.path.join(adapter.cwd, adapter.argv[0])
    if os.path.isdir(program):
        return f"{adapter.argv[0]} is a directory. Name the program in it, after its interpreter if it needs one."
    if os.path.isfile(program):
        if "/" not in adapter.argv[0]:
            return f"A name without a slash is looked up on PATH. Did you mean ./{adapter.argv[0]}?"
        if not os.access(program, os.X_OK):
            return "The file is not executable. Run chmod +x on it, or put its interpreter in front."
        return "The file exists. Does its first line name an interpreter that exists too?"
    return ""
