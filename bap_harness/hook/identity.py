"""Which session a conversation has, however the host moves it between processes."""

from functools import partial
from itertools import islice

from bap_harness import clock, config, files
from bap_harness.frame import sanitise
from bap_harness.hook.context import Hook
from bap_harness.host import moves, registry
from bap_harness.state import maps
from bap_harness.state.conversations import Conversations
from bap_harness.state.maps import Maps, SessionMap
from bap_harness.state.pidfile import STOP_SECONDS, Pidfile

REGISTRY_SECONDS = 5.0
ENDING_SECONDS = 2.0
_MOST_TRANSCRIPTS = 20


def entry_of(hook: Hook, pid: int = 0) -> registry.Entry:
    return registry.read(config.host_dir(hook.call.env), pid or hook.maps.pid)


def chosen_name(hook: Hook) -> str:
    """The name that the user gave this conversation, if any."""
    names = entry_of(hook).name_chosen_for(hook.event.session_id), registry.if_chosen(hook.event.session_title)
    return first_name(*names)


def first_name(*candidates: str) -> str:
    return next(filter(None, (sanitise.line(name, sanitise.NAME_CHARS) for name in candidates)), "")


def starts_a_conversation(hook: Hook) -> bool:
    """Only the registry tells a background job from a spare, and the host writes it while the hook starts."""
    if config.job_dir(hook.call.env):
        seconds = REGISTRY_SECONDS * hook.call.patience
        return clock.wait_until(lambda: entry_of(hook).exists, seconds) and not entry_of(hook).is_spare
    return True


def own_session(hook: Hook, earlier: SessionMap | None) -> SessionMap | None:
    """The session that this process goes on with: after `/clear`, but not after `/resume`."""
    if not (earlier and earlier.host_is_alive):  # A process that was killed may have had this pid.
        return None
    same = earlier.claude_session_id == hook.event.session_id
    return earlier if same or hook.event.source not in ("startup", "resume") else None


def resumed_session(hook: Hook) -> SessionMap | None:
    """The session that this conversation had, unless another process is using it."""
    known = Conversations(hook.maps.state_dir).read(hook.event.session_id)
    return known if known and not maps.live_hosts_of(hook.maps, known.brigade_session_id) else None


def moved_session(hook: Hook) -> SessionMap | None:
    """The session that this conversation had under another id, before it was moved to the background."""
    conversations, native_id = Conversations(hook.maps.state_dir), hook.event.session_id
    if not (job_id := entry_of(hook).job_id) or conversations.read(native_id):
        return None
    for other in maps.all_in(hook.maps.state_dir):
        if entry_of(hook, other.claude_pid).parked_job_id == job_id:
            return other
    recent = islice(conversations.newest_first(), _MOST_TRANSCRIPTS)
    continued = (each for each in recent if moves.continues_in(each.transcript_path, native_id))
    return conversations.read(moves.moved_from(config.job_dir(hook.call.env))) or next(continued, None)


def take_over(hook: Hook, session: SessionMap) -> None:
    """Afterwards no other process delivers for the session, or will close it."""
    hook.maps.write(session)  # First: a watcher that finds this map leaves the session open.
    remember(hook, session)
    for other in maps.all_in(hook.maps.state_dir):
        if other.brigade_session_id != session.brigade_session_id or other.claude_pid == hook.maps.pid:
            continue
        former = Maps(hook.maps.state_dir, other.claude_pid)
        clock.wait_until(partial(_has_let_go, hook, former), ENDING_SECONDS * hook.call.patience)
        former.remove_all()
        if watcher := Pidfile(former.state_dir, former.pid).live_holder():
            watcher.stop(STOP_SECONDS * hook.call.patience)
        files.remove(former.handovers_path)


def _has_let_go(hook: Hook, former: Maps) -> bool:
    """One that is ending removes its map once it has closed the session."""
    session = former.read_if_trusted()
    return not (session and session.host_is_alive) or bool(entry_of(hook, former.pid).parked_job_id)


def remember(hook: Hook, session: SessionMap) -> None:
    """A conversation that is open twice keeps the session that teammates have known longer."""
    others = (each for each in maps.all_in(hook.maps.state_dir) if each.claude_pid != hook.maps.pid)
    if not any(each.claude_session_id == session.claude_session_id and each.host_is_alive for each in others):
        Conversations(hook.maps.state_dir).write(session)
