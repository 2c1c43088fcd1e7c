"""A member whose membership ends while its profile stays bound."""

import os
import subprocess
import time
from pathlib import Path

from conformance.obstacles import NotSetUp, Unchecked
from conformance.processes.directories import files_under
from conformance.processes.watch import Watch
from conformance.protocol.answers import Success
from conformance.protocol.commands import leave_team, roster
from conformance.protocol.violation import Violation
from conformance.world.base import BaseWorld
from conformance.world.mentions import mentions_of
from conformance.world.principal import Principal
from conformance.world.provisioning import hook_document

_ADVISED_ERROR_SECONDS, _ADVISED_EXIT_SECONDS = 5, 2


def require_a_way_to_revoke(world: BaseWorld) -> None:
    if not world.adapter.revoke and not world.offers("team.join"):
        raise _cannot_revoke("without `team.join` the suite cannot revoke a member")


def revoke(member: Principal) -> None:
    require_a_way_to_revoke(member.world)
    if member.world.is_server:  # Its requests go on naming the team.
        member.do(leave_team(), "4.4.10.f")
        return
    (_run_hook if member.world.adapter.revoke else leave_from_elsewhere)(member)


def leave_from_elsewhere(member: Principal) -> None:
    """The member leaves from a copy of its own directories, as it would from a second machine."""
    environment, dirs = member.environment, member.world.dirs
    copy = dirs.root / f"{member.name}-elsewhere"
    # Not `shutil.copytree`, which stops at a socket or a deep tree. What `cp` cannot copy is no profile.
    subprocess.run(["cp", "-RPp", environment.home.parent, copy], env={"PATH": os.defpath}, capture_output=True)
    bound_in_copy = _places_of_team(member, copy)

    elsewhere = {"HOME": str(copy / environment.home.name), "BRIGADE_CONFIG_DIR": str(copy / environment.config.name)}
    member.do(leave_team().with_env(**elsewhere), "4.4.10.f")

    if (state := member.profile().state) == "joined":
        return
    has_shared_files = any(environment.profile in str(path) for path in environment.shared_files())
    if bound_in_copy - _places_of_team(member, copy) and not has_shared_files:
        raise _asks_the_backend(state)
    raise _cannot_revoke("the profile is not kept in its own directories, so no copy of it can leave")


def expect_watch_to_end(world: BaseWorld, watch: Watch) -> None:
    """For a watch whose member has just been revoked."""
    patience = min(_ADVISED_ERROR_SECONDS, world.adapter.timeout)
    is_prompt = world.runner.reactor.wait(lambda: watch.log.fatal or not watch.running, patience)
    told = time.monotonic()
    watch.refusal("4.5.7.b", "unauthorized")
    if is_prompt:
        is_late = time.monotonic() - told > _ADVISED_EXIT_SECONDS
        what = f"exited more than {_ADVISED_EXIT_SECONDS} s after its error"
    else:
        is_late, what = patience == _ADVISED_ERROR_SECONDS, f"gave no error within {_ADVISED_ERROR_SECONDS} s"
    world.advise("4.1.n", not is_late, f"a revoked member's watch {what}; the upstream's suite fails this")


def _run_hook(member: Principal) -> None:
    world, environment = member.world, member.environment
    bound = _places_of_team(member, environment.home, environment.config)
    world.runner.run_hook("--adapter-revoke", world.adapter.revoke, environment, hook_document(member, member.team))
    is_untouched = bound and bound <= _places_of_team(member, environment.home, environment.config)
    if (state := member.profile().state) != "joined":
        if is_untouched:
            raise _asks_the_backend(state)
        raise NotSetUp(f"after --adapter-revoke, the member is {state}; the hook must leave the profile as it is")
    answer = member.attempt(roster()) if world.offers("team.roster") else None
    if isinstance(answer, Success) and any(row.principal_ref == member.ref for row in answer.result.members):
        raise NotSetUp("after --adapter-revoke, `team members` still lists the member", member.name)


def _cannot_revoke(why: str) -> Unchecked:
    return Unchecked("option", f"{why}; pass --adapter-revoke", area="revocation")


def _asks_the_backend(state: str) -> Violation:
    hint = "`describe` reads local files alone. Does it ask the backend whether the membership still stands?"
    return Violation("4.4.1.c", "the state of a bound profile", expected="joined", actual=state, hint=hint)


def _places_of_team(member: Principal, *directories: Path) -> set[tuple[Path, str]]:
    mentions = mentions_of(member.team.ref, files_under(*directories))
    return {(each.path, each.place) for each in mentions if each.is_likely}
