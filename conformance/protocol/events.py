"""The judge of a watch's stdout: fed bytes, it keeps what they said and raises at the first broken rule."""

from collections import Counter

from conformance.protocol import shapes
from conformance.protocol.answers import Refusal, judge_error
from conformance.protocol.constants import MAX_OUTPUT_BYTES
from conformance.protocol.decoding import convert, parse_json
from conformance.protocol.violation import Violation, expect_that, show

# Far more than any case causes. Past it, a flood is a failure and not a way to use up the suite's memory.
_MOST_KEPT = 2000
_SUBJECT = "a line of the watch"

Reply = shapes.AckedEvent | shapes.Heartbeat


class EventLog:
    def __init__(self) -> None:
        self.ready: shapes.ReadyEvent | None = None
        self.fatal: Refusal | None = None
        self.messages: list[shapes.Message] = []
        """Each distinct envelope once. A repeat that differs from the first is kept too."""
        self.emissions: Counter[str] = Counter()
        """How often each message id came."""
        self.replies: list[Reply] = []
        self.last_warning: shapes.Error | None = None
        """The newest error with `retryable: true`."""
        self.has_unknown_event = False
        self.outages = 0
        """How many of those errors were `unavailable`."""
        self.longest_line = 0
        """In bytes, without the line feed."""
        self._seen: set[shapes.Message] = set()
        self._unended = b""

    def feed(self, data: bytes) -> None:
        *lines, self._unended = (self._unended + data).split(b"\n")
        for line in lines:
            self.longest_line = max(self.longest_line, len(line))
            self._take(line)
        if len(self._unended) > MAX_OUTPUT_BYTES:
            raise Violation("4.4.9.a", _SUBJECT, expected="a line feed", actual="over 4 MiB without one")

    def judge_end(self) -> None:
        """Call once no more output is due."""
        if self._unended:
            raise Violation("4.4.9.a", _SUBJECT, expected="a line feed at its end", actual=show(self._unended))

    def _take(self, line: bytes) -> None:
        expect_that("4.4.9.a", _SUBJECT, "a blank line", "one JSON object", bool(line.strip()))
        document = parse_json(line, _SUBJECT, rule="4.4.9.a", expected="one JSON object")
        kind = document.get("event") if isinstance(document, dict) else None
        if not isinstance(kind, str):
            enveloped = isinstance(document, dict) and "ok" in document
            hint = "A watch writes events, not envelopes." if enveloped else "Was this line meant for stderr?"
            rule = "4.4.9.b" if enveloped else "4.4.9.a"
            raise Violation(rule, _SUBJECT, expected="an object with a string `event`", actual=show(line), hint=hint)
        self.has_unknown_event |= kind not in shapes.EVENTS
        shape = shapes.EVENTS.get(kind, shapes.AnyResult)
        self._record(convert(document, shape, f"the `{kind}` event", rule="4.2.d"), line)

    def _record(self, event: shapes.Shape, line: bytes) -> None:
        if isinstance(event, shapes.ErrorEvent):
            judge_error("the watch", event.error)
            if not event.error.retryable:
                self.fatal = self.fatal or Refusal(event.error, line, b"")
                return
            self.last_warning = event.error
            self.outages += event.error.code == "unavailable"
        if isinstance(event, shapes.ReadyEvent):
            expect_that("4.4.9.b", "the watch, after `ready`", line, "no second `ready`", self.ready is None)
            self.ready = event
        first = "`ready`, or an `error` with `retryable: false`"
        expect_that("4.4.9.b", "the watch's first event", line, first, self.ready is not None)

        if isinstance(event, shapes.MessageEvent):
            self.emissions[event.message.message_id] += 1
            if event.message not in self._seen:
                self._seen.add(event.message)
                self.messages.append(event.message)
        elif isinstance(event, Reply):
            self.replies.append(event)
        if len(self.messages) + len(self.replies) > _MOST_KEPT:
            expected = "events for what was sent and asked"
            raise Violation("4.4.9.d", "the watch", expected=expected, actual=f"over {_MOST_KEPT} distinct events")
