"""The commands on a watch's stdin. Each acts as its verb does (4.4.9.h)."""

from __future__ import annotations

from adapter_fs import advertised, errors
from adapter_fs.verbs import inbox, session
from adapter_fs.verbs.watch import state
from adapter_fs.wire import codec, render, requests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.verbs.watch.state import Watch


def takes_commands() -> bool:
    return "message.watch.stdin_commands" in advertised.capabilities()


def handle_line(watch: Watch, line: bytes | None) -> None:
    if not takes_commands():
        return
    if line is None:
        on_long_line(watch)
    elif line.strip():
        try:
            command = codec.decode_request(line)
        except errors.ProtocolError:
            on_malformed_line(watch)
        else:
            run_command(watch, command)


def run_command(watch: Watch, command: Json) -> None:
    try:
        match command.get("type"):
            case "ack":
                ack(watch, command)
            case "heartbeat":
                heartbeat(watch, command)
            case "close":
                close(watch)
            case _:
                on_unknown_type(watch)
    except (errors.ProtocolError, OSError) as error:
        on_refusal(watch, error)


def on_long_line(watch: Watch) -> None:
    watch.call.log.write("warn", "dropped a line of stdin that is too long")


def on_malformed_line(watch: Watch) -> None:
    watch.call.log.write("warn", "ignored a line of stdin that is not a JSON object")


def on_unknown_type(watch: Watch) -> None:
    watch.call.log.write("warn", "ignored a command of an unknown type")


def on_refusal(watch: Watch, error: Exception) -> None:
    state.report_or_raise(watch, error)


def ack(watch: Watch, command: Json) -> None:
    message_ids = requests.message_ids(command)
    with state.enter_store(watch) as caller:
        acked, unknown = inbox.acknowledge(inbox.owned_mailbox(caller, watch.session_id), message_ids)
    state.emit(watch, render.acked_event(acked, unknown))


def heartbeat(watch: Watch, command: Json) -> None:
    request = requests.watch_heartbeat_request(command)
    with state.enter_store(watch) as caller:
        result = session.beat(caller, watch.session_id, request)
    state.emit(watch, render.heartbeat_ok_event(result))


def close(watch: Watch) -> None:
    watch.is_closing = True
    with state.enter_store(watch) as caller:
        session.close_session(caller, watch.session_id)
    raise state.Stop
