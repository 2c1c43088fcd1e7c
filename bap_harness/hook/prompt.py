"""The prompt hook. Mostly it has nothing to do, and then it imports, starts and writes nothing more."""

import os
import time
from contextlib import suppress

from bap_harness import clock, config, files
from bap_harness.frame import sanitise
from bap_harness.hook.context import Hook
from bap_harness.state.inbox import InboxFiles
from bap_harness.state.maps import SessionMap

RETRY_SECONDS = 60
WATCHER_SECONDS = 0.5
CLAIM_SECONDS = 1.0
NOTICE_CHARS = 512


def prompt(hook: Hook) -> None:
    if (session := hook.maps.read()) is None:
        _retry_start(hook)
        return
    if _watcher_may_have_closed(hook, session):
        from bap_harness.hook import start

        if start.is_closed(hook, session):
            if failure := start.connect(hook, WATCHER_SECONDS):
                hook.tell_both(failure)
            return
    for step in (_update_map, _revive_watcher, _print_notice, _poll, _tell_waiting, _print_held):
        try:
            step(hook, session)
        except Exception as error:
            hook.call.log.failure("a step of the prompt hook failed", error)


def _watcher_may_have_closed(hook: Hook, session: SessionMap) -> bool:
    """On SIGTERM it closes the session. A crash leaves a pidfile, a failure a notice, and both an open session."""
    return bool(session.socket_path) and not any(map(os.path.lexists, (hook.pidfile.path, hook.maps.notice_path)))


def _retry_start(hook: Hook) -> None:
    """The stamp holds what the last attempt said, so that nobody is told the same every minute."""
    stamp, said = hook.maps.retry_stamp_path, None
    with suppress(OSError, files.UnusableFile):
        if 0 <= time.time() - os.lstat(stamp).st_mtime < RETRY_SECONDS:
            return
        said = files.read_private(stamp)
    from bap_harness.hook import identity, start

    # The user's first prompt makes a spare a conversation. Another session's post does not.
    if not clock.wait_until(lambda: not identity.entry_of(hook).is_spare, CLAIM_SECONDS * hook.call.patience):
        return
    text = ""
    try:
        text = start.connect(hook, WATCHER_SECONDS)
        if text and text.encode() != said:
            hook.tell_both(text)
    finally:
        files.write(stamp, text.encode())


def _update_map(hook: Hook, session: SessionMap) -> None:
    hook.maps.update(session, permission_mode=hook.event.permission_mode, transcript_path=hook.event.transcript_path)


def _revive_watcher(hook: Hook, session: SessionMap) -> None:
    if (session.socket_path or config.socket_path(hook.call.env)) and not hook.pidfile.live_holder():
        from bap_harness.hook import spawn

        spawn.ensure_watcher(hook, session, WATCHER_SECONDS)


def _print_notice(hook: Hook, _: SessionMap) -> None:
    if (notice := files.read_private(hook.maps.notice_path)) is not None:
        if line := sanitise.line(notice.decode(errors="replace").partition("\n")[0], NOTICE_CHARS):
            hook.tell_both(line)
        files.remove(hook.maps.notice_path)


def _poll(hook: Hook, session: SessionMap) -> None:
    """Never beside a socket: that would repeat what the host has queued, and get past a hold of the host's."""
    wanted = config.options(hook.call.env).poll_on_prompt and session.inbound != "refuse"
    if wanted and not (session.socket_path or hook.pidfile.live_holder()):
        from bap_harness.hook.poll import Poll

        poll = Poll(hook, session._replace(transcript_path=hook.event.transcript_path or session.transcript_path))
        poll.review()
        poll.deliver()


def _tell_waiting(hook: Hook, session: SessionMap) -> None:
    if os.path.lexists(hook.maps.handovers_path):
        from bap_harness.hook import waiting

        waiting.tell(hook, session)


def _print_held(hook: Hook, session: SessionMap) -> None:
    if held := InboxFiles(hook.maps.state_dir, session.brigade_session_id).read_held().unreleased():
        from bap_harness.hook import waiting

        waiting.tell_held(hook, held)
