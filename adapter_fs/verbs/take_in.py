"""`team take-in`, `open-move` and `close-move`: a team arrives from another backend, and keeps its ref."""

from __future__ import annotations

import os

from adapter_fs import clock, errors, profiles
from adapter_fs.rules import access, admission, join_secrets, membership, ownership, secret_files
from adapter_fs.store import teams
from adapter_fs.wire import render_team, requests, streams, team_requests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.rules.ownership import Owner
    from adapter_fs.store.teams import Team

DAY = 86400 * clock.SECOND
DEFAULT_TICKET_DAYS, MAX_TICKET_DAYS = 30, 365
LONGEST_TEAM_REF = 256


def take_in(call: Call) -> Json:
    request = team_requests.take_in_request(take_in_document(call))
    secret = request["join_secret"]
    team_ref = join_secrets.team_ref_of(secret)
    call.log.hide(secret)
    membership.check_may_join(profiles.load_profile(call), team_ref)
    check_storable(team_ref)
    with profiles.locked(call), access.Store(call) as store:
        profile = profiles.load_profile(call) or profiles.new_profile(store.now)
        membership.check_may_join(profile, team_ref)
        principal_ref = membership.ensure_principal(call, store, profile)
        result, record, member = arrive(teams.Team(store, team_ref), principal_ref, request)
        membership.bind(call, store, profile, record, member)
    return result


def check_storable(team_ref: str) -> None:
    if len(team_ref) > LONGEST_TEAM_REF:
        raise errors.invalid("join_secret", "invalid_value", "names a team whose ref is too long")


def arrive(team: Team, principal_ref: str, request: Json) -> tuple[Json, Json, Json]:
    """The result, the team's record, and the membership."""
    is_new = is_unknown(team)
    if is_new:
        record = membership.found(team, request["team_name"], request["join_secret"], principal_ref)
    else:
        record = held_team(team, request, principal_ref)
    member = membership.admit(team, principal_ref, request.get("human_label"), team.member(principal_ref))
    is_owner = ownership.owner_of(record) == principal_ref
    return render_team.take_in_result(record, principal_ref, is_new, is_owner), record, member


def take_in_document(call: Call) -> Json:
    members = {"name": "team_name", "label": "human_label"}
    flagged = {
        name: requests.typed_text(name, call.flags[flag]) for flag, name in members.items() if flag in call.flags
    }
    if path := secret_files.optional_path(call, "secret-file"):
        flagged["join_secret"] = secret_files.read("secret-file", path)
    return flagged if path and "name" in call.flags else with_flags(streams.read_document(), flagged)


def with_flags(document: Json, flagged: Json) -> Json:
    return {**document, **flagged}


def is_unknown(team: Team) -> bool:
    """A team whose record is damaged is still there, and is not for the taking."""
    return not os.path.lexists(team.directory)


def held_team(team: Team, request: Json, principal_ref: str) -> Json:
    record = team.record()
    is_banned = admission.is_banned(team.member(principal_ref))
    if record is None or is_banned or not admission.opens(request["join_secret"], record, team.store.now):
        raise errors.conflict("other_join_secret", "the team is already here, under another secret")
    return record


def open_move(call: Call) -> Json:
    path = secret_files.required_path(call, "ticket-file")
    days = ticket_days(call)
    secret_files.check_writable("ticket-file", path)
    with ownership.Owner(call, profiles.require_identity(call)) as owner:
        result, ticket = begin_move(owner, ticket_end(owner.now, days))
        secret_files.write(owner.store, path, ticket)
    return {**result, "ticket_file": path}


def begin_move(owner: Owner, ends_at: int) -> tuple[Json, str]:
    """The result, and the ticket."""
    replaced = admission.has_move(owner.team_record)
    ticket = join_secrets.issue(owner.call, owner.team.ref)
    return render_team.open_move_result(owner.update_team(**opening(ticket, ends_at)), replaced), ticket


def ticket_days(call: Call) -> int:
    return call.number("ticket-days", 1, MAX_TICKET_DAYS) if "ticket-days" in call.flags else DEFAULT_TICKET_DAYS


def ticket_end(now: int, days: int) -> int:
    return now + days * DAY


def opening(ticket: str, ends_at: int) -> Json:
    """The change to the team's record."""
    return {"ticket_sha256": join_secrets.digest(ticket), "ticket_ends_at": clock.format_time(ends_at)}


def close_move(call: Call) -> Json:
    with ownership.Owner(call, profiles.require_identity(call)) as owner:
        return end_move(owner)


def end_move(owner: Owner) -> Json:
    closed = admission.has_move(owner.team_record)
    if closed:
        owner.update_team(**admission.no_move())
    return render_team.close_move_result(owner.team_record, closed)
