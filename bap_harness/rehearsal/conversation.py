"""What Claude Code does with a post or a prompt, as version 2.1.358 was seen to: its drops, and its transcript."""

import os
import threading
import time
import uuid
from collections.abc import Callable

from bap_harness import files
from bap_harness.errors import Json

BURST = 30
MOST_QUEUED = 50
MOST_HOOK_UNITS = 10_000
PREVIEW_CHARS = 2000
PREVIEW_COLUMNS = 120


class Conversation:
    def __init__(self, transcript_path: str, set_status: Callable[[str], object]) -> None:
        self.transcript_path = transcript_path
        self.given: list[str] = []
        """Every text that reached the model."""
        self.dropped: list[str] = []
        self.dialogs: list[str] = []
        """The posts that wait for the user's approval."""
        self.keeps_transcript = True
        self.blocks: Callable[[str], bool] = lambda _: False
        """Whether another hook blocks a prompt or a post."""
        self.posts_per_second = 0.5
        self._set_status = set_status
        self._lock = threading.RLock()
        self._inbound, self._busy = "accept", False
        self._held: list[str] = []
        self._queue: list[str] = []
        self._tokens, self._counted_at = float(BURST), time.monotonic()
        self._last_uuid: str | None = None

    def set_inbound(self, setting: str) -> None:
        """`crossSessionInbound`. Holding and refusing leave no record. `ask` stands for skipped permissions."""
        with self._lock:
            self._inbound, held, self._held = setting, self._held, []
            for text in held:
                self.post(text)

    def post(self, text: str) -> None:
        with self._lock:
            if self._inbound == "hold":
                self._held.append(text)
            elif self._inbound == "ask":
                self._ask(text)
            elif self._inbound == "refuse" or not self._take_token() or len(self._queue) >= MOST_QUEUED:
                self.dropped.append(text)
            else:
                self._enqueue(text)

    def answer_dialog(self, *, deliver: bool) -> None:
        """The user's decision on the oldest post in `dialogs`. A denial leaves no record."""
        with self._lock:
            text = self.dialogs.pop(0)
            if deliver:
                self._enqueue(text)
            self._set_status("waiting" if self.dialogs else "idle")

    def prompt(self, hook_output: str, for_user: str = "") -> bool:
        """A whole turn of the user's. False if it was blocked."""
        with self._lock:
            if self._is_blocked(hook_output):
                return False
            too_long = len(hook_output.encode("utf-16-le")) // 2 > MOST_HOOK_UNITS
            shown = hook_output[:PREVIEW_CHARS] if too_long else hook_output
            if for_user:
                self._attach_output({"type": "hook_system_message", "content": for_user})
            self._attach_output({"type": "hook_success", "content": shown, "stdout": hook_output})
            self._answer([shown])
            return True

    def begin_turn(self, status: str = "busy") -> None:
        """Posts are queued until `end_turn`. The status is `waiting` while a dialog is open."""
        with self._lock:
            self._busy = True
            self._set_status(status)

    def end_turn(self) -> None:
        with self._lock:
            self._give_queue(
                lambda text: {"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}}
            )
            self._busy = False
            self._set_status("idle")

    def _ask(self, text: str) -> None:
        first_line = text.split("\n")[text.startswith("<cross-session-message")]
        preview = first_line.replace('"', "")[:PREVIEW_COLUMNS]
        self._set_status("waiting")
        self._add({"type": "system", "content": f"Held peer message; preview: «{preview}». Review it below."})
        self.dialogs.append(text)

    def _enqueue(self, text: str) -> None:
        self._write({"type": "queue-operation", "operation": "enqueue", "content": text})
        self._queue.append(text)
        if not self._busy:
            self._give_queue(lambda text: {"type": "user", "message": {"content": text}})

    def _attach_output(self, attachment: Json) -> None:
        self._add({"type": "attachment", "attachment": {**attachment, "hookEvent": "UserPromptSubmit"}})

    def _take_token(self) -> bool:
        now = time.monotonic()
        self._tokens = min(BURST, self._tokens + (now - self._counted_at) * self.posts_per_second)
        self._counted_at, taken = now, self._tokens >= 1
        self._tokens -= taken
        return taken

    def _is_blocked(self, text: str) -> bool:
        if blocked := self.blocks(text):
            self._add(
                {
                    "type": "system",
                    "preventContinuation": True,
                    "content": f"Blocked by a hook. Original prompt: {text}",
                }
            )
            self.dropped.append(text)
        return blocked

    def _give_queue(self, record_of: Callable[[str], Json]) -> None:
        texts, self._queue = [text for text in self._queue if not self._is_blocked(text)], []
        for text in texts:
            self._add(record_of(text))
        if texts:
            self._answer(texts)

    def _answer(self, texts: list[str]) -> None:
        self.given += texts
        self._add({"type": "assistant", "message": {"model": "stand-in"}})

    def _add(self, record: Json) -> None:
        parent, self._last_uuid = self._last_uuid, str(uuid.uuid4())
        self._write({**record, "uuid": self._last_uuid, "parentUuid": parent})

    def _write(self, record: Json) -> None:
        if self.keeps_transcript:
            with os.fdopen(files.open_for_appending(self.transcript_path), "ab") as file:
                file.write(files.encode_line(record))
