"""A legal build with the bounds that real backends set, which every case and the explorer must keep within."""

from __future__ import annotations

from mutants.catalogue import _tallies, fs, variant
from mutants.toolkit import Original

# No case outlasts a window, so a count never has to fall again.
MOST = {"team_create": 5, "register_session": 120, "join_attempts": 5}
MOST_HARNESS_CODEPOINTS = 32
MOST_SIGN_UPS = 30


def check_room(reason: str) -> None:
    if _tallies.count(reason) >= MOST[reason]:
        raise fs.errors.rate_limited(reason, 15 * 60 * 1000)


@variant("real-backend-bounds", replaces="adapter_fs.rules.membership:found", covers="4.5.12.j")
def limit_new_teams(original: Original[fs.aliases.Json], *arguments: object) -> fs.aliases.Json:
    """Allows a principal 5 new teams, 120 new sessions and 5 failed joins."""
    check_room("team_create")
    _tallies.add_one("team_create")
    return original(*arguments)


@limit_new_teams.also(replaces="adapter_fs.verbs.session:new_session")
def limit_new_sessions(
    original: Original[fs.aliases.Json], caller: fs.rules.access.Caller, request: fs.aliases.Json
) -> fs.aliases.Json:
    check_room("register_session")
    _tallies.add_one("register_session")
    return original(caller, request)


@limit_new_teams.also(replaces="adapter_fs.cli:dispatch", only=["team join", "team take-in"])
def limit_failed_joins(original: Original[object], call: fs.invocation.Call) -> object:
    check_room("join_attempts")
    try:
        return original(call)
    except fs.errors.ProtocolError as refusal:
        if refusal.code == "unauthorized" or refusal.details.get("reason") == "other_join_secret":
            _tallies.add_one("join_attempts")
        raise


@limit_new_teams.also(replaces="adapter_fs.wire.requests:send_request")
def refuse_a_send_to_oneself(original: Original[fs.aliases.Json], document: fs.aliases.Json) -> fs.aliases.Json:
    """Refuses a send from a session to itself."""
    request = original(document)
    if request["sender_session_id"] == request["recipient_session_id"]:
        raise fs.errors.invalid("recipient_session_id", "invalid_value", "is the sender")
    return request


@limit_new_teams.also(replaces="adapter_fs.wire.requests:register_request")
def cap_the_harness(original: Original[fs.aliases.Json], document: fs.aliases.Json) -> fs.aliases.Json:
    """Caps `harness` and `harness_version` at 32 code points."""
    request = original(document)
    for member in ("harness", "harness_version"):
        if len(request[member]) > MOST_HARNESS_CODEPOINTS:
            raise fs.errors.too_long(member, MOST_HARNESS_CODEPOINTS, len(request[member]), "codepoints")
    return request


@variant(
    "thirty-sign-ups",
    on="real-backend-bounds",
    replaces="adapter_fs.profiles:new_credential",
    covers="4.5.12.j",
    options="--adapter-accounts=30",
)
def limit_sign_ups(original: Original[fs.aliases.Json], profile: fs.aliases.Json, now: int) -> fs.aliases.Json:
    """Signs up 30 principals in all, as a hosted platform does in an hour."""
    if _tallies.add_one("sign_ups", of_everybody=True) > MOST_SIGN_UPS:
        raise fs.errors.rate_limited("sign_ups", 60 * 60 * 1000)
    return original(profile, now)
