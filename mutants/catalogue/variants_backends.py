"""Legal builds that behave as an adapter on a networked backend does."""

from __future__ import annotations

from mutants.catalogue import fs, variant
from mutants.toolkit import Original

SESSION_VERBS = (
    "session heartbeat",
    "session close",
    "message send",
    "message receive",
    "message ack",
    "message watch",
)

_senders: list[str] = []
_fatal: list[bool] = []


@variant(
    "judges-by-the-session",
    replaces="adapter_fs.rules.access:Caller.check_in",
    only=SESSION_VERBS,
    covers=["4.5.6.a", "4.5.7.b"],
)
def enter_the_sessions_team(original: Original[None], caller: fs.rules.access.Caller) -> None:
    """Sends the profile's team only to register and to list. Other verbs go by the team of the session they name."""
    session_id = caller.call.flags.get("session") or _senders[-1]
    for ref in fs.store.teams.team_refs(caller.store):
        caller.team = fs.store.teams.Team(caller.store, ref)
        if (caller.team.session(session_id) or {}).get("principal_ref") == caller.principal_ref:
            return original(caller)
    raise fs.errors.not_found()


@enter_the_sessions_team.also(replaces="adapter_fs.wire.requests:send_request")
def note_the_sender(original: Original[fs.aliases.Json], document: fs.aliases.Json) -> fs.aliases.Json:
    request = original(document)
    _senders.append(request["sender_session_id"])
    return request


@variant(
    "needs-init",
    replaces="adapter_fs.argv:flags_of",
    covers="4.4.1.c",
    options="--adapter-init=profile init --url https://backend.example",
)
def take_a_url(original: Original[tuple[str, ...]], command: str) -> tuple[str, ...]:
    """Lets a profile enter a team only once `profile init --url URL` has told it of a backend."""
    return (*original(command), "url") if command == "profile init" else original(command)


@take_a_url.also(replaces="adapter_fs.verbs.profile:init")
def insist_on_the_url(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    if "url" not in call.flags:
        raise fs.errors.usage("--url is required")
    return original(call)


@take_a_url.also(replaces="adapter_fs.profiles:new_profile", only=("team create", "team join", "team take-in"))
def make_no_profile(now: int) -> fs.aliases.Json:
    raise fs.errors.config("no_backend", "the profile has no backend: run `profile init`")


@variant("slow-to-end-a-watch", replaces="adapter_fs.verbs.watch.state:is_fatal", covers="4.1.n")
def note_a_revocation(original: Original[bool], error: fs.errors.ProtocolError) -> bool:
    """Takes 3 s to exit once it has told a revoked member's watch that it is `unauthorized`."""
    _fatal.append(error.code == "unauthorized")
    return original(error)


@note_a_revocation.also(replaces="adapter_fs.cli:report_failure", only="message watch")
def linger(original: Original[int], call: fs.invocation.Call, cause: BaseException) -> int:
    import time

    status = original(call, cause)
    time.sleep(3 * any(_fatal))
    return status
