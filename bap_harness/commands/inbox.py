"""`inbox` and `inbox release`: the user's review of messages that wait, which a model cannot do for them."""

import time
from collections.abc import Iterator

from bap_harness import config
from bap_harness.adapter.client import Adapter
from bap_harness.commands import earlier, output, selection
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import sanitise
from bap_harness.frame.message import Message, message_of
from bap_harness.frame.sanitise import shell_word
from bap_harness.invocation import Arguments, Invocation, usage
from bap_harness.pipeline import notices
from bap_harness.pipeline.ledger import Held
from bap_harness.state import maps, pidfile
from bap_harness.state.inbox import InboxFiles
from bap_harness.state.maps import SessionMap

MOST_ENDED = 32
NOTHING_HELD = "No message is held."


def show(call: Invocation, words: list[str]) -> None:
    given = Arguments(words, ["session"]).alone()
    if not call.in_session:
        views = [_view(call, session) for session in _sessions(call, given, with_mail=True)]
        output.answer(call, {"sessions": views}, [line for view in views for line in _lines(view)] or [NOTHING_HELD])
    elif "session" in given:
        raise usage("--session is for a terminal")
    else:
        _show_count(call)


def _show_count(call: Invocation) -> None:
    record = _files(call, own := selection.own_session(call)).read_held()
    names = [entry.sender_name for entry in record.unreleased()]
    senders = notices.distinct(names)
    result = {"held": len(names), "senders": senders[: notices.MOST_NAMES], "senders_total": len(senders)}
    text = notices.held(names) if names else NOTHING_HELD
    mail = earlier.mail_beside(call, own)
    result |= {"dropped_total": record.dropped_total, "for_earlier_sessions": sum(len(m.message_ids) for m in mail)}
    output.answer(call, result, [text, *(each.notice for each in mail)])


def _files(call: Invocation, session: SessionMap) -> InboxFiles:
    return InboxFiles(config.sessions_state_dir(call.env), session.brigade_session_id)


def _sessions(call: Invocation, given: Arguments, *, with_mail: bool = False) -> list[SessionMap]:
    state_dir = config.sessions_state_dir(call.env)
    running = {each.brigade_session_id: each for each in maps.all_in(state_dir) if each.host_is_alive}
    ended = earlier.ended_sessions(state_dir)
    sessions = [*running.values(), *ended]
    if "session" not in given:
        shown = [each for each in running.values() if each.inbound != "accept"]
        shown += [mail.session for mail in earlier.mail_for(call, ended, MOST_ENDED)] if with_mail else []
        return [each for each in sessions if each in shown or _files(call, each).read_held().held]
    if not (named := [each for each in sessions if each.brigade_session_id == given["session"]]):
        raise HarnessError("not_found", "no session on this machine has that id")
    return named


def _view(call: Invocation, session: SessionMap) -> Json:
    record, on_server, error = _files(call, session).read_held(), {}, None
    try:
        adapter = Adapter(call, session.route, config.sessions_state_dir(call.env))
        received = filter(None, map(message_of, adapter.receive(session.brigade_session_id, earlier.RECEIVE_LIMIT)))
        on_server = {message.message_id: message for message in received}
    except HarnessError as failure:
        error = failure.code
    return {
        "session_id": session.brigade_session_id,
        "session_name": session.session_name,
        "team_name": session.team_name,
        "inbound": session.inbound,
        "resume": None if session.host_is_alive else earlier.how_to_resume(session),
        "held": len(record.unreleased()),
        "dropped_total": record.dropped_total,
        "receive_error": error,
        "messages": [_merged(record.held.get(id_), on_server.get(id_)) for id_ in {**record.held, **on_server}],
    }


def _merged(entry: Held | None, message: Message | None) -> Json:
    known = message or entry
    assert known
    shared = ("message_id", "sender_session_id", "sender_name", "sender_principal", "summary")
    return {
        **{name: getattr(known, name) for name in shared},
        "human_label": message.sender_label if message else "",
        "body": message.body if message else "",
        "received_at": entry.received_at if entry else message and message.created_at,
        "released_at": (entry and entry.released_at) or None,
        "recorded": entry is not None,
        "on_server": message is not None,
    }


def _lines(view: Json) -> Iterator[str]:
    who = f"session {shell_word(view['session_id'])} {notices.quoted(view['session_name'])}"
    dropped = f", {view['dropped_total']} no longer recorded" * bool(view["dropped_total"])
    yield f"{who} in team {notices.quoted(view['team_name'])}; inbound: {view['inbound']}; {view['held']} held{dropped}"
    if view["resume"]:
        yield f"  It has ended. {view['resume']}"
    if view["receive_error"]:
        yield f"  (the adapter failed with {view['receive_error']}, so bodies cannot be shown)"
    for message in view["messages"]:
        yield "  " + output.row(
            shell_word(message["message_id"]),
            f"from {notices.quoted(message['sender_name'])}",
            f"principal={shell_word(message['sender_principal'])}",
            output.label(message["human_label"]),
            output.age(message["received_at"], time.time()),
            "(released)" * bool(message["released_at"]),
            "(not recorded as held)" * (not message["recorded"] and not view["resume"]),
            "(no longer on the server)" * (not message["on_server"] and not view["receive_error"]),
        )
        if summary := sanitise.line(message["summary"], sanitise.SUMMARY_CHARS):
            yield f"    summary: {summary}"
        yield from (f"    | {line}" for line in sanitise.clean(message["body"]).splitlines())


def release(call: Invocation, words: list[str]) -> None:
    given = Arguments(words, ["session"], ["all"])
    if ("all" in given) == bool(wanted := given.operands()):
        raise usage("give either --all or the ids of the messages to release")
    plan = []
    for session in _sessions(call, given):
        held = _files(call, session).read_held().held
        chosen = [id_ for id_, entry in held.items() if id_ in wanted or not (wanted or entry.released_at)]
        if session.inbound == "refuse" and (chosen or "session" in given):
            raise HarnessError("config", "the session refuses messages, so none can be released", "inbound_refuse")
        if chosen:
            plan.append((session, chosen))
    if set(wanted) - {id_ for _, chosen in plan for id_ in chosen}:
        raise HarnessError("invalid_input", "an id is not that of a held message; nothing was released", "not_held")

    released, lines = [], []
    for session, chosen in plan:
        _files(call, session).ask_release(chosen)
        session_id = session.brigade_session_id
        running = bool(pidfile.hosts_watching(config.sessions_state_dir(call.env), session_id))
        released.append({"session_id": session_id, "message_ids": chosen, "watcher_running": running})
        waiting = "" if running else ". No watcher is running, so delivery waits for the session's next prompt"
        lines.append(f"released {notices.count(len(chosen), 'message')} to session {shell_word(session_id)}{waiting}")
    output.answer(call, {"released": released}, lines or [NOTHING_HELD])
