"""A member whose membership ends while its profile stays bound."""

import shutil
import stat
from pathlib import Path

from conformance.driver.obstacles import Unchecked
from conformance.driver.principal import Principal
from conformance.driver.rebinding import files_naming_team
from conformance.driver.seats import files_under
from conformance.protocol.commands import leave_team
from conformance.protocol.violation import Violation


def revoke(member: Principal) -> None:
    """The member leaves from a copy of its own directories, as it would from a second machine."""
    seat, grounds, team_ref = member.seat, member.world.grounds, member.team.ref
    copy = grounds.root / f"{member.name}-elsewhere"
    for directory in (seat.home, seat.config):
        shutil.copytree(directory, copy / directory.name, symlinks=True, ignore=_special_files)
    was_bound_in_copy = bool(files_naming_team(team_ref, copy))

    elsewhere = {"HOME": str(copy / seat.home.name), "BRIGADE_CONFIG_DIR": str(copy / seat.config.name)}
    member.do(leave_team().with_env(**elsewhere), "4.4.10.f")

    if (state := member.profile().state) == "joined":
        return
    has_shared_files = any(member.name in str(path) for path in files_under(grounds.state, grounds.shared))
    if was_bound_in_copy and not files_naming_team(team_ref, copy) and not has_shared_files:
        hint = "`describe` reads local files alone. Does it ask the backend whether the membership still stands?"
        raise Violation("4.4.1.c", "the state of a bound profile", expected="joined", actual=state, hint=hint)
    raise Unchecked("option", "the profile is not kept in its own directories, so it cannot be revoked from elsewhere")


def _special_files(directory: str, names: list[str]) -> list[str]:
    modes = {name: Path(directory, name).lstat().st_mode for name in names}
    return [name for name, mode in modes.items() if stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)]
