"""Flaws in ownership, rotation, revocation and transfer (4.4.10.m to 4.4.10.r)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original

CHECK_OWNER = "adapter_fs.rules.ownership:check_owner"
ROTATION = "adapter_fs.verbs.admin:rotation"
IS_SWEPT = "adapter_fs.verbs.admin:is_swept"

_requests: list[fs.aliases.Json] = []


@mutant(
    "any-member-rotates",
    replaces=CHECK_OWNER,
    only="team rotate-secret",
    breaks="4.4.10.m",
    fails={
        ("C-48", "X-91", "X-120"): "Each rotates as an ordinary member.",
        "X-174": "An ordinary member tries to rotate.",
    },
)
def skip_the_check(caller: fs.rules.access.Caller) -> None:
    """Lets any member rotate the secret."""


@mutant(
    "any-member-sweeps",
    replaces="adapter_fs.wire.team_requests:revoke_request",
    breaks="4.4.10.m",
    fails={("X-91", "X-120"): "Each sweeps as an ordinary member."},
)
def note_the_form(original: Original[fs.aliases.Json], document: fs.aliases.Json) -> fs.aliases.Json:
    """Checks for the owner in one form of `revoke-member`, and not in the other."""
    _requests.append(original(document))
    return _requests[-1]


@note_the_form.also(replaces=CHECK_OWNER, only="team revoke-member")
def check_for_one_form(original: Original[None], caller: fs.rules.access.Caller) -> None:
    if "principal_ref" in _requests[-1]:
        original(caller)


@mutant(
    "revoked-member-told-apart",
    replaces="adapter_fs.rules.ownership:refuse_outsider",
    breaks="4.4.10.m",
    fails={("C-49", "X-91", "X-120"): "Each compares the refusals of a member and of a revoked one."},
)
def say_not_a_member() -> fs.errors.ProtocolError:
    """Refuses an owner's command to a revoked member in other words than to an active one."""
    return fs.errors.unauthorized()


@mutant(
    "creator-stays-owner",
    replaces=CHECK_OWNER,
    breaks="4.4.10.r",
    fails={("C-50", "X-91"): "Each runs an owner's command as the creator, after a transfer."},
    pure=True,
)
def trust_the_creator(original: Original[None], caller: fs.rules.access.Caller) -> None:
    """Leaves the creator its powers after a transfer."""
    if caller.team_record.get("created_by") != caller.principal_ref:
        original(caller)


@mutant(
    "transfer-to-revoked",
    replaces="adapter_fs.verbs.admin:check_heir",
    breaks="4.4.10.r",
    fails={"C-50": "It hands the team to a revoked member.", "X-92": "It hands the team to a banned member."},
)
def take_any_row(original: Original[None], owner: fs.rules.ownership.Owner, principal_ref: str) -> None:
    """Hands the team to anyone with a row of membership, whatever its status."""
    if owner.team.member(principal_ref) is None:
        original(owner, principal_ref)


@mutant(
    "transfer-to-banned",
    replaces="adapter_fs.verbs.admin:check_heir",
    breaks="4.4.10.r",
    fails={"X-92": "It hands the team to a banned member."},
)
def shun_only_the_revoked(original: Original[None], owner: fs.rules.ownership.Owner, principal_ref: str) -> None:
    """Hands the team to any member whose status is not `revoked`."""
    if not fs.rules.admission.is_banned(owner.team.member(principal_ref)):
        original(owner, principal_ref)


@mutant(
    "old-secret-survives",
    replaces=ROTATION,
    breaks="4.4.10.n",
    fails={("C-48", "X-96"): "Each tries the old secret after a rotation."},
    pure=True,
)
def keep_the_old_digest(
    original: Original[fs.aliases.Json], team_record: fs.aliases.Json, secret: str
) -> fs.aliases.Json:
    """Goes on admitting the secret before the latest."""
    return {**original(team_record, secret), "previous": team_record["join_secret_sha256"]}


@keep_the_old_digest.also(
    replaces="adapter_fs.rules.join_secrets:matches",
    pure=True,
)
def match_either(original: Original[bool], secret: str, team_record: fs.aliases.Json) -> bool:
    return original(secret, team_record) or fs.rules.join_secrets.has_digest(secret, team_record.get("previous", ""))


@mutant(
    "rotation-spares-ticket",
    replaces=ROTATION,
    breaks="4.4.10.n",
    fails={
        "C-55": "It tries a ticket after a rotation.",
        "X-172": "It tries a ticket from before a rotation.",
    },
)
def leave_the_move_open(
    original: Original[fs.aliases.Json], team_record: fs.aliases.Json, secret: str
) -> fs.aliases.Json:
    """Leaves an open move open when the secret is rotated."""
    return {name: value for name, value in original(team_record, secret).items() if not name.startswith("ticket")}


@mutant(
    "ban-is-a-revocation",
    replaces="adapter_fs.verbs.team:check_not_banned",
    breaks="4.4.10.o",
    fails={
        ("C-49", "X-92"): "Each joins as a banned member.",
        "X-172": "Its banned member tries to join.",
    },
    pure=True,
)
def admit_the_banned(member: fs.aliases.Json) -> None:
    """Lets a banned member join again."""


@mutant(
    "ban-is-named",
    replaces="adapter_fs.verbs.team:check_not_banned",
    breaks="4.5.7.c",
    fails={("C-49", "X-92"): "Each compares a banned member's refusal with that of a wrong secret."},
    pure=True,
)
def say_banned(member: fs.aliases.Json) -> None:
    """Tells a banned member that its secret was right."""
    if fs.rules.admission.is_banned(member):
        raise fs.errors.ProtocolError("unauthorized", "banned from this team")


@mutant(
    "leaving-lifts-ban",
    replaces="adapter_fs.rules.membership:revoke",
    breaks="4.4.10.o",
    fails={"X-92": "Its banned member leaves, and then joins."},
)
def set_the_status(team: fs.store.teams.Team, principal_ref: str) -> None:
    """Sets a leaver's status to revoked, even from banned."""
    if member := team.member(principal_ref):
        team.save_member({**member, "status": "revoked"})


@mutant(
    "stranger-can-be-banned",
    replaces="adapter_fs.verbs.admin:target_member",
    breaks="4.4.10.o",
    fails={("C-49", "X-92"): "Each revokes someone who never joined, and reads `changed`."},
)
def make_up_a_row(
    original: Original[fs.aliases.Json | None], owner: fs.rules.ownership.Owner, principal_ref: str
) -> fs.aliases.Json:
    """Makes a row for a stranger whom it is told to revoke, as an upsert does."""
    joined_at = fs.clock.format_time(owner.now)
    return original(owner, principal_ref) or {"principal_ref": principal_ref, "status": "", "joined_at": joined_at}


@mutant(
    "revocation-counts-closed-sessions",
    replaces="adapter_fs.rules.membership:close_sessions",
    only="team revoke-member",
    breaks="4.4.10.o",
    fails={("C-49", "X-92", "X-93"): "Each revokes a member with a session that is closed already."},
)
def count_every_row(original: Original[int], team: fs.store.teams.Team, principal_ref: str) -> int:
    """Counts in `sessions_closed` the sessions that were closed before."""
    original(team, principal_ref)
    return sum(session["principal_ref"] == principal_ref for session in team.sessions())


@mutant(
    "sweep-lifts-bans",
    replaces=IS_SWEPT,
    breaks="4.4.10.p",
    fails={"C-49": "It sweeps the version of a banned member."},
)
def sweep_the_banned(
    original: Original[bool], owner: fs.rules.ownership.Owner, member: fs.aliases.Json, max_version: int
) -> bool:
    """Sweeps a banned member too, which turns the ban into a revocation."""
    return original(owner, {**member, "status": "active"} if member["status"] == "banned" else member, max_version)


@mutant(
    "sweep-spares-creator",
    replaces=IS_SWEPT,
    breaks="4.4.10.p",
    fails={"X-93": "It sweeps after a transfer."},
)
def spare_the_creator(
    original: Original[bool], owner: fs.rules.ownership.Owner, member: fs.aliases.Json, max_version: int
) -> bool:
    """Spares the team's creator in a sweep, though another owns the team."""
    return member["principal_ref"] != owner.team_record["created_by"] and original(owner, member, max_version)


@mutant(
    "version-zero-is-absent",
    replaces="adapter_fs.wire.team_requests:revoke_request",
    breaks="4.4.10.p",
    fails={"X-93": "It sweeps version 0."},
)
def drop_a_zero(original: Original[fs.aliases.Json], document: fs.aliases.Json) -> fs.aliases.Json:
    """Takes a version of 0 for none, as a test of truth does."""
    return original({name: value for name, value in document.items() if value != 0})


@mutant(
    "rejoin-keeps-version",
    replaces="adapter_fs.rules.membership:version_on_joining",
    only="team join",
    breaks="4.4.10.q",
    fails={("C-49", "X-93"): "Each has a member rejoin with a newer secret."},
    pure=True,
)
def keep_the_first(original: Original[int], team: fs.store.teams.Team, earlier: fs.aliases.Json | None) -> int:
    """Keeps the secret version of a member's first join."""
    return fs.rules.membership.joined_version(earlier) if earlier else original(team, earlier)


@mutant(
    "former-owner-rotates",
    replaces="adapter_fs.rules.access:is_active",
    only="team rotate-secret",
    breaks="4.4.10.m",
    fails={"X-120": "It rotates as an owner whose membership has ended."},
)
def trust_the_owners_row(member: fs.aliases.Json) -> bool:
    """Asks who owns the team before a rotation, and not whether that owner is still a member."""
    return True
