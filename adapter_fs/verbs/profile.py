"""`profile init`, `status`, `reset` and `revoke-credentials`. None reads stdin."""

from __future__ import annotations

import os

from adapter_fs import errors, profiles
from adapter_fs.rules import access, membership
from adapter_fs.store import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call


def init(call: Call) -> Json:
    with profiles.locked(call) as changes:
        check_replaceable(call)
        give_up_membership(call)
        profile = profiles.new_profile(changes.now)
        credential = profiles.new_credential(profile, changes.now)
        profiles.save_credential(call, changes, credential)
        profiles.save_profile(call, changes, {**profile, "principal_ref": credential["principal_ref"]})
    return {"name": call.profile_name, "state": "not_member", "principal_ref": credential["principal_ref"]}


def check_replaceable(call: Call) -> None:
    if os.path.lexists(profiles.profile_path(call)) and not call.switch("force"):
        raise errors.conflict("profile_exists", "the profile exists: --force replaces it")


def status(call: Call) -> Json:
    return profiles.status(call)


def reset(call: Call) -> Json:
    if os.path.lexists(profiles.directory(call)):
        with profiles.locked(call) as changes:
            give_up_membership(call)
            changes.delete(profiles.profile_path(call))
            changes.delete(profiles.credential_path(call))
            changes.commit()
            disk.remove_tree(profiles.directory(call))
    return {"name": call.profile_name, "state": "unconfigured"}


def give_up_membership(call: Call) -> None:
    """Leaves the team before the principal is forgotten, or it would stay a member that nobody owns."""
    try:
        profile = profiles.load_profile(call)
    except errors.ProtocolError as error:
        call.log.write("warn", "the profile is unreadable, so any membership it had stays", err=error)
        return
    if profile and profile.get("team_ref") and profile.get("principal_ref"):
        with access.Store(call) as store:
            membership.withdraw(call, store, profile, profile["principal_ref"])


def revoke_credentials(call: Call) -> Json:
    if profiles.load_profile(call) is None:
        return {"name": call.profile_name, "state": "unconfigured"}
    with profiles.locked(call) as changes:
        changes.delete(profiles.credential_path(call))
    return {"name": call.profile_name, "state": "unauthenticated"}
