"""The typed results of the verbs that administer a team or move it to another backend."""

from typing import Literal

from msgspec import UNSET, UnsetType

from conformance.protocol.shapes import Count, Name, Positive, Shape, Text
from conformance.protocol.timestamps import Instant


class Rotation(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    secret_version: Positive
    rotated_at: Instant
    secret_file: Text


class Revocation(Shape, frozen=True):
    team_ref: Text
    principal_ref: Text
    status: Literal["revoked", "banned"]
    changed: bool
    sessions_closed: Count


class Sweep(Shape, frozen=True):
    team_ref: Text
    max_version: Count
    revoked: Count
    sessions_closed: Count


class Transfer(Shape, frozen=True):
    team_ref: Text
    principal_ref: Text
    transferred: bool


class Move(Shape, frozen=True):
    """With `moved` false, it has no other member but `team_ref`."""

    team_ref: Text
    moved: bool
    adapter: Text | UnsetType = UNSET
    url: Text | UnsetType = UNSET
    certificate: str | UnsetType = UNSET
    recorded_at: Instant | UnsetType = UNSET
    ticket_file: Text | UnsetType = UNSET


class TakenIn(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    principal_ref: Text
    taken_in: bool
    owner: bool


class MoveOpened(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    ends_at: Instant
    replaced: bool
    ticket_file: Text


class MoveClosed(Shape, frozen=True):
    team_ref: Text
    team_name: Name
    closed: bool
