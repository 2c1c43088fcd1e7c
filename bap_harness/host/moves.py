"""The traces that the host leaves when it moves a conversation to a background process, where it gets a new id."""

import os
from contextlib import suppress

from bap_harness import files
from bap_harness.host.tail import Tail

_END_BYTES = 64 << 10


def moved_from(job_dir: str) -> str:
    """The conversation's earlier id, after `/background`."""
    job = files.foreign_object_or_empty(f"{job_dir}/state.json", files.MIB) if job_dir else {}
    return files.text_at(job, "movedFromSessionId")


def continues_in(transcript_path: str, native_id: str) -> bool:
    """Whether that transcript ends by naming this id, as after the left arrow."""
    with suppress(OSError):
        tail = Tail(lambda: None, transcript_path, max(0, os.path.getsize(transcript_path) - _END_BYTES))
        for line in tail.new_lines(transcript_path):
            match files.parse_object(line) if b"continued-in" in line else None:
                case {"type": "continued-in", "continuedInSessionId": named} if named == native_id:
                    return True
    return False
