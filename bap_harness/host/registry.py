"""The host's note on one of its processes. Its neighbours hold keys, so the directory is never listed."""

import os
import re
from typing import NamedTuple

from bap_harness.files import foreign_object_or_empty, text_at

MOST_BYTES = 256 << 10


class Entry(NamedTuple):
    """What the file does not say is empty."""

    exists: bool = False
    native_id: str = ""
    chosen_name: str = ""
    derived_name: str = ""
    """The directory's name with a suffix, which is another in each process."""
    status: str = ""
    socket_path: str = ""
    entrypoint: str = ""
    version: str = ""
    job_id: str = ""
    """Set in a background process."""
    parked_job_id: str = ""
    """The background job to which this process has passed its conversation."""
    is_spare: bool = False
    """A hidden process that waits for a conversation."""

    @property
    def activity(self) -> str:
        return "busy" if self.status == "busy" else "idle"

    @property
    def takes_posts(self) -> bool:
        """Not in a turn, with a dialog open, or once the conversation has moved."""
        return self.status not in ("busy", "waiting") and not self.parked_job_id

    def name_chosen_for(self, native_id: str) -> str:
        """During `/resume` the file still describes the conversation that is left."""
        return self.chosen_name if self.native_id in ("", native_id) else ""


def if_chosen(name: str) -> str:
    """`/branch` names a conversation after its first prompt, and records that as the user's choice."""
    return "" if re.search(r"\(Branch( \d+)?\)$", name) else name


def read(host_dir: str, pid: int) -> Entry:
    document = foreign_object_or_empty(f"{host_dir}/sessions/{pid}.json", MOST_BYTES)
    name, socket_path, job_id = (text_at(document, key) for key in ("name", "messagingSocketPath", "jobId"))
    # The host names a job after its first prompt, which is not for the team to read.
    source = text_at(document, "nameSource") or ("prompt" if job_id else "user")
    match document:  # After `/resume` it keeps the name that the user gave to the conversation before.
        case {"nameSince": int(named), "sessionSince": int(switched)} if named < switched and source == "user":
            name = ""
    return Entry(
        exists=bool(document),
        native_id=text_at(document, "sessionId"),
        chosen_name=if_chosen(name) if source == "user" else "",
        derived_name=name if source == "derived" else "",
        status=text_at(document, "status"),
        socket_path=socket_path if os.path.isabs(socket_path) else "",
        entrypoint=text_at(document, "entrypoint"),
        version=text_at(document, "version"),
        job_id=job_id,
        parked_job_id=text_at(document, "parkedJobId"),
        is_spare=document.get("spare") is True,
    )
