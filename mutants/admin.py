"""What an administrator does for the variants that need one, as one of the suite's hooks.

    python -m mutants.admin enrol
    python -m mutants.admin revoke
    python -m mutants.admin rebind VARIANT

Each runs in a principal's environment, with the suite's document on stdin.
"""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call


def main() -> int:
    match sys.argv[1:]:
        case ["enrol"]:
            enrol(json.load(sys.stdin.buffer))
        case ["revoke"]:
            revoke(json.load(sys.stdin.buffer))
        case ["rebind", variant]:
            from mutants.catalogue import CATALOGUE

            CATALOGUE.turn_on(variant)  # It knows the profile's format.
            rebind(json.load(sys.stdin.buffer))
        case _:
            print(__doc__, file=sys.stderr)
            return 2
    return 0


def principals_call() -> Call:
    from adapter_fs import invocation

    call = invocation.Call(dict(os.environ))
    call.config_dir = invocation.config_dir(call)
    call.profile_name = invocation.profile_name(call)
    return call


def enrol(request: Json) -> None:
    """Puts the principal in the team that is named, or in a new one, whose secret nobody is told."""
    from adapter_fs import ids, profiles
    from adapter_fs.rules import access, membership
    from adapter_fs.store import teams

    call = principals_call()
    with profiles.locked(call), access.Store(call) as store:
        profile = profiles.load_profile(call) or profiles.new_profile(store.now)
        principal_ref = membership.ensure_principal(call, store, profile)
        team = teams.Team(store, request["team_ref"] or ids.new_team_ref())
        record = team.record()
        if record is None:
            record = {"team_ref": team.ref, "team_name": request["team_name"], "join_secret_sha256": ""}
            team.save_record(record)
        member = membership.admit(team, principal_ref, request["human_label"], team.member(principal_ref))
        membership.bind(call, store, profile, record, member)


def revoke(request: Json) -> None:
    """Ends the membership in the store, and leaves the profile as it is."""
    from adapter_fs.rules import access, membership
    from adapter_fs.store import teams

    with access.Store(principals_call()) as store:
        team = teams.Team(store, request["team_ref"])
        membership.revoke(team, request["principal_ref"])
        membership.close_sessions(team, request["principal_ref"])


def rebind(request: Json) -> None:
    """Points the profile at the team that is named, without making it a member."""
    from adapter_fs import profiles

    call = principals_call()
    with profiles.locked(call) as changes:
        profiles.save_profile(call, changes, {**profiles.require_profile(call), "team_ref": request["team_ref"]})


if __name__ == "__main__":
    sys.exit(main())
