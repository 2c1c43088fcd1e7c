"""`team rotate-secret`, `revoke-member` and `transfer`, which are the owner's alone."""

from __future__ import annotations

from adapter_fs import errors, profiles
from adapter_fs.rules import access, admission, join_secrets, membership, ownership, secret_files
from adapter_fs.wire import render_team, requests, streams, team_requests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.rules.ownership import Owner


def rotate_secret(call: Call) -> Json:
    path = secret_files.required_path(call, "secret-file")
    secret_files.check_writable("secret-file", path)
    with ownership.Owner(call, profiles.require_identity(call)) as owner:
        result, secret = rotate(owner)
        secret_files.write(owner.store, path, secret)
    return {**result, "secret_file": path}


def rotate(owner: Owner) -> tuple[Json, str]:
    """The result, and the new secret."""
    secret = join_secrets.issue(owner.call, owner.team.ref)
    record = owner.update_team(**rotation(owner.team_record, secret))
    return render_team.rotation_result(record, owner.now), secret


def rotation(team_record: Json, secret: str) -> Json:
    """The change to the team's record."""
    version = membership.secret_version(team_record) + 1
    return {"join_secret_sha256": join_secrets.digest(secret), "secret_version": version, **admission.no_move()}


def revoke_member(call: Call) -> Json:
    flagged = revocation_from_flags(call)
    identity = profiles.require_identity(call)
    request = team_requests.revoke_request(flagged or streams.read_document())
    with ownership.Owner(call, identity) as owner:
        return revoke(owner, request)


def revoke(owner: Owner, request: Json) -> Json:
    if "joined_secret_version_lte" in request:
        return revoke_by_version(owner, request["joined_secret_version_lte"])
    return revoke_one(owner, request["principal_ref"], "banned" if request["ban"] else "revoked")


def revocation_from_flags(call: Call) -> Json | None:
    if "max-version" in call.flags:
        if "principal" in call.flags or call.switch("ban"):
            raise errors.usage("--max-version goes with neither --principal nor --ban")
        return {"joined_secret_version_lte": call.number("max-version", 0, team_requests.MAX_SECRET_VERSION)}
    if "principal" in call.flags:
        return {**target_from_flag(call), "ban": call.switch("ban")}
    if call.switch("ban"):
        raise errors.usage("--ban needs --principal")
    return None


def target_from_flag(call: Call) -> Json:
    return {"principal_ref": requests.typed_text("principal_ref", call.flags["principal"])}


def revoke_one(owner: Owner, principal_ref: str, status: str) -> Json:
    check_not_oneself(owner, principal_ref)
    member = target_member(owner, principal_ref)
    changed = member is not None and member["status"] != status
    closed = expel(owner, member, status) if member and changed else 0
    return render_team.revocation_result(owner.team.ref, principal_ref, status, changed, closed)


def check_not_oneself(owner: Owner, principal_ref: str) -> None:
    if principal_ref == owner.principal_ref:
        raise errors.invalid("principal_ref", "invalid_value", "is the owner's own: transfer the team first")


def target_member(owner: Owner, principal_ref: str) -> Json | None:
    """None for someone who never joined, of whom no ban is kept."""
    return owner.team.member(principal_ref)


def expel(owner: Owner, member: Json, status: str) -> int:
    """Returns how many sessions it closed."""
    owner.team.save_member({**member, "status": status})
    return membership.close_sessions(owner.team, member["principal_ref"])


def revoke_by_version(owner: Owner, max_version: int) -> Json:
    swept = [member for member in owner.team.members() if is_swept(owner, member, max_version)]
    closed = sum(expel(owner, member, "revoked") for member in swept)
    return render_team.sweep_result(owner.team.ref, max_version, len(swept), closed)


def is_swept(owner: Owner, member: Json, max_version: int) -> bool:
    is_spared = not access.is_active(member) or member["principal_ref"] == owner.principal_ref
    return not is_spared and membership.joined_version(member) <= max_version


def transfer(call: Call) -> Json:
    identity = profiles.require_identity(call)
    document = target_from_flag(call) if "principal" in call.flags else streams.read_document()
    principal_ref = requests.required_text(document, "principal_ref")
    with ownership.Owner(call, identity) as owner:
        return hand_over(owner, principal_ref)


def hand_over(owner: Owner, principal_ref: str) -> Json:
    check_heir(owner, principal_ref)
    owner.update_team(owner=principal_ref)
    return render_team.transfer_result(owner.team.ref, principal_ref)


def check_heir(owner: Owner, principal_ref: str) -> None:
    if access.active_member(owner.team, principal_ref) is None:
        raise errors.invalid("principal_ref", "invalid_value", "is not an active member")
