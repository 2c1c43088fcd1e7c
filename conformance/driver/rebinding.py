"""Points a profile at another team behind the adapter's back, keeping its credential."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from conformance.driver.obstacles import NotSetUp, Unchecked
from conformance.driver.principal import Principal
from conformance.driver.provisioning import hook_document
from conformance.driver.seats import files_under
from conformance.protocol import commands
from conformance.protocol.answers import Success

_LARGEST_PROFILE = 1 << 20


@contextlib.contextmanager
def rebound(principal: Principal, team_ref: str) -> Iterator[None]:
    """Raises Unchecked if there is neither `--adapter-rebind` nor a profile file to edit."""
    if principal.world.adapter.rebind:
        try:
            _run_rebind(principal, team_ref)
            if not _is_bound_to(principal, team_ref):
                raise NotSetUp(f"after --adapter-rebind, `describe` does not show {principal.name} in {team_ref}")
            yield
        except BaseException:
            # A failure to undo must not take the place of what the case found.
            with contextlib.suppress(NotSetUp):
                _run_rebind(principal, principal.team.ref)
            raise
        _run_rebind(principal, principal.team.ref)
        return

    for files in _candidates(principal):
        with _rewritten(principal, files, team_ref):
            if _is_bound_to(principal, team_ref) and not _is_served_as_before(principal):
                yield
                return
    raise Unchecked("option", "no JSON file with a top-level `team_ref` binds the profile; pass --adapter-rebind")


def _run_rebind(principal: Principal, team_ref: str) -> None:
    world = principal.world
    document = hook_document(principal, principal.team) | {"team_ref": team_ref}
    world.wire.run_hook("--adapter-rebind", world.adapter.rebind, principal.seat, document)


def _is_bound_to(principal: Principal, team_ref: str) -> bool:
    answer = principal.attempt(commands.describe_profile())
    return isinstance(answer, Success) and answer.result.profile.team_ref == team_ref


def _is_served_as_before(principal: Principal) -> bool:
    """Where the credential decides the team, the profile's `team_ref` is only a note of it."""
    answer = principal.attempt(commands.list_sessions())
    return isinstance(answer, Success) and answer.result.team_ref == principal.team.ref


def _candidates(principal: Principal) -> Iterator[list[Path]]:
    """The files in its own directories together, then each in the shared ones, where the backend's own may be too."""
    seat, grounds, team_ref = principal.seat, principal.world.grounds, principal.team.ref
    if own := files_naming_team(team_ref, seat.config, seat.home):
        yield own
    shared = files_naming_team(team_ref, grounds.state, grounds.shared)
    for path in sorted(shared, key=lambda path: principal.name not in str(path.relative_to(grounds.root))):
        yield [path]


def files_naming_team(team_ref: str, *directories: Path) -> list[Path]:
    """The JSON files whose top-level `team_ref` is this one."""
    return [path for path in files_under(*directories) if _names_team(path, team_ref)]


def _names_team(path: Path, team_ref: str) -> bool:
    try:
        document = json.loads(path.read_bytes()) if path.stat().st_size <= _LARGEST_PROFILE else None
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(document, dict) and document.get("team_ref") == team_ref


@contextlib.contextmanager
def _rewritten(principal: Principal, files: list[Path], team_ref: str) -> Iterator[None]:
    asides = principal.world.wire.transcript.asides
    originals = {path: path.read_bytes() for path in files}
    try:
        for path, content in originals.items():
            asides.add("rebind", str(path), principal.team.ref, team_ref)
            overwrite(path, json.dumps(json.loads(content) | {"team_ref": team_ref}).encode() + b"\n")
        yield
    finally:
        for path, content in originals.items():
            with contextlib.suppress(FileNotFoundError):
                overwrite(path, content)
                asides.add("restore", str(path))


def overwrite(path: Path, content: bytes) -> None:
    """Keeps the mode, which an adapter may check, even if that is read-only."""
    mode = path.stat().st_mode
    path.chmod(0o600)
    path.write_bytes(content)
    path.chmod(mode)
