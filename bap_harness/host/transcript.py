"""Reads two facts from the host's transcript: the model, and how much of its context is in use."""

from bap_harness import files
from bap_harness.errors import Json
from bap_harness.files import text_at
from bap_harness.host.tail import Tail

MOST_TOKENS = 2**53 - 1
_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Transcript:
    def __init__(self) -> None:
        self._tail = Tail(self._start_over)
        self._start_over()

    @property
    def model(self) -> str:
        """The announced name may carry a suffix that answers lack, so it stands until an answer contradicts it."""
        superseded = self._answer_is_newer and not self._announced.startswith(self._answered)
        return self._answered if superseded or not self._announced else self._announced

    @property
    def context_tokens(self) -> int | None:
        return self._tokens if self._tokens is not None and self._tokens <= MOST_TOKENS else None

    def refresh(self, path: str) -> None:
        """Reads what was appended. If that fails, the last values stand."""
        for line in self._tail.new_lines(path):
            self._take(files.parse_object(line) or {})

    def _start_over(self) -> None:
        self._announced, self._answered, self._answer_is_newer = "", "", False
        self._tokens: int | None = None

    def _take(self, record: Json) -> None:
        answered = text_at(record, "message", "model")
        if record.get("isSidechain") is True or answered == "<synthetic>":
            return
        match record:
            case {"type": "attachment", "attachment": {"type": "model", "identity": {"modelId": str(model)}}} if model:
                self._announced, self._answer_is_newer = model, False
            case {"type": "assistant", "message": dict(message)}:
                if answered:
                    self._answered, self._answer_is_newer = answered, True
                if isinstance(usage := message.get("usage"), dict):
                    counts = [usage.get(name) or 0 for name in _COUNTS]
                    if all(type(count) is int and count >= 0 for count in counts):
                        self._tokens = sum(counts)
