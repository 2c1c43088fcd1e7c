"""Requests for the verbs that administer a team or move it to another backend."""

from pathlib import Path
from typing import Final

from msgspec.structs import replace

from conformance.protocol import verbs
from conformance.protocol.admin_shapes import (
    Move,
    MoveClosed,
    MoveOpened,
    Revocation,
    Rotation,
    Sweep,
    TakenIn,
    Transfer,
)
from conformance.protocol.commands import Command, request, unique
from conformance.protocol.verbs import R_co

DESTINATION: Final = {"adapter": "rest", "url": "https://first.example/v1"}


def _file(flag: str, path: Path | None) -> tuple[str, ...]:
    return () if path is None else (flag, str(path))


def rotate(path: Path | None) -> Command[Rotation]:
    return request(verbs.ROTATE, *_file("--secret-file", path))


def revoke(principal_ref: str, /, **members: object) -> Command[Revocation]:
    return request(verbs.REVOKE, document={"principal_ref": principal_ref, **members})


def sweep(version: object, /, **members: object) -> Command[Sweep]:
    return request(verbs.SWEEP, document={"joined_secret_version_lte": version, **members})


def transfer(principal_ref: str) -> Command[Transfer]:
    return request(verbs.TRANSFER, document={"principal_ref": principal_ref})


def move(ticket_file: Path | None, /, **members: object) -> Command[Move]:
    return request(verbs.MOVE, *_file("--ticket-file", ticket_file), document={**DESTINATION, **members})


def clear_move() -> Command[Move]:
    """It answers as `team moved` then would."""
    return replace(request(verbs.MOVE, "--clear"), rule=verbs.MOVED.rule)


def moved(ticket_file: Path | None = None) -> Command[Move]:
    return request(verbs.MOVED, *_file("--ticket-file", ticket_file))


def take_in(secret: str, /, **members: object) -> Command[TakenIn]:
    return request(verbs.TAKE_IN, document={"join_secret": secret, "team_name": unique("team"), **members})


def take_in_from(secret_file: Path, name: str) -> Command[TakenIn]:
    return request(verbs.TAKE_IN, "--secret-file", str(secret_file), "--name", name)


def open_move(ticket_file: Path | None, *flags: str) -> Command[MoveOpened]:
    return request(verbs.OPEN_MOVE, *_file("--ticket-file", ticket_file), *flags)


def close_move() -> Command[MoveClosed]:
    return request(verbs.CLOSE_MOVE)


_FLAG_OF = {"principal_ref": "--principal", "joined_secret_version_lte": "--max-version", "ban": "--ban"}


def as_flags(command: Command[R_co]) -> Command[R_co]:
    """The same request of `revoke-member`, `transfer` or `move`, with flags in place of its document."""
    flags = [*command.flags]
    for member, value in command.document.items():
        flag = _FLAG_OF.get(member, f"--{member}")
        flags += [flag] if value is True else [flag, str(value)]
    return Command(command.verb, command.result, tuple(flags), rule=command.rule)
