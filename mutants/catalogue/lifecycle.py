"""Flaws in a session's life: its state, its closing and its resuming (4.5.8)."""

from __future__ import annotations

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original


@mutant(
    "listed-never-idle",
    replaces="adapter_fs.rules.leases:state_of",
    only="session list",
    breaks="4.5.8.a",
    fails={("X-15", "X-43", "X-47", "X-48"): "It reads the state of an idle session from the list."},
    pure=True,
)
def call_the_living_active(session: fs.aliases.Json, now: int) -> str:
    """Lists every live session as `active`, idle or not."""
    return "active" if fs.rules.leases.is_live(session, now) else "offline"


@mutant(
    "leases-never-lapse",
    replaces="adapter_fs.rules.leases:has_lapsed",
    only="session list",
    breaks="4.5.8.a",
    fails={("C-14", "X-53"): "It lets a lease run out, and expects the list to say `offline`."},
    pure=True,
)
def never_lapse(session: fs.aliases.Json, now: int) -> bool:
    """Lists a session as live until it is closed, whatever its lease."""
    return False


@mutant(
    "second-close-conflicts",
    replaces="adapter_fs.rules.leases:close",
    only="session close",
    breaks="4.5.8.b",
    fails={"C-15": "It closes a session twice."},
    when=lambda team, session: fs.rules.access.is_closed(session),
)
def close_only_once(original: Original[None], team: fs.store.teams.Team, session: fs.aliases.Json) -> None:
    """Refuses to close a session that is closed."""
    fs.rules.access.check_open(session)
    original(team, session)


@mutant(
    "closed-may-send",
    replaces="adapter_fs.rules.access:is_closed",
    only="message send",
    breaks="4.5.8.c",
    fails={("C-08", "C-31", "X-54"): "It sends from a closed session, and expects `conflict`."},
    pure=True,
)
def overlook_the_closing(session: fs.aliases.Json) -> bool:
    """Accepts a message from a closed session."""
    return False


@mutant(
    "watch-beats-when-closed",
    replaces="adapter_fs.rules.access:check_open",
    only="message watch",
    breaks=["4.5.8.c", "4.4.9.h"],
    fails={"X-50": "It closes a watched session, and then sends the watch a heartbeat."},
    pure=True,
)
def skip_the_check(session: fs.aliases.Json) -> None:
    """Answers `heartbeat_ok` on the watch of a closed session."""


@mutant(
    "lapsed-take-no-mail",
    replaces="adapter_fs.verbs.send:find_recipient",
    breaks="4.5.8.d",
    fails={"X-53": "It sends to a session whose lease has run out."},
    pure=True,
)
def require_a_lease(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, session_id: str
) -> fs.aliases.Json:
    """Refuses a message to a session whose lease has run out."""
    recipient = original(caller, session_id)
    if fs.rules.leases.has_lapsed(recipient, caller.now):
        raise fs.errors.not_found()
    return recipient


@mutant(
    "name-reuses-closed-id",
    replaces="adapter_fs.verbs.session:build_session",
    breaks="4.5.8.e",
    fails={"X-44": "It registers under the name of a session that it has closed."},
    pure=True,
)
def reuse_the_row(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, *rest: object
) -> fs.aliases.Json:
    """Gives a new session the id of the caller's closed session of the same name."""
    session = original(caller, *rest)
    if caller.team.session(session["session_id"]):  # a resume
        return session
    for earlier in filter(fs.rules.access.is_closed, caller.team.sessions()):
        if all(earlier[name] == session[name] for name in ("principal_ref", "session_name")):
            session["session_id"] = earlier["session_id"]
    return session


@mutant(
    "resume-keeps-old-metadata",
    replaces="adapter_fs.verbs.session:reopen",
    breaks="4.5.8.f",
    fails={"X-55": "It resumes with another `inbound` and `model`, and reads the record."},
    pure=True,
)
def update_the_name_alone(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    earlier: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """On resume, keeps the session's old `inbound` and `model`."""
    return original(caller, earlier, request | fs.wire.render.pick(earlier, "inbound", "model"))


@mutant(
    "resume-empties-inbox",
    replaces="adapter_fs.verbs.session:reopen",
    breaks="4.5.8.f",
    fails={
        ("C-19", "C-31", "X-55"): "It resumes a session that has a pending message, and then receives.",
        "X-76": "After a resume, it replies to a message that was still pending.",
        ("X-166", "X-170"): "It looks for a waiting message after a resume.",
        "X-173": "It reads the inbox after each resume.",
        "X-74": "It resumes a session whose inbox is at the cap, and expects the cap to hold.",
    },
)
def start_with_no_mail(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    earlier: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """Loses the pending messages on resume, as SQL's `REPLACE` does with a cascade."""
    for entry in fs.store.mailbox.pending_entries(fs.store.mailbox.Mailbox(caller.team, earlier["session_id"])):
        caller.store.delete(entry.path)
    return original(caller, earlier, request)


@mutant(
    "resume-needs-a-close",
    replaces="adapter_fs.rules.leases:check_resumable",
    breaks="4.5.8.f",
    fails={"C-19b": "It resumes a session whose lease has run out."},
    pure=True,
)
def overlook_the_lease(original: Original[None], session: fs.aliases.Json, now: int) -> None:
    """Takes a session whose lease has run out for a live one, and so will not resume it."""
    original(session, 0)


@mutant(
    "refused-resume-renames",
    replaces="adapter_fs.verbs.session:resume",
    breaks="4.5.8.g",
    fails={
        ("C-19b", "X-55"): "It reads the name after a refused resume of a live session.",
        "X-88": "It expects the winner's name after a race of resumes, and each loser has stored its own.",
        "X-90": "It looks for the label of a refused resume, which the same early write stores.",
        "X-165": "It tries to resume a live session, and then reads its name.",
    },
)
def write_before_checking(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, session_id: str, request: fs.aliases.Json
) -> fs.aliases.Json:
    """Stores the new name before it finds that the session is live."""
    earlier = fs.rules.access.owned_session(caller, session_id)
    caller.team.save_session({**earlier, "session_name": request["session_name"]})
    caller.store.commit()
    return original(caller, session_id, request)


@mutant(
    "resumes-race",
    replaces="adapter_fs.verbs.session:reopen",
    breaks="4.5.8.g",
    fails={
        "X-88": "It resumes one session several times at once, and counts the winners.",
        "X-151": "It races two resumes of one session.",
    },
)
def reopen_later(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    earlier: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """Lets go of the lock between finding a session resumable and reopening it."""
    import time

    caller.store.__exit__(None)
    time.sleep(1)
    caller.store.__enter__()
    caller.check_in()  # Or a leave in between would be a second flaw, seen only if the resume came first.
    return original(caller, earlier, request)
