"""`team create`, `join`, `leave` and `members`."""

from __future__ import annotations

from adapter_fs import clock, errors, ids, profiles
from adapter_fs.rules import access, admission, join_secrets, membership, secret_files
from adapter_fs.store import teams
from adapter_fs.wire import render, requests, streams, terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call
    from adapter_fs.rules.access import Caller
    from adapter_fs.store.teams import Team
    from adapter_fs.store.transaction import Transaction


def create(call: Call) -> Json:
    secret_file = secret_files.optional_path(call, "secret-file")
    membership.check_unbound(profiles.load_profile(call))
    if secret_file:
        secret_files.check_writable("secret-file", secret_file)
    request = requests.create_request(with_label_flag(call, create_document(call)))
    with profiles.locked(call), access.Store(call) as store:
        profile = profiles.load_profile(call) or profiles.new_profile(store.now)
        membership.check_unbound(profile)  # Again: another command may have bound it while stdin was read.
        principal_ref = membership.ensure_principal(call, store, profile)
        record, member, secret = found_team(call, store, principal_ref, request)
        membership.bind(call, store, profile, record, member)
        if secret_file:
            secret_files.write(store, secret_file, secret)
    warn_shown_once(call)
    return render.create_result(record, principal_ref, shown_secret(secret, secret_file))


def found_team(call: Call, store: Transaction, principal_ref: str, request: Json) -> tuple[Json, Json, str]:
    """The new team's record, its first member, and its secret."""
    team = teams.Team(store, ids.new_team_ref())
    secret = join_secrets.issue(call, team.ref)
    record = membership.found(team, request["team_name"], secret, principal_ref)
    return record, membership.admit(team, principal_ref, request.get("human_label"), earlier=None), secret


def create_document(call: Call) -> Json:
    if "name" in call.flags:
        return name_from_flag(call)
    if call.switch("prompt"):
        terminal.require_terminal()
        return {"team_name": requests.typed_text("team_name", terminal.ask("Team name")), **ask_label(call)}
    return streams.read_document()


def name_from_flag(call: Call) -> Json:
    return {"team_name": requests.typed_text("team_name", call.flags["name"])}


def ask_label(call: Call) -> Json:
    if "label" in call.flags:
        return {}
    return {"human_label": requests.typed_text("human_label", terminal.ask("Your label (optional)"))}


def with_label_flag(call: Call, document: Json) -> Json:
    return {**document, **label_from_flag(call)} if "label" in call.flags else document


def label_from_flag(call: Call) -> Json:
    return {"human_label": requests.typed_text("human_label", call.flags["label"])}


def shown_secret(secret: str, secret_file: str | None) -> str | None:
    return None if secret_file else secret


def warn_shown_once(call: Call) -> None:
    """Logged at every level, as losing the secret cannot be undone (4.4.10.j)."""
    call.log.write("warn", "the join secret is printed once: keep it safe", always=True)


def join(call: Call) -> Json:
    request = requests.join_request(with_label_flag(call, join_document(call)))
    secret = request["join_secret"]
    team_ref = join_secrets.team_ref_of(secret)
    call.log.hide(secret)
    membership.check_may_join(profiles.load_profile(call), team_ref)
    with profiles.locked(call), access.Store(call) as store:
        profile = profiles.load_profile(call) or profiles.new_profile(store.now)
        membership.check_may_join(profile, team_ref)
        team = teams.Team(store, team_ref)
        record = verify_secret(team, secret)
        principal_ref = membership.ensure_principal(call, store, profile)
        member, rejoined = enter(team, principal_ref, request)
        membership.bind(call, store, profile, record, member)
    return render.join_result(record, principal_ref, rejoined=rejoined)


def enter(team: Team, principal_ref: str, request: Json) -> tuple[Json, bool]:
    """The membership, and whether the principal had one before."""
    earlier = team.member(principal_ref)
    if earlier:
        check_not_banned(earlier)
    return membership.admit(team, principal_ref, request.get("human_label"), earlier), earlier is not None


def join_document(call: Call) -> Json:
    if call.switch("prompt"):
        terminal.require_terminal()
        return {
            "join_secret": requests.typed_text("join_secret", terminal.ask_without_echo("Join secret")),
            **ask_label(call),
        }
    return streams.read_document()


def verify_secret(team: Team, secret: str) -> Json:
    record = team.record()
    if record is None or not admission.opens(secret, record, team.store.now):
        raise errors.join_refused()
    return record


def check_not_banned(member: Json) -> None:
    if admission.is_banned(member):
        raise errors.join_refused()


def leave(call: Call) -> Json:
    if profiles.require_profile(call).get("team_ref"):
        profiles.require_credential(call)
        with profiles.locked(call), access.Store(call) as store:
            profile, credential = profiles.require_profile(call), profiles.require_credential(call)
            if team_ref := profile.get("team_ref"):
                membership.withdraw(call, store, profile, credential["principal_ref"])
                profiles.save_credential(call, store, {**credential, "last_team_ref": team_ref})
                return render.leave_result(team_ref, credential["principal_ref"])
    return leave_again(profiles.require_credential(call))


def leave_again(credential: Json) -> Json:
    if not credential.get("last_team_ref"):
        raise profiles.no_team_bound()
    return render.leave_result(credential["last_team_ref"], credential["principal_ref"])


def members(call: Call) -> Json:
    with access.Caller(call, profiles.require_identity(call)) as caller:
        return roster(caller)


def roster(caller: Caller) -> Json:
    listed = roster_members(caller.team)
    owned: dict[str, list[Json]] = {}
    for session in caller.team.sessions():
        owned.setdefault(session["principal_ref"], []).append(session)
    records = [roster_record(member, owned.get(member["principal_ref"], []), caller.now) for member in listed]
    return render.members_result(caller.team_record, records, caller.now)


def roster_members(team: Team) -> list[Json]:
    return [member for member in team.members() if access.is_active(member)]


def roster_record(member: Json, sessions: list[Json], now: int) -> Json:
    seen = [clock.parse_time(record["last_seen_at"]) for record in (member, *sessions) if "last_seen_at" in record]
    record = render.member_record(member, max(seen, default=None), session_count(sessions, now))
    return {**record, **shown_version(member)}


def shown_version(member: Json) -> Json:
    return {"joined_secret_version": membership.joined_version(member)}


def session_count(sessions: list[Json], now: int) -> int:
    """Offline sessions count too (4.4.10.i)."""
    return len(sessions)
