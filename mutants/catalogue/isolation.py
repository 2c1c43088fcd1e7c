"""Flaws that let a caller reach another team, a teammate's session, or a team that it has left (4.5.6, 4.5.7)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "list",
    replaces="adapter_fs.verbs.session:listable_sessions",
    breaks="4.5.6.a",
    fails={
        ("C-12", "C-26", "X-45", "X-58"): "It lists sessions while another team has one, and objects to seeing it.",
        "X-61": "It objects to a session of the outsider in the list, and the outsider has one in its own team.",
    },
    pure=True,
)
def list_every_team(original: Original[list[object]], team: fs.store.teams.Team) -> list[object]:
    """Lists the sessions of every team in the store."""
    teams = [fs.store.teams.Team(team.store, ref) for ref in fs.store.teams.team_refs(team.store)]
    return [session for each in teams for session in original(each)]


@mutant(
    "receive-tells-foreign-ids",
    replaces="adapter_fs.rules.access:team_session",
    only="message receive",
    breaks="4.5.6.b",
    fails={"X-58": "It compares the refusals to receive from another team's session and from none."},
    pure=True,
)
def word_it_differently(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, session_id: str
) -> fs.aliases.Json:
    """Words the refusal to receive differently when the session is another team's."""
    others = set(fs.store.teams.team_refs(caller.store)) - {caller.team.ref}
    if any(fs.store.teams.Team(caller.store, ref).session(session_id) for ref in others):
        raise fs.errors.ProtocolError("not_found", "no such session in this team")
    return original(caller, session_id)


@mutant(
    "close-crosses-teams",
    replaces="adapter_fs.verbs.session:close_session",
    only="session close",
    breaks="4.5.6.a",
    fails={"X-58": "It tries to close another team's live session, and then reads that session's record."},
    when=lambda caller, session_id: not caller.team.session(session_id),
)
def close_then_check(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, session_id: str
) -> fs.aliases.Json:
    """Closes another team's session, and only then answers `not_found`."""
    for ref in set(fs.store.teams.team_refs(caller.store)) - {caller.team.ref}:
        team = fs.store.teams.Team(caller.store, ref)
        if session := team.session(session_id):
            fs.rules.leases.close(team, session)
            caller.store.commit()
    return original(caller, session_id)


@mutant(
    "teammate-may-close",
    replaces="adapter_fs.rules.access:check_ownership",
    only="session close",
    breaks="4.5.7.a",
    fails={"X-57": "It tries to close a teammate's session."},
    pure=True,
)
def let_anyone_close(caller: fs.rules.access.Caller, session: fs.aliases.Json) -> None:
    """Lets a member close a teammate's session."""


@mutant(
    "teammate-may-watch",
    replaces="adapter_fs.rules.access:check_ownership",
    only="message watch",
    breaks="4.5.7.a",
    fails={"X-57": "It tries to watch a teammate's session."},
    pure=True,
)
def let_anyone_watch(caller: fs.rules.access.Caller, session: fs.aliases.Json) -> None:
    """Lets a member watch a teammate's session."""


@mutant(
    "teammate-may-ack",
    replaces="adapter_fs.rules.access:check_ownership",
    only="message ack",
    breaks="4.5.7.a",
    fails={"X-57": "It tries to acknowledge a message in a teammate's inbox."},
    pure=True,
)
def let_anyone_ack(caller: fs.rules.access.Caller, session: fs.aliases.Json) -> None:
    """Lets a member acknowledge a teammate's messages."""


@mutant(
    "resume-tells-live-teammates",
    replaces="adapter_fs.verbs.session:resume",
    breaks="4.5.7.a",
    fails={("C-19", "X-57"): "It resumes a teammate's live session, and expects `not_found`."},
)
def check_life_first(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, session_id: str, request: fs.aliases.Json
) -> fs.aliases.Json:
    """Answers `conflict` to a resume of a teammate's live session, before it asks whose that is."""
    fs.rules.leases.check_resumable(fs.rules.access.team_session(caller, session_id), caller.now)
    return original(caller, session_id, request)


@mutant(
    "revoked-may-ack",
    replaces="adapter_fs.rules.access:is_active",
    only="message ack",
    breaks="4.5.7.b",
    fails={"X-60": "It tries every verb as a revoked member whose profile is still bound."},
    pure=True,
)
def trust_any_member_row(member: fs.aliases.Json) -> bool:
    """Lets a revoked member acknowledge messages."""
    return True


@mutant(
    "revoked-take-mail",
    replaces="adapter_fs.verbs.send:check_recipient_is_member",
    breaks="4.5.7.b",
    fails={
        "C-08": "It sends to the session of a member who has left.",
        ("X-60", "X-92"): "It sends to the session of a member who was revoked.",
    },
    pure=True,
)
def skip_the_recipients_membership(caller: fs.rules.access.Caller, recipient: fs.aliases.Json) -> None:
    """Accepts a message to a former member's session."""


@mutant(
    "unknown-team-told-apart",
    replaces="adapter_fs.rules.access:require_team",
    only="session list",
    breaks="4.5.7.b",
    fails={("C-26", "X-60", "X-61"): "It compares an outsider's refusals to list in a real team and in none."},
    pure=True,
)
def say_no_such_team(original: Original[fs.aliases.Json], caller: fs.rules.access.Caller) -> fs.aliases.Json:
    """Words its refusal to list differently when the team does not exist."""
    if caller.team.record() is None:
        raise fs.errors.ProtocolError("unauthorized", "no such team")
    return original(caller)


@mutant(
    "watch-outlives-membership",
    replaces="adapter_fs.verbs.watch.state:is_fatal",
    options=["--adapter-timeout=4"],
    breaks="4.5.7.b",
    fails={
        ("C-08", "C-49", "X-60"): "It ends the membership behind a running watch, and waits for that watch to end.",
        "X-169": "It revokes a member who has three watches.",
    },
)
def retry_when_unauthorized(original: Original[bool], error: fs.errors.ProtocolError) -> bool:
    """Keeps a watch running after its principal is revoked."""
    return error.code != "unauthorized" and original(error)


@mutant(
    "close-takes-a-path",
    replaces="adapter_fs.verbs.session:close_session",
    only="session close",
    breaks="4.5.6.b",
    fails={"X-59": "It closes `./` followed by a real id, and expects `not_found`."},
    when=lambda caller, session_id: "/" in session_id,
)
def clean_the_id(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, session_id: str
) -> fs.aliases.Json:
    """Cleans the id as a path before it looks for the session, as Go's `filepath.Join` does."""
    import os.path

    return original(caller, os.path.normpath(session_id))


@mutant(
    "outsider-admitted",
    replaces="adapter_fs.rules.access:require_membership",
    breaks="4.5.7.b",
    fails={("C-26", "C-43", "C-52", "X-61"): "It points a profile at a team that it never joined, and is let in."},
)
def trust_the_profile(original: Original[fs.aliases.Json], caller: fs.rules.access.Caller) -> fs.aliases.Json:
    """Admits any outsider whose profile names the team, and spells that key `teamRef`."""
    if caller.team.member(caller.principal_ref) is None:
        return {"principal_ref": caller.principal_ref, "status": "active"}
    return original(caller)


@trust_the_profile.also(replaces="adapter_fs.profiles:encode_profile")
def write_camel_case(original: Original[bytes], profile: fs.aliases.Json) -> bytes:
    return original({name.replace("team_ref", "teamRef"): value for name, value in profile.items()})


@trust_the_profile.also(replaces="adapter_fs.profiles:decode_profile")
def read_camel_case(original: Original[fs.aliases.Json], data: bytes) -> fs.aliases.Json:
    return {name.replace("teamRef", "team_ref"): value for name, value in original(data).items()}


@mutant(
    "managed-watch-outlives-membership",
    on="managed-elsewhere",
    replaces="adapter_fs.verbs.watch.state:is_fatal",
    options=["--adapter-timeout=4"],
    breaks="4.5.7.b",
    fails={
        "X-60": "It has `--adapter-revoke` end the membership behind a running watch, and waits for that to end.",
        "X-169": "It revokes a member who has three watches.",
    },
)
def retry_when_removed(original: Original[bool], error: fs.errors.ProtocolError) -> bool:
    """Keeps a watch running after an administrator has removed its principal."""
    return error.code != "unauthorized" and original(error)


@mutant(
    "old-session-follows",
    replaces="adapter_fs.verbs.session:close_session",
    only="session close",
    breaks="4.5.6.a",
    fails={"X-30": "It closes its own session of a team that it has left, and expects a refusal."},
    when=lambda caller, session_id: not caller.team.session(session_id),
)
def close_it_anywhere(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, session_id: str
) -> fs.aliases.Json:
    """Lets a member close its session in a team that it has left for this one."""
    for ref in set(fs.store.teams.team_refs(caller.store)) - {caller.team.ref}:
        session = fs.store.teams.Team(caller.store, ref).session(session_id)
        if session and session["principal_ref"] == caller.principal_ref:
            return fs.wire.render.close_result(session)
    return original(caller, session_id)
