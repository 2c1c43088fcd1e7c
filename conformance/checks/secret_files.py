"""The files that carry a secret or a ticket into a command, or out of it."""

import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conformance.processes.directories import first_line
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command, unique
from conformance.protocol.join_secrets import made_up, team_ref_of
from conformance.protocol.violation import Violation, expect
from conformance.world.base import BaseWorld
from conformance.world.principal import Principal

Request = Callable[[Path], Command[Any]]
_FILLER = "#" * 500
_STALE_MARK, _STALE_MODE = " (old)", 0o644
_STALE_HINT = (
    "The mode that is given to `open` counts only for a new file. Set the mode as well, or write a new file and rename "
    "it, or refuse a path that exists."
)


def new_path(world: BaseWorld, suffix: str = "") -> Path:
    """Where no file is yet, and a secret may be. Its name is none that a shell or a URL would leave alone."""
    world.secret_files.append(world.dirs.root / f"secret #{len(world.secret_files) + 1} ?%41{suffix}")
    return world.secret_files[-1]


def planted(world: BaseWorld, text: str, mode: int = 0o600, suffix: str = "") -> Path:
    path = new_path(world, suffix)
    path.write_bytes(f"{text}\n".encode())
    path.chmod(mode)
    return path


def stale_file(world: BaseWorld) -> Path:
    """A file for a command to overwrite: longer than a secret, and open to others."""
    return planted(world, _FILLER, _STALE_MODE, _STALE_MARK)


def planted_ticket(owner: Principal) -> tuple[Path, str]:
    """A ticket for `team move`. It stands for one from another backend, and this one has to keep it."""
    ticket = made_up(owner.team.ref)
    owner.world.stored_tickets.append(ticket)
    return planted(owner.world, ticket), ticket


def secret_in(path: Path, team_ref: str, rule: str = "4.4.10.l") -> str:
    """The driver has learned it already, and searches every stream for it."""
    is_regular = path.is_file() and not path.is_symlink()
    expect(rule, "whether a regular file stands at the path", is_regular, True)
    secret = first_line(path)
    expect(rule, "the team in the file's secret", team_ref_of(secret), team_ref)
    if (mode := stat.S_IMODE(path.stat().st_mode)) != 0o600:
        subject, hint = "the file's mode", ""
        if path.name.endswith(_STALE_MARK):
            subject, hint = f"the mode of a file that was there before, with mode {_STALE_MODE:04o}", _STALE_HINT
        raise Violation(rule, subject, expected="0600", actual=f"{mode:04o}", hint=hint)
    expect(rule, "whether old text is left in the file", _FILLER[:50].encode() in path.read_bytes(), False)
    return secret


def expect_no_file(rule: str, path: Path, after: str) -> None:
    expect(rule, f"whether there is a file after {after}", path.exists(), False)


def refused_relative(principal: Principal, request: Request) -> Refusal:
    relative = Path(unique("bap-relative"))
    stray = Path(principal.world.adapter.cwd, relative)
    try:
        refusal = principal.refused("4.4.10.k", request(relative), "usage")
        expect_no_file("4.4.10.k", stray, "a relative path")
    finally:
        stray.unlink(missing_ok=True)
    return refusal


def refused_bad_outputs(principal: Principal, request: Request, reason: str) -> Refusal:
    """A relative path, then one in no directory. Returns the first refusal."""
    usage = refused_relative(principal, request)
    nowhere = new_path(principal.world) / "below"
    principal.refused("4.4.10.k", request(nowhere), "config", reason=reason)
    expect_no_file("4.4.10.k", nowhere, "a path in no directory")
    return usage


def refused_bad_paths(owner: Principal, request: Callable[[Path | None], Command[Any]], reason: str) -> Refusal | None:
    """No path at all, and then bad ones. None on a server, which is never told of a file."""
    if owner.world.is_server:
        return None
    owner.refused("4.4.10.k", request(None), "usage")
    return refused_bad_outputs(owner, request, reason)
