"""The search for join secrets in a case's streams and in the files it leaves behind."""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from conformance.processes.transcript import Transcript
from conformance.protocol.join_secrets import SecretFinder
from conformance.protocol.violation import Violation

_CHUNK, _OVERLAP = 1 << 20, 4 << 10
# A sparse or preallocated database can be of any size, and what it holds is near its start.
_MOST_CHUNKS = 64
_COARSEST_MTIME_SECONDS = 2


def search_streams(transcript: Transcript, secrets: SecretFinder) -> None:
    for exchange in transcript.exchanges:
        verb = exchange.verb
        for name, capture in exchange.streams_without_secrets().items():
            if exchange.is_adapter and (capture.suspect or secrets.find(capture.data)):
                transcript.in_focus = exchange
                hint = "Does a debug log print the whole request or result?" if name == "stderr" else ""
                actual = "a join secret or its last part"
                raise Violation("4.5.14.a", f"{name} of `{verb}`", expected="no join secret", actual=actual, hint=hint)


def search_files(
    entries: Iterable[os.DirEntry[str]], secrets: SecretFinder, exempt: Collection[Path] = (), written_since: float = 0
) -> None:
    allowed = {str(path) for path in exempt}
    for entry in entries:
        if entry.path in allowed:
            continue
        if secrets.find(os.fsencode(entry.name)) or any(map(secrets.find, windows_of(entry, written_since))):
            actual, hint = "a join secret or its last part", "Store a digest of the secret, never the secret."
            raise Violation("4.5.14.b", f"the file {entry.path}", expected="no join secret", actual=actual, hint=hint)


def windows_of(entry: os.DirEntry[str], written_since: float = 0) -> Iterator[bytes]:
    """A regular file's content, in pieces that overlap by more than a secret is long."""
    with contextlib.suppress(OSError):
        if not entry.is_file(follow_symlinks=False):
            return
        if written_since and entry.stat().st_mtime < written_since - _COARSEST_MTIME_SECONDS:
            return
        with open(entry.path, "rb", buffering=0) as file:
            window = b""
            for _ in range(_MOST_CHUNKS):
                if not (chunk := file.read(_CHUNK)):
                    break
                window = window[-_OVERLAP:] + chunk
                yield window
