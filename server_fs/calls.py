"""What the server's functions pass to each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from adapter_fs import invocation
from server_fs import waiting

if TYPE_CHECKING:
    from adapter_fs.aliases import Json


@dataclass(frozen=True)
class Service:
    """What all the requests to one server share."""

    root: str
    prefix: str
    create_token: str | None
    log_level: str
    waiters: waiting.Waiters = field(default_factory=waiting.Waiters)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """Without its query."""
    headers: dict[str, str]
    """By lower-case name. The values of a repeated header are joined with commas."""
    body: bytes
    """Of one that is too long, only enough to show that."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    """All but `Content-Length` and `Connection`."""
    body: bytes


class Call(invocation.Call):
    """One request, which `adapter_fs`'s functions take for one command."""

    def __init__(self, service: Service, request: Request) -> None:
        super().__init__(env={})
        self.flags = {"root": service.root}
        self.log.level = service.log_level
        self.service = service
        self.request = request
        self.document: Json = {}
