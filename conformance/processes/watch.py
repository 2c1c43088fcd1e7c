"""A running `message watch`."""

import contextlib
import io
import math
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from conformance.obstacles import NotSetUp
from conformance.processes.command_runner import CommandRunner, judge_end
from conformance.processes.process import Process
from conformance.processes.transcript import Exchange
from conformance.processes.unanswered import Unanswered
from conformance.protocol import shapes
from conformance.protocol.answers import Refusal, Success, counting_hint, ending
from conformance.protocol.commands import bare, encode
from conformance.protocol.constants import EXIT_AFTER_ERROR_SECONDS, EXIT_STATUS, RECOVERY_SECONDS, STOP_SECONDS
from conformance.protocol.events import EventLog, Reply
from conformance.protocol.violation import Violation, expect, show

ReplyT = TypeVar("ReplyT", shapes.AckedEvent, shapes.Heartbeat)

_LATE_REPLY_SECONDS = 1.0
_FLUSH_HINT = "Does the adapter flush stdout after each event? A pipe is buffered where a terminal is not."
_SLOW_READER = "The suite left a watch's output unread for a time. The script reads it at once."
_WRAPPER_HINT = "Handle SIGTERM before writing `ready`. If the adapter is a shell wrapper, let it `exec` the program."


class Watch:
    def __init__(
        self,
        runner: CommandRunner,
        start: Callable[[], Process],
        give_up: Callable[[Refusal], Exception],
        may_answer_with_envelope: bool = False,
    ) -> None:
        """`give_up` makes what is raised if the watch ends with `unavailable`, and to start it again is no help."""
        self.slowest_delivery = 0.0
        """The longest wait for a new message, in seconds."""
        self._may_answer_with_envelope = may_answer_with_envelope
        self._runner = runner
        self._start = start
        self._give_up = give_up
        self._restart()

    def _restart(self) -> None:
        self.log = EventLog()
        self._process = self._start()
        self._acts = self._process.exchange.acts
        self._broken: Violation | None = None
        self._reported = False
        self._troubled_at = -math.inf
        self._unanswered = Unanswered()
        self._process.on_stdout = self._feed

    @property
    def running(self) -> bool:
        return self._process.running

    @property
    def exchange(self) -> Exchange:
        return self._process.exchange

    def opens(self) -> bool:
        """Whether it says `ready`, and not first a fatal `error`."""
        self._runner.reactor.wait(lambda: self.log.ready or self._is_over(), self._runner.adapter.timeout)
        return bool(self.log.ready)

    def ready(self, rule: str = "4.4.9.b") -> shapes.ReadyEvent:
        since, seconds = self._await_past_a_busy_backend(lambda: self.log.ready), self._runner.adapter.timeout
        self._acts.add("await", "ready", seconds=seconds)
        self.awaits(rule, "`ready`", lambda: self.log.ready, seconds, since)
        assert self.log.ready is not None
        return self.log.ready

    def _await_past_a_busy_backend(self, came: Callable[[], object]) -> float:
        """Starts the watch again while it ends with `unavailable`. Gives the time at which the last wait began."""
        runner, pauses = self._runner, self._runner.busy.pauses()
        while True:
            since = time.monotonic()
            runner.reactor.wait(lambda: came() or self._is_over(), runner.adapter.timeout)
            if self._broken or not (fatal := self.log.fatal) or not fatal.is_unavailable:
                return since
            if (seconds := next(pauses, None)) is None:
                raise self._give_up(fatal)
            runner.busy.pause(seconds)
            self._run_again()

    def is_unavailable_again(self) -> bool:
        """Whether a new process, given the same input, ends with `unavailable` too."""
        self._run_again()
        self.opens()
        self._runner.reactor.wait(self._is_over, _LATE_REPLY_SECONDS)
        return bool(self.log.fatal and self.log.fatal.is_unavailable)

    def _run_again(self) -> None:
        given, was_closed = self.exchange.stdin, not self._process.takes_input
        self.kill()
        self._restart()
        if given:
            self.write(given, end=b"")
        if was_closed:
            self.close_stdin()

    def await_ready_or_end(self) -> None:
        """For a watch whose stdin has ended from the start, and which need not say `ready`."""
        self.awaits(
            "4.4.9.b", "`ready`, or an end", lambda: self.log.ready or self._is_over(), self._runner.adapter.timeout
        )

    def delivers(self, *message_ids: str, rule: str = "4.4.9.e", patience: float = 1) -> list[shapes.Message]:
        """Waits for these messages, in any order, and returns every version of them that came."""
        missing = set(message_ids)

        def all_came() -> bool:
            missing.difference_update(self.log.emissions)
            return not missing

        seconds = patience * self._runner.adapter.delivery_seconds
        self._acts.add("await", "message", *message_ids, seconds=seconds)
        started = time.monotonic()
        self._runner.reactor.wait(lambda: all_came() or self._is_over(), seconds)
        seconds = max(seconds, RECOVERY_SECONDS * self.is_recovering)
        self.awaits(rule, lambda: f"a `message` event for each of {show(missing)}", all_came, seconds, started)
        # Under the usual deadline a slower message fails the case.
        if rule == "4.4.9.e" and self._runner.adapter.poll_interval:
            self.slowest_delivery = max(self.slowest_delivery, time.monotonic() - started)
        return [message for message in self.log.messages if message.message_id in message_ids]

    @property
    def is_recovering(self) -> bool:
        """It has lately said that it lost its backend, and so has the time that 4.10.e gives it."""
        return time.monotonic() < self._troubled_at + RECOVERY_SECONDS

    def emitted(self) -> set[str]:
        return set(self.log.emissions)

    def write(self, command: dict[str, object] | bytes, end: bytes = b"\n") -> None:
        self._unanswered.given(data := (command if isinstance(command, bytes) else encode(command)) + end)
        self._process.write(data)

    def write_in_two(self, line: bytes, split: int) -> None:
        """The second piece follows once the watch has read the first."""
        self.write_and_wait(line[:split])
        self.write(line[split:])

    def write_and_wait(self, data: bytes) -> None:
        """Returns once the watch has read it."""
        self.write(data, end=b"")
        self._runner.reactor.wait(self._process.has_read_its_input, self._runner.adapter.timeout, poll=True)

    def replies_until_probe(self, rule: str, unknown_id: str) -> list[Reply]:
        """Acknowledges an id that is nobody's, and returns the other replies up to its own or to a fatal error."""
        since = len(self.log.replies)
        self.write({"type": "ack", "message_ids": [unknown_id]})

        def is_probe(reply: Reply) -> bool:
            return isinstance(reply, shapes.AckedEvent) and unknown_id in (*reply.unknown, *reply.message_ids)

        def came() -> bool:
            return bool(self.log.fatal) or any(map(is_probe, self.log.replies[since:]))

        self._acts.add("await", "acked", unknown_id, seconds=self._runner.adapter.timeout)
        self.awaits(rule, "a reply to the next command, or a fatal `error`", came, self._runner.adapter.timeout)
        return [reply for reply in self.log.replies[since:] if not is_probe(reply)]

    def reply(self, kind: type[ReplyT], since: int, rule: str = "4.4.9.h") -> ReplyT:
        """The first reply of this kind after the first `since` replies of any kind."""

        def found() -> list[ReplyT]:
            return [reply for reply in self.log.replies[since:] if isinstance(reply, kind)]

        name = "`acked`" if kind is shapes.AckedEvent else "`heartbeat_ok`"
        earlier = sum(isinstance(reply, kind) for reply in self.log.replies[:since])
        self._acts.add("await", name.strip("`"), amount=earlier + 1, seconds=self._runner.adapter.timeout)
        self.awaits(rule, name, found, self._runner.adapter.timeout)
        return found()[0]

    def ack(self, *message_ids: str, rule: str = "4.4.9.h") -> shapes.AckedEvent:
        since = len(self.log.replies)
        self.write({"type": "ack", "message_ids": list(message_ids)})
        return self.reply(shapes.AckedEvent, since, rule)

    def heartbeat(self, rule: str = "4.4.9.h", /, **members: object) -> shapes.Heartbeat:
        since = len(self.log.replies)
        self.write({"type": "heartbeat", **members})
        return self.reply(shapes.Heartbeat, since, rule)

    @contextlib.contextmanager
    def unread(self, *, full_pipe: bool = False) -> Iterator[Callable[[], int]]:
        """Leaves stdout unread, as a busy harness does. Gives a function that says how many bytes are waiting."""
        self._runner.transcript.own_acts.add("limit", _SLOW_READER)
        if full_pipe:
            self._process.fill_stdout()
        self._process.reads_stdout = False
        try:
            yield self._process.unread_stdout
        finally:
            self._process.reads_stdout = True

    def lingers(self, seconds: float) -> None:
        """Lets the watch run on for a time, in which it must not end."""
        self._acts.add("pause", seconds=seconds)
        self._runner.reactor.wait(self._is_over, seconds)
        self.awaits("4.4.9.d", "a watch that goes on", lambda: not self._is_over(), 0)

    def refusal(self, rule: str, *codes: str) -> Refusal:
        """Waits for the fatal error, and for the exit that must follow it."""
        wanted = " or ".join(f"`{code}`" for code in codes) or "any code"
        seconds = self._runner.adapter.timeout
        if self._may_answer_with_envelope and (enveloped := self._envelope(seconds)):
            if not isinstance(enveloped, Refusal) or enveloped.error.code not in codes:
                raise Violation(rule, "the watch", expected=wanted, actual=str(enveloped))
            return enveloped
        may_be_busy = codes and "unavailable" not in codes and not self.log.ready
        since = self._await_past_a_busy_backend(lambda: False) if may_be_busy else 0
        self._acts.add("await", "error", seconds=seconds)
        event = f"an `error` event with {wanted} and `retryable: false`"
        self.awaits(rule, event, lambda: self.log.fatal, seconds, since)
        refusal = self.log.fatal
        assert refusal is not None
        if refusal.is_throttle:
            raise NotSetUp("the watch was refused by a rate limit", str(refusal))
        if codes and refusal.error.code not in codes:
            if refusal.is_unavailable:
                raise self._give_up(refusal)
            raise Violation(rule, "the watch's error", expected=wanted, actual=str(refusal))
        status = self.await_exit("4.4.9.f", "its fatal error", EXIT_AFTER_ERROR_SECONDS)
        expect(
            "4.4.9.f", f"the watch's exit status for `{refusal.error.code}`", status, EXIT_STATUS[refusal.error.code]
        )
        return replace(refusal, stderr=self._process.exchange.stderr.data)

    def stops_at_eof(self, rule: str = "4.4.9.g") -> None:
        self._process.close_stdin()
        self.stops(rule, "the end of stdin")

    def close_stdin(self) -> None:
        self._process.close_stdin()

    def terminate(self) -> None:
        self._process.terminate("the case asks the watch to stop")

    def stops_at_sigterm(self) -> None:
        self.terminate()
        self.stops("4.4.9.g", "SIGTERM", _WRAPPER_HINT)

    def stops_at_close(self, /, **members: object) -> None:
        self.write({"type": "close", **members})
        self.stops("4.4.9.g", "the `close` command")

    def ends(self) -> None:
        """Waits for the exit, whatever it is, once stdin is closed."""
        self.await_exit("4.4.9.g", "the end of stdin", EXIT_AFTER_ERROR_SECONDS)

    def kill(self) -> None:
        self._runner.reactor.kill(self._process, "done", "the case kills the watch")

    def judge_unread(self) -> None:
        """Raises for a broken line that came after the case had last looked."""
        if not self._reported:
            self._raise_if_broken()

    def _envelope(self, seconds: float) -> Success[shapes.AnyResult] | Refusal | None:
        """The answer, if it is no event. If it is, the output so far is judged as events from here on."""
        stdout = self._process.exchange.stdout
        if (
            self._runner.reactor.wait(lambda: b'"event"' in stdout.data or not self.running, seconds)
            and b'"event"' not in stdout.data
        ):
            command = bare("message watch")
            return self._runner.judge(self._runner.finish(self._process, command), command)
        self._may_answer_with_envelope = False
        self._feed(stdout.data)
        return None

    def stops(self, rule: str, cause: str, hint: str = "", *, or_gives_up: bool = False, since: float = 0) -> None:
        """`or_gives_up` also allows a fatal `error`, with its status."""
        status, fatal = self.await_exit(rule, cause, STOP_SECONDS, since), self.log.fatal
        if or_gives_up and fatal and status in (0, EXIT_STATUS[fatal.error.code]):
            return
        if fatal and fatal.is_unavailable and status == EXIT_STATUS["unavailable"]:
            raise self._give_up(fatal)
        if status != 0 or fatal:
            actual = ending(status) + (f" after {fatal}" if fatal else "")
            raise Violation(rule, f"the watch, after {cause}", expected="exit status 0", actual=actual, hint=hint)

    def await_end(self, seconds: float) -> None:
        """Lets this long pass, unless the watch ends sooner."""
        self._acts.add("pause", seconds=seconds)
        self._runner.reactor.wait(lambda: not self.running, seconds)

    def await_exit(self, rule: str, cause: str, seconds: float, since: float = 0) -> int:
        exchange = self._runner.transcript.in_focus = self._process.exchange
        self._acts.add("exit", seconds=seconds)
        self._runner.reactor.wait(lambda: self._broken or not self.running, _left_of(seconds, since))
        self._raise_if_broken()
        if exchange.status is None:
            self._runner.reactor.kill(self._process, "deadline", f"no exit within {seconds:g} s of {cause}")
            expected = f"an exit within {seconds:g} s"
            raise Violation(rule, f"the watch, after {cause}", expected=expected, actual=exchange.ended_by)
        self.log.judge_end()
        return exchange.status

    def awaits(
        self, rule: str, wanted: str | Callable[[], str], came: Callable[[], object], seconds: float, since: float = 0
    ) -> None:
        """The seconds count from `since`, or else from now."""
        exchange = self._runner.transcript.in_focus = self._process.exchange
        self._await_with_repeats(came, _left_of(seconds, since))
        self._raise_if_broken()
        if came():
            return
        hint = ""
        if self.log.fatal:
            if self.log.fatal.is_throttle:
                raise NotSetUp("the watch was refused by a rate limit", str(self.log.fatal))
            if self.log.fatal.is_unavailable:
                raise self._give_up(self.log.fatal)
            actual = f"the fatal error {self.log.fatal}"
        elif exchange.status is not None:
            judge_end("the watch", exchange)
            self.log.judge_end()
            actual = f"an end with {ending(exchange.status)}"
        else:
            self._runner.reactor.kill(self._process, "deadline", f"the awaited event did not come within {seconds:g} s")
            self.log.judge_end()
            actual, hint = f"none within {seconds:g} s, so the suite sent SIGKILL", _FLUSH_HINT * (not self.log.replies)
            if self.log.last_warning:
                actual += f"; its last error was {show(self.log.last_warning)}"
                hint = counting_hint(self.log.last_warning)
        raise Violation(rule, "the watch", expected=wanted() if callable(wanted) else wanted, actual=actual, hint=hint)

    def _is_over(self) -> bool:
        return bool(self._broken or self.log.fatal or not self.running)

    def _await_with_repeats(self, came: Callable[[], object], seconds: float) -> None:
        """Gives a command again if the watch said `unavailable`, and no reply follows. The seconds then start anew."""
        wait, pauses = self._runner.reactor.wait, self._runner.busy.pauses()

        def is_settled() -> object:
            return came() or self._is_over()

        def can_repeat() -> bool:
            return self._unanswered.has_repeats and self._process.takes_input

        for pause in pauses:
            wait(lambda: is_settled() or can_repeat(), seconds)
            if not can_repeat() or wait(is_settled, max(pause, _LATE_REPLY_SECONDS)):
                return
            for line in self._unanswered.take_repeats():
                self.write(line)

    def _feed(self, chunk: bytes) -> None:
        # This runs inside whichever wait is serving the pipes, so the violation is kept for this watch's own next one.
        if self._broken is None and not self._may_answer_with_envelope:
            try:
                for line in io.BytesIO(chunk):
                    self._take(line)
            except Violation as violation:
                self._broken = violation
                self._process.kill("bad_output", "its output broke a rule")

    def _take(self, line: bytes) -> None:
        log, busy = self.log, self._runner.busy
        replies, warning, fatal = len(log.replies), log.last_warning, log.fatal
        log.feed(line)
        if len(log.replies) > replies and not self._unanswered.answered(log.replies[-1]):
            log.replies.pop()
        error = log.fatal.error if log.fatal and not fatal else log.last_warning
        if error is None or error is warning:
            return
        is_busy = error.code == "unavailable" and error.retryable and not busy.is_in_an_outage
        if self._unanswered.refused(may_succeed_later=is_busy) and is_busy:
            busy.doubt = "a watch said `unavailable` while it had a command to carry out"
        if error.code == "unavailable":
            self._troubled_at = time.monotonic()
            busy.count(self.exchange)

    def _raise_if_broken(self) -> None:
        if self._broken:
            self._runner.transcript.in_focus = self._process.exchange
            self._reported = True
            raise self._broken


def _left_of(seconds: float, since: float) -> float:
    return max(since + seconds - time.monotonic(), 0) if since else seconds
