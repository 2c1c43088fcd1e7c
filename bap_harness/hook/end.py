"""The session-end hook. The by-native map stays, so that the session can be resumed."""

import time

from bap_harness import clock, files
from bap_harness.adapter.client import Adapter
from bap_harness.hook import identity
from bap_harness.hook.context import Hook
from bap_harness.state.conversations import Conversations
from bap_harness.state.maps import SessionMap


def session_end(hook: Hook) -> None:
    maps, session, watcher = hook.maps, hook.maps.read_if_trusted(), hook.pidfile.last_holder()
    Conversations(maps.state_dir).touch(hook.event.session_id)
    if hook.event.reason in ("clear", "resume"):  # The process goes on, and a session-start follows.
        if session:
            _review_polls(hook, maps.update(session, session_name=identity.chosen_name(hook)))
        return
    if watcher:
        watcher.ask_to_stop()
        hook.pidfile.remove_if_held_by(watcher)
    try:
        if session:
            Adapter(hook.call, session.route).close(session.brigade_session_id)
            _review_polls(hook, session)
        if watcher:  # It closes the session too, which must not come after a quick resume.
            clock.wait_until(lambda: not watcher.alive, (hook.call.deadline - time.monotonic()) / 2)
    finally:
        maps.remove_all()  # Last, as a process that takes the session over waits for this.
        files.remove(maps.handovers_path)


def _review_polls(hook: Hook, session: SessionMap) -> None:
    """No later prompt will look at this transcript."""
    if session.polls and not session.socket_path:
        from bap_harness.hook.poll import Poll

        Poll(hook, session).review()
