"""A request to a server, spelt out. It is a command, so a principal runs it like any other."""

from collections.abc import Mapping
from typing import Self, TypeVar, cast

from msgspec import field
from msgspec.structs import replace

from conformance.protocol import shapes
from conformance.protocol.commands import Command
from conformance.protocol.verbs import R_co

EVERY_REQUEST = {"User-Agent": "bap-conformance", "Accept-Encoding": "identity"}

S = TypeVar("S", bound=shapes.Shape)


class Post(Command[R_co], frozen=True):
    """Its document is the whole body: nothing is added to it."""

    path: str = ""
    """Below the base URL."""
    method: str = "POST"
    headers: Mapping[str, str | None] = field(default_factory=dict)
    """Changes to the usual ones; None removes a header."""
    is_chunked: bool = False
    held_bytes: int = 0
    """So many at the body's end come only after a pause."""

    @property
    def is_as_the_principal(self) -> bool:
        return all(name.lower() != "authorization" for name in self.headers)

    def answering(self, result: type[S], rule: str) -> "Post[S]":
        """`rule` is the one that gives the result's shape."""
        return replace(cast(Post[S], self), result=result, rule=rule)

    def at(self, path: str) -> Self:
        """Below the base URL if it starts with a slash, and otherwise below `/v1/`."""
        return replace(self, path=path if path.startswith("/") else f"/v1/{path}")

    def with_method(self, method: str) -> Self:
        return replace(self, method=method)

    def with_header(self, name: str, value: str | None) -> Self:
        return replace(self, headers={**self.headers, name: value})

    def with_credential(self, credential: str | None) -> Self:
        return self.with_header("Authorization", None if credential is None else f"Bearer {credential}")

    def pausing_after(self, count: int) -> Self:
        """After so many bytes of the body, as a network may."""
        return replace(self, held_bytes=len(self.stdin) - count)

    def in_chunks(self) -> Self:
        return replace(self, is_chunked=True)


def post(path: str, /, **members: object) -> Post[shapes.AnyResult]:
    verb = path.replace("/", " ").strip()
    return Post(verb, shapes.AnyResult, document=members, takes_input=True).at(path)
