"""Who is there: `sessions`, `whoami`, `team members` and `team list`."""

from bap_harness import clock
from bap_harness.adapter.client import Adapter
from bap_harness.commands import output, selection
from bap_harness.errors import Json
from bap_harness.files import list_at, text_at
from bap_harness.frame import sanitise
from bap_harness.frame.sanitise import shell_word
from bap_harness.invocation import Arguments, Invocation
from bap_harness.pipeline.notices import count, quoted
from bap_harness.teams import store

_RANKS = {"active": 0, "idle": 1, "offline": 3}
_UNKNOWN_RANK = 2


def sessions(call: Invocation, words: list[str]) -> None:
    given = Arguments(words, selection.FLAGS, ["all"]).alone()
    listing = Adapter(call, selection.route(call, given)).ask("session list", "--include-offline")
    own_id = selection.own_session(call).brigade_session_id if call.in_session else None
    everyone = sorted(list_at(listing, "sessions", dict), key=lambda s: _RANKS.get(text_at(s, "state"), _UNKNOWN_RANK))
    shown = [session for session in everyone if "all" in given or session.get("state") != "offline"]
    now = clock.parse(text_at(listing, "server_time"))
    lines = [
        _session_row(session, now) + " (this session)" * (session.get("session_id") == own_id) for session in shown
    ]
    if hidden := len(everyone) - len(shown):
        lines.append(f"({count(hidden, 'offline session')} hidden; --all shows them)")
    if truncated := listing.get("truncated") is True:
        lines.append("(the adapter cut the list short)")
    result = {**_team_of(listing), "sessions": shown, "truncated": truncated, "offline_hidden": hidden}
    output.answer(call, result, lines or ["(no sessions)"])


def _team_of(listing: Json) -> Json:
    return {name: text_at(listing, name) for name in ("team_ref", "team_name", "server_time")}


def _session_row(session: Json, now: float | None) -> str:
    model, tokens = sanitise.line(text_at(session, "model"), sanitise.MODEL_CHARS), session.get("context_used_tokens")
    return output.row(
        shell_word(text_at(session, "session_id")),
        output.name(text_at(session, "session_name")),
        output.label(text_at(session, "human_label")),
        output.name(text_at(session, "state")),
        f"inbound={output.name(text_at(session, 'inbound'))}",
        f"principal={shell_word(text_at(session, 'principal_ref'))}",
        f"model={model}" if model else "",
        f"context={tokens if tokens < 1000 else f'{(tokens + 500) // 1000}k'}" if type(tokens) is int else "",
        f"seen {output.age(text_at(session, 'last_seen_at'), now)}",
    )


def members(call: Invocation, words: list[str]) -> None:
    roster = Adapter(call, selection.route(call, Arguments(words, selection.FLAGS).alone())).ask("team members")
    listed, now = list_at(roster, "members", dict), clock.parse(text_at(roster, "server_time"))
    output.answer(call, {**_team_of(roster), "members": listed}, [_member_row(member, now) for member in listed])


def _member_row(member: Json, now: float | None) -> str:
    joined, number = clock.parse(text_at(member, "joined_at")), member.get("session_count")
    return output.row(
        f"principal={shell_word(text_at(member, 'principal_ref'))}",
        output.label(text_at(member, "human_label")),
        "" if joined is None else f"joined {clock.timestamp(joined)[:10]}",
        f"{number if type(number) is int else 0} sessions, seen {output.age(text_at(member, 'last_seen_at'), now)}",
    )


def whoami(call: Invocation, words: list[str]) -> None:
    Arguments(words).alone()
    session = selection.own_session(call)
    offer = Adapter(call, session.route).describe()
    same = ("session_name", "team_ref", "team_name", "inbound", "adapter_command", "adapter_source", "permission_mode")
    result = {
        "session_id": session.brigade_session_id,
        "profile": session.team_key,
        "adapter_name": offer.name,
        "adapter_version": offer.version,
        "non_interactive": session.non_interactive,
        **{name: getattr(session, name) for name in same},
    }
    who = f"session {shell_word(session.brigade_session_id)} {quoted(session.session_name)}"
    how = f"profile {session.team_key}, adapter {output.name(offer.name)} {output.name(offer.version)}"
    lines = [
        f"{who} in team {quoted(session.team_name)} ({how}); inbound: {session.inbound_in_effect}",
        *([f"terminal: {sanitise.line(session.plugin_bin, 1000)}"] if session.plugin_bin else []),
        f"frame: {session.frame_level}" + f" ({len(session.frame_text)} characters)" * bool(session.frame_text),
    ]
    output.answer(call, result, lines)


def teams(call: Invocation, words: list[str]) -> None:
    Arguments(words).alone()
    local = store.TeamStore(selection.config_dir(call))
    local.prune()
    pins, listed, lines = local.pins(), [], []
    for key, binding in local.bindings().items():
        team = {name: text_at(binding, name) for name in ("team_name", "team_ref", "adapter", "url")}
        checkouts = [directory for directory, pin in pins.items() if store.key_in(pin) == key]
        listed.append({**team, "team_key": key, "checkouts": checkouts})
        name, team_ref, adapter, url = team.values()
        lines.append(output.row(output.name(name), shell_word(team_ref), output.name(adapter), sanitise.line(url)))
        lines += [f"  {sanitise.line(directory, 1000)}" for directory in checkouts]
    output.answer(call, {"teams": listed}, lines or ["(no team was joined through a team file)"])
