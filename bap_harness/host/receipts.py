"""What the host's transcript proves that the model was given.

The host records a text when it puts it into the conversation, which is before it asks the model. So the proof is an
answer of the model's that descends from that record. A record of the host's queue proves nothing, and neither does one
that a compaction replaced with a summary before it was answered.
"""

from bap_harness import files
from bap_harness.errors import Json
from bap_harness.files import text_at
from bap_harness.frame import marks
from bap_harness.host.tail import Tail

_ASKS = "Review it below"


class Receipts:
    def __init__(self, earlier_path: str = "") -> None:
        """The transcript at `earlier_path` is read first."""
        self.given: set[str] = set()
        """The marks of the texts that the model was given."""
        self.asked: set[str] = set()
        """The tags of the posts that the host put before the user for approval. It records no denial."""
        self._above: dict[str, set[str]] = {}
        """For each record since the last answer, the marks in it and in the records that it descends from."""
        self._within: dict[str, set[str]] = {}
        """For each of them, the marks in that record alone."""
        self._tail = Tail(self._forget, earlier_path)

    @property
    def has_transcript(self) -> bool:
        return self._tail.exists

    @property
    def unanswered(self) -> set[str]:
        """The marks that are in the conversation, and go to the model with the next request."""
        return set().union(*self._above.values())

    def refresh(self, path: str) -> None:
        for each in dict.fromkeys([self._tail.path, path]):  # After /clear, the old transcript's end still counts.
            for line in self._tail.new_lines(each):
                if self._above or marks.may_be_in(line):
                    self._take(files.parse_object(line) or {})

    def _take(self, record: Json) -> None:
        if record.get("isSidechain") is True or not (uuid := text_at(record, "uuid")):
            return
        if record.get("type") == "system" and _ASKS in (content := text_at(record, "content")).rpartition("»")[2]:
            self.asked |= marks.tags_in(content)
        if record.get("subtype") == "compact_boundary":
            self._within = {kept: self._within[kept] for kept in _kept_by(record) if kept in self._within}
            self._above.clear()
            inherited = set[str]().union(*self._within.values())
        else:
            inherited = self._above.get(text_at(record, "parentUuid"), set())
        own = set[str]().union(*map(marks.found_in, _texts_for_model(record)))
        if record.get("type") == "assistant" and text_at(record, "message", "model") != "<synthetic>":
            self.given |= inherited
            self._forget()
        elif inherited or own:
            self._above[uuid], self._within[uuid] = inherited | own, own

    def _forget(self) -> None:
        self._above.clear()
        self._within.clear()


def _kept_by(compaction: Json) -> list[str]:
    match compaction:
        case {"compactMetadata": {"preservedMessages": dict(preserved)}}:
            return files.list_at(preserved, "uuids", str)
    return []


def _texts_for_model(record: Json) -> list[str]:
    """Not a tool's result, which may quote a frame from anywhere, and not a hook's raw output, which may be cut.

    The host records what any hook prints, but after most events it does not pass that on.
    """
    match record:
        case (
            {"type": "user", "message": {"content": content}}
            | {"attachment": {"type": "queued_command", "prompt": content}}
            | {"attachment": {"type": "hook_success", "hookEvent": "UserPromptSubmit", "content": content}}
            | {"attachment": {"type": "hook_additional_context", "content": content}}
        ):
            parts = content if isinstance(content, list) else [content]
            return [part if isinstance(part, str) else text_at(part, "text") for part in parts]
    return []
