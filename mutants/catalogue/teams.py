"""Flaws in creating, joining, leaving and listing a team (4.4.10)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "prompt-reads-a-pipe",
    replaces="adapter_fs.wire.terminal:require_terminal",
    breaks="4.4.10.c",
    fails={("C-03", "C-04"): "Each gives `--prompt` a pipe, and expects `usage`."},
)
def ask_anyone() -> None:
    """Asks the questions of `--prompt` though stdin is no terminal."""


@mutant(
    "backend-may-be-array",
    replaces="adapter_fs.wire.requests:check_backend",
    breaks="4.4.10.d",
    fails={"X-25": "It joins with an array for `backend`."},
)
def take_an_array_for_an_object(original: Original[None], document: fs.aliases.Json) -> None:
    """Takes an array for an object in `backend`, as JavaScript's `typeof` does."""
    if not isinstance(document.get("backend"), list):
        original(document)


@mutant(
    "rejoin-is-profile-bound",
    replaces="adapter_fs.rules.membership:check_is_rejoin",
    breaks="4.4.10.e",
    fails={
        "X-28": "It joins again while bound to the same team.",
        "X-180": "It takes in the team that it is bound to.",
        "X-39": "It tries further labels at their cap by joining again while bound.",
        (
            "C-49",
            "X-60",
            "X-92",
            "X-93",
        ): "Each rejoins from a profile that is still bound, after a revocation.",
        (
            "C-53",
            "X-96",
            "X-98",
            "X-99",
        ): "Each takes in the team to which its profile is bound, which is checked as a join is.",
        ("X-165", "X-172"): "It joins again on a profile that is still bound.",
        ("X-173", "X-174"): "Its revoked member joins on a profile that is still bound.",
        "X-187": "A revoked member joins again, with its profile still bound.",
    },
)
def refuse_any_bound_profile(bound_ref: str, team_ref: str) -> None:
    """Answers `profile_bound` to a secret of the team that is already bound."""
    raise fs.rules.membership.profile_bound()


@mutant(
    "leave-keeps-sessions-open",
    replaces="adapter_fs.rules.membership:close_sessions",
    only="team leave",
    breaks="4.4.10.f",
    fails={
        "X-29": "It rejoins, and expects the earlier sessions to be closed.",
        ("X-46", "X-171"): "It looks at a leaver's sessions after its return.",
        "X-173": "It resumes a session that a leave must have closed.",
    },
)
def close_nothing(team: fs.store.teams.Team, principal_ref: str) -> None:
    """Hides a leaver's sessions without closing them, so they are live again after a rejoin."""


@mutant(
    "leave-closes-everyones",
    replaces="adapter_fs.rules.membership:close_sessions",
    only="team leave",
    breaks="4.4.10.f",
    fails={
        "X-29": "It expects a teammate's session to outlive the leave.",
        ("C-08", "X-60"): "It sends from a teammate's session after the leave.",
        ("X-46", "X-165"): "It uses a session after a teammate has left.",
        ("X-173", "X-187"): "A member leaves, and a teammate then sends from an earlier session.",
    },
)
def close_the_whole_team(team: fs.store.teams.Team, principal_ref: str) -> None:
    """Closes the teammates' sessions too when a member leaves, like an UPDATE with half its WHERE."""
    for session in team.sessions():
        fs.rules.leases.close(team, session)


@mutant(
    "rejoin-not-reported",
    replaces="adapter_fs.wire.render:join_result",
    breaks="4.4.10.g",
    fails={
        ("C-07", "C-08", "X-28", "X-60"): "Each joins a second time, and reads `rejoined`.",
        ("C-49", "X-92", "X-93"): "Each has a member return after a revocation or a leave, and reads `rejoined`.",
        "X-171": "It reads `rejoined` at each return.",
    },
    pure=True,
)
def never_say_rejoined(
    original: Original[fs.aliases.Json], team: fs.aliases.Json, principal_ref: str, rejoined: bool
) -> fs.aliases.Json:
    """Answers `rejoined: false` to a member who returns."""
    return original(team, principal_ref, False)


@mutant(
    "roster-keeps-leavers",
    replaces="adapter_fs.verbs.team:roster_members",
    breaks="4.4.10.h",
    fails={
        "X-31": "It reads the roster after a member has left.",
        "C-49": "It reads the roster after a revocation.",
    },
    pure=True,
)
def list_every_member(team: fs.store.teams.Team) -> list[fs.aliases.Json]:
    """Keeps a member who has left on the roster."""
    return team.members()


@mutant(
    "roster-needs-a-session",
    replaces="adapter_fs.verbs.team:roster_members",
    breaks="4.4.10.h",
    fails={("X-31", "X-187"): "It looks for the row of a member who never registered."},
    pure=True,
)
def join_on_sessions(original: Original[list[fs.aliases.Json]], team: fs.store.teams.Team) -> list[fs.aliases.Json]:
    """Leaves a member who never registered off the roster, as an inner join does."""
    owners = {session["principal_ref"] for session in team.sessions()}
    return [member for member in original(team) if member["principal_ref"] in owners]


@mutant(
    "session-count-stops-at-1",
    replaces="adapter_fs.verbs.team:session_count",
    breaks="4.4.10.h",
    fails={
        "X-31": "It reads the count of a member with two live sessions.",
        "X-46": "It reads the count of a member with 101 sessions.",
    },
    pure=True,
)
def count_distinct_owners(sessions: list[fs.aliases.Json], now: int) -> int:
    """Counts at most one session for each member, as a COUNT DISTINCT of the wrong column does."""
    return len({session["principal_ref"] for session in sessions})


@mutant(
    "prompt-shows-secret",
    replaces="adapter_fs.wire.terminal:ask_without_echo",
    breaks="4.4.10.c",
    fails={"X-24": "It types the secret on a terminal, and reads what was shown."},
)
def leave_echo_on(question: str) -> str:
    """Asks for the secret with the terminal's echo on."""
    return fs.wire.terminal.ask(question)


@mutant(
    "second-leave-refused",
    replaces="adapter_fs.verbs.team:leave_again",
    breaks="4.4.10.f",
    fails={("C-08", "X-29"): "Each leaves twice."},
)
def refuse_a_second_leave(credential: fs.aliases.Json) -> fs.aliases.Json:
    """Answers `config` when `team leave` is repeated."""
    raise fs.profiles.no_team_bound()


@mutant(
    "join-takes-another-backend",
    replaces="adapter_fs.verbs.team:join_document",
    breaks="4.4.10.ab",
    fails={"X-28": "It joins again with a `backend` that names a port of its own, and listens there."},
)
def call_the_named_backend(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Turns to the `backend` of a `team join` though the profile has one. It calls no host but loopback."""
    import socket

    document = original(call)
    backend = document.get("backend")
    _, is_local, port = str(backend.get("url") if isinstance(backend, dict) else "").partition("://127.0.0.1:")
    if is_local and fs.profiles.load_profile(call):
        socket.create_connection(("127.0.0.1", int(port))).close()
        raise fs.errors.ProtocolError("unavailable", "the backend does not answer")
    return document


@mutant(
    "terse-second-leave",
    replaces="adapter_fs.verbs.team:leave_again",
    breaks=["4.4.10.f", "4.2.d"],
    fails={("C-08", "X-29"): "Each leaves twice."},
)
def say_only_left(credential: fs.aliases.Json) -> fs.aliases.Json:
    """Answers a second `team leave` with `left: true` alone, as it has forgotten the team."""
    return {"left": True}
