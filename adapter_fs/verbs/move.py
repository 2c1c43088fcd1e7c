"""`team move` and `moved`: the store that a team leaves tells its members where to go."""

from __future__ import annotations

from adapter_fs import clock, errors, profiles
from adapter_fs.rules import access, join_secrets, ownership, secret_files
from adapter_fs.wire import render_team, requests, streams, team_requests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.store.teams import Team

DESTINATION = ("adapter", "url", "certificate")


def move(call: Call) -> Json:
    if call.switch("clear"):
        return clear(call)
    ticket = secret_files.read("ticket-file", secret_files.required_path(call, "ticket-file"))
    identity = profiles.require_identity(call)
    flagged = {name: requests.typed_text(name, call.flags[name]) for name in DESTINATION if name in call.flags}
    destination = team_requests.move_request(flagged or streams.read_document())
    check_ticket(ticket, identity.team_ref)
    call.log.hide(ticket)
    with ownership.Owner(call, identity) as owner:
        # The ticket is kept as it is, since members must be able to read it back.
        record = {**destination, "ticket": ticket, "recorded_at": clock.format_time(owner.now)}
        record_move(owner.team, record)
    return render_team.move_result(owner.team.ref, record)


def check_ticket(ticket: str, team_ref: str) -> None:
    if not join_secrets.is_well_formed(ticket) or join_secrets.split(ticket)[0] != team_ref:
        raise errors.invalid("ticket", "invalid_value", "is not a join secret of this team")


def record_move(team: Team, record: Json) -> None:
    team.move()  # So that a damaged record is set aside, and one in a later format refused.
    team.store.write(team.move_path, record)


def clear(call: Call) -> Json:
    if call.flags.keys() & {"ticket-file", *DESTINATION}:
        raise errors.usage("--clear goes with no other flag of `team move`")
    with ownership.Owner(call, profiles.require_identity(call)) as owner:
        forget_move(owner.team)
    return render_team.move_result(owner.team.ref, None)


def forget_move(team: Team) -> None:
    team.move()  # As in `record_move`.
    team.store.delete(team.move_path)


def moved(call: Call) -> Json:
    if path := secret_files.optional_path(call, "ticket-file"):
        secret_files.check_writable("ticket-file", path)
    with access.Caller(call, profiles.require_identity(call)) as caller:
        record = caller.team.move()
        result = render_team.move_result(caller.team.ref, record)
        if record and path:
            secret_files.write(caller.store, path, record["ticket"])
            result["ticket_file"] = path
    return result
