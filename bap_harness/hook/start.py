"""The session-start hook: registers the session, writes its maps and starts its watcher."""

import os
import shutil
from contextlib import suppress

from bap_harness import PROGRAM, clock, config, files
from bap_harness.adapter import client, wire
from bap_harness.commands.plugin import installed_command
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import render, sanitise
from bap_harness.hook import attach, spawn
from bap_harness.hook.context import Hook
from bap_harness.host import registry
from bap_harness.pipeline import policy
from bap_harness.pipeline.notices import quoted
from bap_harness.state import pidfile
from bap_harness.state.maps import SessionMap

HARNESS = "claude-code"
WATCHER_SECONDS = 2.0


def session_start(hook: Hook) -> None:
    if hook.event.source == "compact":
        _refresh(hook)
        return
    files.remove(hook.maps.retry_stamp_path)
    for line in connect(hook):
        hook.say(line)


def connect(hook: Hook, watcher_seconds: float = WATCHER_SECONDS) -> list[str]:
    """Returns what to tell the model."""
    try:
        return _Start(hook).run(watcher_seconds)
    except attach.NotAttached as why:
        hook.call.log.write("info", "not attached: no profile option, consented team file or default profile applies")
        _detach(hook)
        return list(why.args)
    except Exception as cause:
        hook.call.log.failure("not connected", cause)
        _detach(hook)
        return [not_connected(HarnessError.wrapping(cause))]


def is_closed(hook: Hook, session: SessionMap) -> bool:
    adapter, flags = client.Adapter(hook.call, session.route), ("--session", session.brigade_session_id)
    try:
        adapter.ask("session heartbeat", *flags, request={"inbound": session.inbound}, seconds=client.WATCHER_SECONDS)
    except HarnessError as error:
        hook.call.log.write("info", "the heartbeat failed", code=error.code)
        return error.code in ("conflict", "not_found")
    return False


def not_connected(error: HarnessError) -> str:
    if error.retryable:
        remedy = "The next prompt tries again."
    elif error.code in ("unauthenticated", "unauthorized") or error.reason in ("no_team_bound", "profile_missing"):
        remedy = f"Your user can join the team again with `{PROGRAM} team join`."
    else:
        remedy = f"Your user can correct this, or join again with `{PROGRAM} team join`."
    return f"Brigade: not connected ({error.code}): {sanitise.line(error.message, 512).rstrip('.')}. {remedy}"


def _refresh(hook: Hook) -> None:
    """The summary that replaces the conversation may have lost the context line."""
    if session := hook.maps.read():
        event, entry = hook.event, registry.read(config.host_dir(hook.call.env), hook.maps.pid)
        name = _first_name(entry.name, event.session_title)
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


def _first_name(*candidates: str) -> str:
    return next(filter(None, (sanitise.line(name, sanitise.NAME_CHARS) for name in candidates)), "")


class _Start:
    def __init__(self, hook: Hook) -> None:
        self.hook, env = hook, hook.call.env
        self.options = config.options(env)
        config_dir = self.options.config_dir or config.config_dir(env)
        self.plugin_bin = f"{config.plugin_root(env)}/bin/{PROGRAM}"
        hook.maps.write_start_facts(hook.event.session_id, config_dir, self.plugin_bin)
        self.adapter = client.Adapter(hook.call, attach.route_for(self.options, config_dir, hook.cwd))
        self.entry = registry.read(config.host_dir(env), hook.maps.pid)
        self.inbound, self.warnings = policy.decide(self.options.team_inbound)

    def run(self, watcher_seconds: float) -> list[str]:
        hook, session, earlier = self.hook, self._unregistered(), self.hook.maps.read_if_trusted()
        if earlier and earlier.route[:3] != session.route[:3]:
            earlier = None
            _detach(hook)
        if earlier and self._keeps(earlier, session):
            kept = ("brigade_session_id", "team_ref", "team_name", "registered_at")
            session = session._replace(**{name: getattr(earlier, name) for name in kept})
        else:
            _detach(hook)
            session = self._register(session, earlier)
        hook.maps.write(session)
        hook.maps.write_native(session)
        if session.socket_path and not spawn.ensure_watcher(hook, session, watcher_seconds):
            self.warnings.append(f"the watcher did not start; see {sanitise.line(hook.maps.watcher_log_path)}.")
        if session.inbound_in_effect == "none":
            hook.tell_user(
                "Brigade: Claude Code gave this session no inbox socket, so teammates' messages wait with the adapter. "
                "The plugin's option poll_on_prompt fetches them at each prompt."
            )
        if self.options.frame and self.options.frame_file:
            self.warnings.append("the options frame and frame_file are both set, and frame_file wins.")
        if self._is_shadowed():
            self.warnings.append(f"the `{PROGRAM}` on PATH is not the one that this plugin runs.")
        return [_context_line(session), *(f"Brigade: {warning}" for warning in self.warnings)]

    def _unregistered(self) -> SessionMap:
        event, env, route, frame_file = self.hook.event, self.hook.call.env, self.adapter.route, self.options.frame_file
        return SessionMap(
            claude_pid=self.hook.maps.pid,
            claude_session_id=event.session_id,
            session_name=_first_name(self.entry.name, event.session_title, os.path.basename(self.hook.cwd), HARNESS),
            permission_mode=event.permission_mode,
            non_interactive=(config.entrypoint(env) or self.entry.entrypoint) == "sdk-cli",
            inbound=self.inbound,
            frame_level="custom" if frame_file else self.options.frame or config.DEFAULT_FRAME_LEVEL,
            frame_text=render.read_custom_clause(frame_file) if frame_file else "",
            socket_path=config.socket_path(env),
            polls=self.options.poll_on_prompt,
            transcript_path=event.transcript_path,
            team_key=route.profile,
            config_dir=route.config_dir,
            adapter_command=route.command,
            adapter_source=route.source,
            plugin_bin=self.plugin_bin,
            harness_version=_first_name(self.entry.version, "unknown"),
        )

    def _keeps(self, earlier: SessionMap, session: SessionMap) -> bool:
        """A session that is still open cannot be resumed, and a new one would strand its messages."""
        session_id, watcher = earlier.brigade_session_id, self.hook.pidfile.live_holder()
        if session_id != (watcher.brigade_session_id if watcher else self._resume_id(earlier.team_ref, earlier)):
            return False
        try:
            beat = self._presence(session)
            self.adapter.ask("session heartbeat", "--session", session_id, request=beat, seconds=client.WATCHER_SECONDS)
        except HarnessError as error:
            self.hook.call.log.failure("the heartbeat failed", error)
            return error.retryable
        return True

    def _resume_id(self, team_ref: str, earlier: SessionMap | None) -> str:
        maps = self.hook.maps
        session_id = maps.resumable(self.hook.event.session_id, team_ref)
        if not session_id and earlier and earlier.team_ref == team_ref:
            session_id = earlier.brigade_session_id
        return "" if pidfile.hosts_watching(maps.state_dir, session_id) - {maps.pid} else session_id

    def _presence(self, session: SessionMap) -> Json:
        return {"session_name": session.session_name, "activity": self.entry.activity, "inbound": session.inbound}

    def _register(self, session: SessionMap, earlier: SessionMap | None) -> SessionMap:
        offer = self.adapter.describe()
        team_ref, team_name = files.text_at(offer.profile, "team_ref"), files.text_at(offer.profile, "team_name")
        request = {"harness": HARNESS, "harness_version": session.harness_version, **self._presence(session)}
        if label := sanitise.line(self.options.workspace_label, sanitise.LABEL_CHARS):
            request["workspace_label"] = label
        result = None
        if "session.resume" in offer.capabilities and (resume_id := self._resume_id(team_ref, earlier)):
            result = self._resume(request, resume_id)
        result = result or self.adapter.ask("session register", request=request, seconds=client.REGISTER_SECONDS)
        return session._replace(
            brigade_session_id=wire.required(result, "session_id"),
            team_ref=team_ref,
            team_name=team_name,
            registered_at=clock.timestamp(),
        )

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


def _context_line(session: SessionMap) -> str:
    session_id = sanitise.shell_word(session.brigade_session_id)
    return (
        f"Brigade: this session is {quoted(session.session_name)} (id {session_id}) in team "
        f"{quoted(session.team_name)}; inbound: {session.inbound_in_effect}. "
        f"`{PROGRAM} sessions` lists the team's sessions, and `{PROGRAM} send` writes to one."
    )
