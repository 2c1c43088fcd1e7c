"""The requests and results of the verbs that administer a team or move it to another backend."""

from pathlib import Path
from typing import Final, Literal

from msgspec import UNSET, UnsetType

from conformance.protocol.commands import Command, R_co, unique
from conformance.protocol.shapes import Count, Name, Positive, Shape, Text
from conformance.protocol.timestamps import Instant

ADMIN_VERBS: Final = ("team rotate-secret", "team revoke-member", "team transfer")
"""Those of the capability `team.admin`."""
FILE_FLAGS: Final = ("--secret-file", "--ticket-file")
MAX_SECRET_VERSION: Final = 2**31 - 1
DESTINATION_CAPS: Final = {"adapter": 64, "url": 2048, "certificate": 128}
DESTINATION: Final = {"adapter": "rest", "url": "https://first.example/v1"}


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


def _file(flag: str, path: Path | None) -> tuple[str, ...]:
    return () if path is None else (flag, str(path))


def rotate(path: Path | None) -> Command[Rotation]:
    return Command("team rotate-secret", Rotation, _file("--secret-file", path), rule="4.4.10.n")


def revoke(principal_ref: str, /, **members: object) -> Command[Revocation]:
    document = {"principal_ref": principal_ref, **members}
    return Command("team revoke-member", Revocation, (), document, takes_input=True, rule="4.4.10.o")


def sweep(version: object, /, **members: object) -> Command[Sweep]:
    document = {"joined_secret_version_lte": version, **members}
    return Command("team revoke-member", Sweep, (), document, takes_input=True, rule="4.4.10.p")


def transfer(principal_ref: str) -> Command[Transfer]:
    return Command("team transfer", Transfer, (), {"principal_ref": principal_ref}, takes_input=True, rule="4.4.10.r")


def move(ticket_file: Path | None, /, **members: object) -> Command[Move]:
    flags = _file("--ticket-file", ticket_file)
    return Command("team move", Move, flags, {**DESTINATION, **members}, takes_input=True, rule="4.4.10.s")


def clear_move() -> Command[Move]:
    return Command("team move", Move, ("--clear",), rule="4.4.10.t")


def moved(ticket_file: Path | None = None) -> Command[Move]:
    return Command("team moved", Move, _file("--ticket-file", ticket_file), rule="4.4.10.t")


def take_in(secret: str, /, **members: object) -> Command[TakenIn]:
    document = {"join_secret": secret, "team_name": unique("team"), **members}
    return Command("team take-in", TakenIn, (), document, takes_input=True, rule="4.4.10.u")


def take_in_from(secret_file: Path, name: str) -> Command[TakenIn]:
    return Command("team take-in", TakenIn, ("--secret-file", str(secret_file), "--name", name), rule="4.4.10.u")


def open_move(ticket_file: Path | None, *flags: str) -> Command[MoveOpened]:
    return Command("team open-move", MoveOpened, (*_file("--ticket-file", ticket_file), *flags), rule="4.4.10.w")


def close_move() -> Command[MoveClosed]:
    return Command("team close-move", MoveClosed, rule="4.4.10.x")


_FLAG_OF = {"principal_ref": "--principal", "joined_secret_version_lte": "--max-version", "ban": "--ban"}


def as_flags(command: Command[R_co]) -> Command[R_co]:
    """The same request of `revoke-member`, `transfer` or `move`, with flags in place of its document."""
    flags = [*command.flags]
    for member, value in command.document.items():
        flag = _FLAG_OF.get(member, f"--{member}")
        flags += [flag] if value is True else [flag, str(value)]
    return Command(command.verb, command.result, tuple(flags), rule=command.rule)
