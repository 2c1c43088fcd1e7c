"""`profile init`, `status`, `reset` and `revoke-credentials`. None reads stdin."""

from __future__ import annotations

import contextlib
import os

from adapter_fs import errors, profiles
from adapter_fs.rules import access, membership

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.store.transaction import Transaction


def init(call: Call) -> Json:
    with profiles.locked(call) as local:
        check_replaceable(call)
        with give_up_membership(call, local) as changes:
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
        with profiles.locked(call) as local, give_up_membership(call, local) as changes:
            profiles.delete(call, changes)
    return {"name": call.profile_name, "state": "unconfigured"}


@contextlib.contextmanager
def give_up_membership(call: Call, local: Transaction) -> Iterator[Transaction]:
    """Yields the commit in which to forget the principal. It leaves its team in the same one, or nobody could."""
    try:
        profile = profiles.load_profile(call)
    except errors.ProtocolError as error:
        path = profiles.profile_path(call)
        call.log.write("warn", "the profile is unreadable, so any membership it had stays", path=path, err=error)
        profile = None
    if profile and profile.get("team_ref") and profile.get("principal_ref"):
        with access.Store(call) as store:
            membership.withdraw(call, store, profile, profile["principal_ref"])
            yield store
    else:
        yield local


def revoke_credentials(call: Call) -> Json:
    if profiles.load_profile(call) is None:
        return {"name": call.profile_name, "state": "unconfigured"}
    with profiles.locked(call) as changes:
        changes.delete(profiles.credential_path(call))
    return {"name": call.profile_name, "state": "unauthenticated"}
