"""The record of what crossed the wire in one case, in bounded memory."""

import contextlib
import itertools
import os
import stat
import time
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from msgspec import Struct, field

from conformance.protocol.constants import FILE_FLAGS

_TAIL_BYTES = 16 << 10
_FILE_BYTES = 16 << 10
# On a server.
_GIVE_A_SECRET = ("team create", "team rotate-secret", "team open-move")
_ORDER = itertools.count()

ActKind = Literal[
    "start", "write", "close", "terminate", "kill", "await", "exit", "pause", "rebind", "restore", "limit"
]
KillCause = Literal["deadline", "bad_output", "interruption", "done"]


class Act(NamedTuple):
    """One thing that the suite did or waited for, as `--bap-repro` needs it."""

    order: int
    kind: ActKind
    texts: tuple[str, ...]
    """An awaited event's name and ids, or an edited file, its team before and after, and the places of that.

    For a `limit`, why a replay cannot do what the suite did here.
    """
    amount: int
    """Bytes written, or events awaited."""
    seconds: float


class Acts(list[Act]):
    def add(self, kind: ActKind, *texts: str, amount: int = 1, seconds: float = 0) -> None:
        self.append(Act(next(_ORDER), kind, texts, amount, seconds))


class NamedFile(NamedTuple):
    """The file of a secret or a ticket that a command's flag names, at one moment."""

    data: bytes
    mode: int


class Capture:
    """One stream: its start and its end, and the first stretch between them that `is_suspect` picks out."""

    def __init__(self, limit: int, is_suspect: Callable[[bytes], object]) -> None:
        self.size = 0
        self.suspect = b""
        self._limit = limit
        self._is_suspect = is_suspect
        self._head = bytearray()
        self._tail = b""

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        room = self._limit - len(self._head)
        self._head += chunk[:room]
        if len(chunk) > room:
            rest = self._tail + chunk[room:]
            stretch = rest if self._tail else bytes(self._head[-_TAIL_BYTES:]) + rest
            if not self.suspect and self._is_suspect(stretch):
                self.suspect = stretch
            self._tail = rest[-_TAIL_BYTES:]

    @property
    def overflowed(self) -> bool:
        return self.size > self._limit

    @property
    def data(self) -> bytes:
        dropped = self.size - len(self._head) - len(self._tail)
        return bytes(self._head) + (b"\n[... %d bytes cut ...]\n" % dropped if dropped else b"") + self._tail


def verb_in(words: tuple[str, ...]) -> str:
    start = 2 if words[:1] == ("--profile",) else 0
    return " ".join(word for word in words[start : start + 2] if not word.startswith("-"))


class Http(Struct):
    """What a request to a server and its response have, beside their bodies."""

    method: str
    url: str
    request_headers: Mapping[str, str]
    is_chunked: bool = False
    sent: float | None = None
    """When its last byte went out."""
    status: int | None = None
    headers: list[tuple[str, str]] = field(default_factory=list)


class Exchange(Struct, eq=False):
    """One process, from its start to its end. Or one request: then stdin and stdout are the two bodies."""

    principal: str
    words: tuple[str, ...]
    env: Mapping[str, str | None]
    """How the environment differed from the principal's usual one."""
    stdout: Capture
    stderr: Capture
    stdin: bytes = b""
    status: int | None = None
    """None while it runs. A request ends with 0 if it got status 200, and otherwise with 1."""
    ended_by: str = ""
    """Why the suite signalled the process, if it did."""
    killed_for: KillCause | None = None
    is_adapter: bool = True
    """False for one of the user's own commands, such as `--adapter-setup`."""
    has_envelope: bool = False
    """Its stdout was judged, and is a response envelope."""
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    on_terminal: bool = False
    faults: list[str] = field(default_factory=list)
    """What the relay did to its connections."""
    racers: list["Exchange"] = field(default_factory=list)
    """All those that started together, if it was one of them."""
    acts: Acts = field(default_factory=Acts)
    files_before: Mapping[str, NamedFile] = field(default_factory=dict)
    files_after: Mapping[str, NamedFile] = field(default_factory=dict)
    http: Http | None = None
    account: str = ""
    """What `{account}` stood for."""

    @property
    def verb(self) -> str:
        return verb_in(self.words)

    @property
    def is_internal(self) -> bool:
        """It ended as the error `internal` does."""
        return self.http.status == 500 if self.http else self.status == 1

    def streams_without_secrets(self) -> dict[str, Capture]:
        """The streams that must hold no join secret, by name."""
        if self.http:  # Its errors were searched as they came.
            return {"the result": self.stdout} if self.status == 0 and self.verb not in _GIVE_A_SECRET else {}
        return {"stderr": self.stderr} | ({} if self.verb == "team create" else {"stdout": self.stdout})

    def read_named_files(self) -> dict[str, NamedFile]:
        files = {}
        for flag, path in itertools.pairwise(self.words):
            if flag in FILE_FLAGS and os.path.isabs(path) and os.path.isfile(path):
                with contextlib.suppress(OSError), open(path, "rb") as file:
                    files[path] = NamedFile(file.read(_FILE_BYTES), stat.S_IMODE(os.fstat(file.fileno()).st_mode))
        return files


class Transcript:
    def __init__(self) -> None:
        self.exchanges: list[Exchange] = []
        self.own_acts = Acts()
        """What the suite did to no one process."""
        self.in_focus: Exchange | None = None
        """The exchange that the case looked at last, and so the one to mark if a check fails now."""

    def add(self, exchange: Exchange) -> None:
        exchange.acts.add("start")
        self.exchanges.append(exchange)
        self.in_focus = exchange
