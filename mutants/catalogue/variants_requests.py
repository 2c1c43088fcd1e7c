"""Legal builds that read a request in another way (4.4.2.f, 4.4.4.a, 4.4.10.c)."""

from __future__ import annotations

from mutants.catalogue import fs, variant
from mutants.toolkit import Original

_piped: list[bytes] = []


@variant("document-beats-flags", replaces="adapter_fs.verbs.team:name_from_flag", covers="4.4.10.c")
def look_for_a_document(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Reads stdin even with `--name`, and passes over `--name` and `--label` if there is a document."""
    if data := fs.wire.streams.read_stdin():
        _piped.append(data)
        return fs.wire.codec.decode_request(data)
    return original(call)


@look_for_a_document.also(replaces="adapter_fs.verbs.team:label_from_flag")
def label_only_without_a_document(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    has_document = _piped or not ("name" in call.flags or call.switch("prompt"))
    return {} if has_document else original(call)


@variant(
    "empty-model-kept",
    replaces="adapter_fs.wire.requests:model",
    only=["session heartbeat", "message watch"],
    covers="4.4.4.a",
)
def take_empty_for_absent(original: Original[str | None], document: fs.aliases.Json) -> str | None:
    """Keeps the stored `model` when a heartbeat gives an empty one."""
    return original(document) or None


@variant("label-not-backdated", replaces="adapter_fs.verbs.session:set_label", covers="4.4.2.f")
def mark_the_earlier_sessions(original: Original[None], caller: fs.rules.access.Caller, label: str) -> None:
    """Lists without a label the sessions that a member had before a registration gave it one."""
    for session in caller.team.sessions():
        if session["principal_ref"] == caller.principal_ref:
            caller.team.save_session({**session, "is_unlabelled": True})
    original(caller, label)


@mark_the_earlier_sessions.also(
    replaces="adapter_fs.wire.render:session_record",
    only="session list",
    when=lambda session, *_, **__: "is_unlabelled" in session,
)
def leave_their_label_out(
    original: Original[fs.aliases.Json], session: fs.aliases.Json, owner: fs.aliases.Json, state: str, is_self: bool
) -> fs.aliases.Json:
    return original(session, {}, state, is_self)
