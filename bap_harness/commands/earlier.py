"""Mail that waits for sessions which have ended, and how to get it."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from bap_harness import PROGRAM, config
from bap_harness.adapter.client import POLL_SECONDS, Adapter
from bap_harness.errors import HarnessError
from bap_harness.frame import sanitise
from bap_harness.frame.message import message_of
from bap_harness.invocation import Invocation
from bap_harness.pipeline.notices import count, quoted
from bap_harness.state import maps
from bap_harness.state.conversations import REPLACED, Conversations
from bap_harness.state.inbox import InboxFiles
from bap_harness.state.maps import SessionMap

MOST_ASKED = 8
"""Each costs a run of the adapter."""
RECEIVE_LIMIT = 100


class Mail(NamedTuple):
    session: SessionMap
    message_ids: list[str]

    @property
    def notice(self) -> str:
        what = f"{count(len(self.message_ids), 'message')} waiting for the earlier session"
        return f"Brigade: {what} {quoted(self.session.session_name)}. {how_to_resume(self.session)}"


def how_to_resume(session: SessionMap) -> str:
    """A conversation in which nothing was said has no transcript to resume, but its id can be used again."""
    if session.claude_session_id.startswith(REPLACED):
        command = f"{PROGRAM} inbox --session {sanitise.shell_word(session.brigade_session_id)}"
        return f"It cannot be resumed. `{command}` shows what waits, in a terminal."
    is_empty = session.transcript_path and not os.path.exists(session.transcript_path)
    flag = "--session-id" if is_empty else "--resume"
    return f"Resume it with `claude {flag} {sanitise.shell_word(session.claude_session_id)}`."


def ended_sessions(state_dir: str) -> list[SessionMap]:
    """Newest first. Of the conversations that shared a session, the newest that can be resumed stands for it."""
    current = maps.all_in(state_dir)
    running = {each.brigade_session_id for each in current if each.host_is_alive}
    known = [*Conversations(state_dir).newest_first(), *current]
    routes = {each.team_ref: each for each in reversed(known) if each.adapter_command}
    ended: dict[str, SessionMap] = {}
    for session in known:
        if session.brigade_session_id in running or session.team_ref not in routes:
            continue
        newer = ended.get(session.brigade_session_id)
        if not newer or (not os.path.exists(newer.transcript_path) and os.path.exists(session.transcript_path)):
            ended[session.brigade_session_id] = session if session.adapter_command else _routed(session, routes)
    return [each._replace(claude_pid=0) for each in ended.values()]  # The process may live on, after `/resume`.


def _routed(session: SessionMap, routes: dict[str, SessionMap]) -> SessionMap:
    """An older map has no route, so it gets that of another session in the team."""
    other = routes[session.team_ref]
    return session._replace(
        team_name=other.team_name,
        inbound=other.inbound,
        team_key=other.team_key,
        config_dir=other.config_dir,
        adapter_command=other.adapter_command,
    )


def mail_beside(call: Invocation, own: SessionMap) -> list[Mail]:
    """For the sessions of this team that ran in the same directory."""

    def ran_here(session: SessionMap) -> bool:
        transcript = os.path.join(os.path.dirname(own.transcript_path), f"{session.claude_session_id}.jsonl")
        return session.cwd == own.cwd or (bool(own.transcript_path) and os.path.exists(transcript))

    ended = ended_sessions(config.sessions_state_dir(call.env))
    return mail_for(call, (each for each in ended if each.team_ref == own.team_ref and ran_here(each)))


def mail_for(call: Invocation, sessions: Iterable[SessionMap], most: int = MOST_ASKED) -> list[Mail]:
    state_dir = config.sessions_state_dir(call.env)

    def ask(session: SessionMap) -> Mail:
        session_id = session.brigade_session_id
        try:
            envelopes = Adapter(call, session.route, state_dir).receive(session_id, RECEIVE_LIMIT, POLL_SECONDS)
        except HarnessError as error:
            call.log.write("info", "an earlier session's inbox cannot be read", code=error.code)
            return Mail(session, [])
        seen, messages = InboxFiles(state_dir, session_id).read().seen, filter(None, map(message_of, envelopes))
        return Mail(session, [each.message_id for each in messages if each.message_id not in seen])

    with ThreadPoolExecutor(MOST_ASKED) as pool:
        asked = [each for each in sessions if each.inbound != "refuse"][:most]
        return [mail for mail in pool.map(ask, asked) if mail.message_ids]
