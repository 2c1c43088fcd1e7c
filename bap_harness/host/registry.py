"""The host's note on one of its sessions. Its neighbours hold keys, so the directory is never listed."""

import os
from typing import NamedTuple

from bap_harness.files import foreign_object_or_empty, text_at

MOST_BYTES = 256 << 10


class Entry(NamedTuple):
    """What the file does not say is empty."""

    name: str
    activity: str
    socket_path: str
    entrypoint: str
    version: str


def read(host_dir: str, pid: int) -> Entry:
    document = foreign_object_or_empty(f"{host_dir}/sessions/{pid}.json", MOST_BYTES)
    socket_path = text_at(document, "messagingSocketPath")
    return Entry(
        name=text_at(document, "name"),
        activity="busy" if document.get("status") == "busy" else "idle",
        socket_path=socket_path if os.path.isabs(socket_path) else "",
        entrypoint=text_at(document, "entrypoint"),
        version=text_at(document, "version"),
    )
