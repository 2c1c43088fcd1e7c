"""The typed results that only a server gives, or that it gives otherwise than an adapter."""

from typing import Annotated, Final, Literal

from msgspec import UNSET, Meta, UnsetType

from conformance.protocol import admin_shapes, shapes
from conformance.protocol.shapes import Name, Positive, Shape, Text
from conformance.protocol.timestamps import Instant

CREDENTIAL_CHARACTER: Final = "[A-Za-z0-9._~+/=-]"
Credential = Annotated[str, Meta(min_length=16, max_length=512, pattern=f"^{CREDENTIAL_CHARACTER}+$")]
Cursor = Annotated[str, Meta(max_length=256)]


class ServerIdentity(Shape, frozen=True):
    name: Text
    version: Text


class Info(Shape, frozen=True):
    contract_version: Literal["1"]
    server: ServerIdentity
    capabilities: list[str] = []  # noqa: RUF012 (msgspec copies an empty default)


class CredentialRevoked(Shape, frozen=True):
    revoked: bool


class Batch(shapes.Received, frozen=True):
    cursor: Cursor


class Created(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    principal_ref: Text
    join_secret: Text
    credential: Credential | UnsetType = UNSET


class Joined(shapes.TeamJoined, frozen=True):
    credential: Credential | UnsetType = UNSET


class TakenIn(admin_shapes.TakenIn, frozen=True):
    credential: Credential | UnsetType = UNSET


class Rotated(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    secret_version: Positive
    rotated_at: Instant
    join_secret: Text


class Ticket(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    ticket: Text
    ends_at: Instant
    replaced: bool
