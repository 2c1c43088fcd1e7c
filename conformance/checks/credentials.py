"""Advice on what a credential is worth. Each tries files that the adapter did not leave so, and so fails nothing."""

import os
import subprocess

from conformance.protocol.answers import Success
from conformance.protocol.commands import Command, list_sessions, register
from conformance.protocol.shapes import SessionList
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation
from conformance.world.principal import Principal
from conformance.world.rebinding import posing_as


def listing_from_a_copy(member: Principal) -> Command[SessionList] | None:
    """A `session list` that uses a copy of the member's directories as they are now. None if a copy does not work."""
    environment = member.environment
    copy = member.world.dirs.root / f"{member.name}-elsewhere"
    subprocess.run(["cp", "-RPp", environment.home.parent, copy], env={"PATH": os.defpath}, capture_output=True)
    home, config = copy / environment.home.name, copy / environment.config.name
    command = list_sessions().with_env(HOME=str(home), BRIGADE_CONFIG_DIR=str(config))
    return command if _result(member, command) else None


def advise_on_revoked_copy(member: Principal, from_the_copy: Command[SessionList]) -> None:
    what = "a copy of the old credential still works after `profile revoke-credentials`, so a leaked one would too"
    member.world.advise("4.2.c", not _result(member, from_the_copy), what)


def advise_on_identity(member: Principal, teammate: Principal) -> None:
    with posing_as(member, teammate) as is_edited:
        session = _result(member, register()) if is_edited else None
    what = (
        "a member who wrote a teammate's `principal_ref` into her own profile was served as that teammate. So any "
        "member can read another's messages, send in their name, and act as the team's owner"
    )
    member.world.advise("4.5.5.b", not session or session.principal_ref != teammate.ref, what)


def _result(member: Principal, command: Command[R_co]) -> R_co | None:
    try:
        answer = member.attempt(command)
    except Violation:
        return None
    return answer.result if isinstance(answer, Success) else None
