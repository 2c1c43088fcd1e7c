"""The session-start hook: registers the session, writes its maps and starts its watcher."""

import os
import shutil
from contextlib import suppress

from bap_harness import PROGRAM, clock, config, files
from bap_harness.adapter import client, wire
from bap_harness.commands import earlier as earlier_sessions
from bap_harness.commands.plugin import installed_command
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import render, sanitise
from bap_harness.hook import attach, identity, spawn, waiting
from bap_harness.hook.context import Hook
from bap_harness.host import process
from bap_harness.pipeline import policy
from bap_harness.pipeline.notices import quoted
from bap_harness.state import maps, pidfile
from bap_harness.state.conversations import Conversations
from bap_harness.state.inbox import InboxFiles
from bap_harness.state.maps import SessionMap

HARNESS = "claude-code"
WATCHER_SECONDS = 2.0


def session_start(hook: Hook) -> None:
    if hook.event.source == "compact":
        _refresh(hook)
        return
    files.remove(hook.maps.retry_stamp_path)
    if not identity.starts_a_conversation(hook):
        _detach(hook)
    elif failure := connect(hook):
        hook.tell_both(failure)
        files.write(hook.maps.retry_stamp_path, failure.encode())
        os.utime(hook.maps.retry_stamp_path, (0, 0))  # The next prompt tries again, and does not say the same.
    elif session := hook.maps.read():
        if held := InboxFiles(hook.maps.state_dir, session.brigade_session_id).read_held().unreleased():
            waiting.tell_held(hook, held)
        is_on_screen = not (session.non_interactive or config.job_dir(hook.call.env))
        if hook.event.source in ("startup", "resume") and is_on_screen:
            _show_earlier_mail(hook, session)


def _show_earlier_mail(hook: Hook, session: SessionMap) -> None:
    """Once for each message, as the user may not want that session back."""
    for mail in earlier_sessions.mail_beside(hook.call, session):
        path = InboxFiles(hook.maps.state_dir, mail.session.brigade_session_id).announced_path
        if not set(files.list_at(files.private_object_or_empty(path), "message_ids", str)).issuperset(mail.message_ids):
            hook.show(mail.notice)
            files.write_object(path, {"message_ids": mail.message_ids})


def connect(hook: Hook, watcher_seconds: float = WATCHER_SECONDS) -> str:
    """Returns why the session is not connected, if that is worth telling."""
    try:
        _Start(hook).run(watcher_seconds)
    except attach.NotAttached as why:
        hook.call.log.write("info", "not attached: no profile option, consented team file or default profile applies")
        _detach(hook)
        return "".join(why.args)
    except Exception as cause:
        hook.call.log.failure("not connected", cause)
        _detach(hook)
        return not_connected(HarnessError.wrapping(cause))
    return ""


def is_closed(hook: Hook, session: SessionMap) -> bool:
    adapter, flags = client.Adapter(hook.call, session.route), ("--session", session.brigade_session_id)
    request = {"inbound": session.inbound_for_team}
    try:
        adapter.ask("session heartbeat", *flags, request=request, seconds=client.WATCHER_SECONDS)
    except HarnessError as error:
        hook.call.log.write("info", "the heartbeat failed", code=error.code)
        return error.code in ("conflict", "not_found")
    return False


def not_connected(error: HarnessError) -> str:
    if error.retryable:
        remedy = "The next prompt tries again."
    elif error.code in ("unauthenticated", "unauthorized") or error.reason in ("no_team_bound", "profile_missing"):
        remedy = f"To join the team again, run `{PROGRAM} team join` in a terminal."
    else:
        remedy = f"Correct this, or join again with `{PROGRAM} team join` in a terminal."
    return f"Brigade: not connected ({error.code}): {sanitise.line(error.message, 512).rstrip('.')}. {remedy}"


def _refresh(hook: Hook) -> None:
    """The summary that replaces the conversation may have lost the context line."""
    if session := hook.maps.read():
        event, name = hook.event, identity.chosen_name(hook)
        session = hook.maps.update(
            session, session_name=name, permission_mode=event.permission_mode, transcript_path=event.transcript_path
        )
        hook.say(_context_line(session))


def _detach(hook: Hook) -> None:
    """A map from an earlier start, or from a dead process with this id, must not keep the session attached."""
    with suppress(OSError):
        files.remove(hook.maps.path)
    if watcher := hook.pidfile.live_holder():
        watcher.stop(pidfile.STOP_SECONDS * hook.call.patience)


class _Start:
    def __init__(self, hook: Hook) -> None:
        self.hook, env = hook, hook.call.env
        self.options = config.options(env)
        config_dir = self.options.config_dir or config.config_dir(env)
        self.plugin_bin = f"{config.plugin_root(env)}/bin/{PROGRAM}"
        hook.maps.write_start_facts(hook.event.session_id, config_dir, self.plugin_bin)
        self.adapter = client.Adapter(hook.call, attach.route_for(self.options, config_dir, hook.cwd))
        self.entry = identity.entry_of(hook)
        self.inbound, self.warnings = policy.decide(self.options.team_inbound)

    def run(self, watcher_seconds: float) -> None:
        hook, earlier = self.hook, self.hook.maps.read_if_trusted()
        if earlier and earlier.route[:3] != self.adapter.route[:3]:
            self._leave(earlier)
            earlier = None
        carried = identity.own_session(hook, earlier) or identity.moved_session(hook)
        known = carried or identity.resumed_session(hook)
        session = self._unregistered(known)
        if earlier and not (known and known.brigade_session_id == earlier.brigade_session_id):
            self._leave(earlier)
            earlier = None
        if earlier and self._is_open(earlier.brigade_session_id, session, if_unknown=True):
            kept = ("brigade_session_id", "team_ref", "team_name", "registered_at")
            session = session._replace(**{name: getattr(earlier, name) for name in kept})
        else:
            _detach(hook)
            session = self._register(session, known)
            if known and known.brigade_session_id != session.brigade_session_id:
                Conversations(hook.maps.state_dir).write_replaced(known)
        hook.maps.write(session)
        identity.remember(hook, session)
        if session.socket_path and not spawn.ensure_watcher(hook, session, watcher_seconds):
            self.warnings.append(f"the watcher did not start; see {sanitise.line(hook.maps.watcher_log_path)}.")
        self._report(session, is_news=not (carried and carried.brigade_session_id == session.brigade_session_id))

    def _report(self, session: SessionMap, *, is_news: bool) -> None:
        if session.inbound_in_effect == "none":
            self.warnings.append(
                "Claude Code gave this session no inbox socket, so teammates' messages wait with the adapter. "
                "The plugin's option poll_on_prompt fetches them at each prompt."
            )
        if self.options.frame and self.options.frame_file:
            self.warnings.append("the options frame and frame_file are both set, and frame_file wins.")
        if self._is_shadowed():
            self.warnings.append(f"the `{PROGRAM}` on PATH is not the one that this plugin runs.")
        self.hook.say(_context_line(session))
        if is_news:
            self.hook.show(_greeting(session))
        for warning in self.warnings:
            (self.hook.tell_both if is_news else self.hook.say)(f"Brigade: {warning}")

    def _leave(self, earlier: SessionMap) -> None:
        """Its conversation is no longer this process's. A watcher closes the session as it ends."""
        had_watcher = self.hook.pidfile.live_holder()
        _detach(self.hook)
        if not (had_watcher or maps.live_hosts_of(self.hook.maps, earlier.brigade_session_id)):
            with suppress(HarnessError):
                client.Adapter(self.hook.call, earlier.route).close(earlier.brigade_session_id)

    def _name(self, known: SessionMap | None) -> str:
        automatic = self.entry.derived_name, os.path.basename(self.hook.cwd), HARNESS
        return identity.first_name(identity.chosen_name(self.hook), known.session_name if known else "", *automatic)

    def _earlier_transcript(self, known: SessionMap | None) -> str:
        paths = (known.transcript_path, known.earlier_transcript_path) if known else ()
        return next((path for path in paths if path != self.hook.event.transcript_path), "")

    def _unregistered(self, known: SessionMap | None) -> SessionMap:
        event, env, route, frame_file = self.hook.event, self.hook.call.env, self.adapter.route, self.options.frame_file
        return SessionMap(
            claude_pid=self.hook.maps.pid,
            host_start_token=process.start_token(self.hook.maps.pid) or "",
            claude_session_id=event.session_id,
            cwd=self.hook.cwd,
            session_name=self._name(known),
            permission_mode=event.permission_mode,
            non_interactive=(config.entrypoint(env) or self.entry.entrypoint) == "sdk-cli",
            inbound=self.inbound,
            frame_level="custom" if frame_file else self.options.frame or config.DEFAULT_FRAME_LEVEL,
            frame_text=render.read_custom_clause(frame_file) if frame_file else "",
            socket_path=config.socket_path(env),
            polls=self.options.poll_on_prompt,
            transcript_path=event.transcript_path,
            earlier_transcript_path=self._earlier_transcript(known),
            team_key=route.profile,
            config_dir=route.config_dir,
            adapter_command=route.command,
            adapter_source=route.source,
            plugin_bin=self.plugin_bin,
            harness_version=identity.first_name(self.entry.version, "unknown"),
        )

    def _is_open(self, session_id: str, session: SessionMap, *, if_unknown: bool = False) -> bool:
        """A session that is still open cannot be resumed, and a new one would strand its messages."""
        try:
            beat = self._presence(session)
            self.adapter.ask("session heartbeat", "--session", session_id, request=beat, seconds=client.WATCHER_SECONDS)
        except HarnessError as error:
            if error.retryable and not if_unknown:
                raise
            self.hook.call.log.write("info", "the heartbeat failed", code=error.code)
            return error.retryable
        return True

    def _presence(self, session: SessionMap) -> Json:
        inbound = session.inbound_for_team
        return {"session_name": session.session_name, "activity": self.entry.activity, "inbound": inbound}

    def _register(self, session: SessionMap, known: SessionMap | None) -> SessionMap:
        offer = self.adapter.describe()
        team_ref, team_name = files.text_at(offer.profile, "team_ref"), files.text_at(offer.profile, "team_name")
        session = session._replace(team_ref=team_ref, team_name=team_name, registered_at=clock.timestamp())
        request = {"harness": HARNESS, "harness_version": session.harness_version, **self._presence(session)}
        if label := sanitise.line(self.options.workspace_label, sanitise.LABEL_CHARS):
            request["workspace_label"] = label
        result = None
        if known and known.team_ref == team_ref:
            identity.take_over(self.hook, same := session._replace(brigade_session_id=known.brigade_session_id))
            if "session.resume" in offer.capabilities:
                result = self._resume(request, known.brigade_session_id)
            if not result and self._is_open(known.brigade_session_id, session):
                return same
        result = result or self.adapter.ask("session register", request=request, seconds=client.REGISTER_SECONDS)
        return session._replace(brigade_session_id=wire.required(result, "session_id"))

    def _resume(self, request: Json, session_id: str) -> Json | None:
        request = {**request, "resume": {"session_id": session_id}}
        try:
            return self.adapter.ask("session register", request=request, seconds=client.REGISTER_SECONDS)
        except HarnessError as error:
            if error.code not in ("not_found", "conflict"):
                raise
            return None

    def _is_shadowed(self) -> bool:
        found = shutil.which(PROGRAM, path=config.inherited(self.hook.call.env).get("PATH", ""))
        ours = {os.path.realpath(path) for path in (self.plugin_bin, installed_command()) if path}
        return found is not None and os.path.realpath(found) not in ours


def _greeting(session: SessionMap) -> str:
    inbound = "" if session.inbound_in_effect == "accept" else f"; inbound: {session.inbound_in_effect}"
    return f"Brigade: connected to team {quoted(session.team_name)} as {quoted(session.session_name)}{inbound}."


def _context_line(session: SessionMap) -> str:
    session_id = sanitise.shell_word(session.brigade_session_id)
    return (
        f"Brigade: this session is {quoted(session.session_name)} (id {session_id}) in team "
        f"{quoted(session.team_name)}; inbound: {session.inbound_in_effect}. "
        f"`{PROGRAM} sessions` lists the team's sessions, and `{PROGRAM} send` writes to one."
    )
