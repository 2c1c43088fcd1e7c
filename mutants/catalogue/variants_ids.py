"""Legal builds whose identifiers are not 32 hex digits (J.i, 4.8)."""

from __future__ import annotations

import os
from _thread import get_ident

from mutants.catalogue import fs, variant
from mutants.toolkit import Original

ODD_PREFIX = '-x ../é.\U0001f600/"a b"\\%s' + "~" * 150
ODD_TEAM_PREFIX = "acme.example/équipe."  # Part of a join secret, so it has no space.

_calls: dict[int, fs.invocation.Call] = {}  # By thread, as a server runs many commands in one process.


def count_up(kind: str) -> str:
    """An append is atomic, so the place where it ends is a number that nobody else gets."""
    root = fs.invocation.store_root(_calls[get_ident()])
    fs.store.disk.make_directories(root)
    with open(os.path.join(root, f"{kind}.count"), "ab", buffering=0) as tally:
        tally.write(b"|")
        return str(tally.tell())


@variant("counter-ids", replaces="adapter_fs.ids:new_session_id", covers="J.i")
def count_sessions() -> str:
    """Numbers teams, principals, sessions and messages, each from 1."""
    return count_up("sessions")


@count_sessions.also(replaces="adapter_fs.ids:new_message_id")
def count_messages() -> str:
    return count_up("messages")


@count_sessions.also(replaces="adapter_fs.ids:new_principal_ref")
def count_principals() -> str:
    return count_up("principals")


@count_sessions.also(replaces="adapter_fs.ids:new_team_ref")
def count_teams() -> str:
    return count_up("teams")


@count_sessions.also(replaces="adapter_fs.invocation:Call.__init__")
def remember_the_call(original: Original[None], call: fs.invocation.Call, env: dict[str, str]) -> None:
    original(call, env)
    _calls[get_ident()] = call


@variant("odd-ids", replaces="adapter_fs.ids:new_team_ref", covers="J.i")
def odd_team_ref(original: Original[str]) -> str:
    """Has long ids with dots, slashes, spaces, quotes, a leading dash and non-ASCII letters."""
    return ODD_TEAM_PREFIX + original()


@odd_team_ref.also(replaces="adapter_fs.ids:new_principal_ref")
@odd_team_ref.also(replaces="adapter_fs.ids:new_session_id")
@odd_team_ref.also(replaces="adapter_fs.ids:new_message_id")
def odd_id(original: Original[str]) -> str:
    return ODD_PREFIX + original()


@odd_team_ref.also(replaces="adapter_fs.rules.join_secrets:mint")
def odd_secret(original: Original[str], team_ref: str) -> str:
    return original(team_ref) + '/+"é=='


@odd_team_ref.also(replaces="adapter_fs.store.teams:path_component")
def file_name_of(identifier: str) -> str:
    return identifier.replace(ODD_PREFIX, "odd-").replace(ODD_TEAM_PREFIX, "team-")


@odd_team_ref.also(replaces="adapter_fs.ids:is_path_safe")
def has_a_safe_file_name(original: Original[bool], identifier: str) -> bool:
    return original(file_name_of(identifier))
