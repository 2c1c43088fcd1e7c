"""The session maps, which tie a host's process, and its own session id, to a session of the protocol."""

import os
from typing import NamedTuple

from bap_harness import clock, config, files
from bap_harness.adapter.choice import Route
from bap_harness.errors import HarnessError, Json
from bap_harness.host import process
from bap_harness.pipeline.policy import POLICIES

MOST_BYTES = 64 << 10
_REASONS = {"not_private": "map_not_private", "not_regular_file": "map_not_private", "unreadable": "map_unreadable"}


class SessionMap(NamedTuple):
    claude_pid: int = 0
    host_start_token: str = ""
    claude_session_id: str = ""
    cwd: str = ""
    brigade_session_id: str = ""
    team_ref: str = ""
    team_name: str = ""
    session_name: str = ""
    permission_mode: str = ""
    non_interactive: bool = False
    inbound: str = ""
    frame_level: str = ""
    frame_text: str = ""
    socket_path: str = ""
    polls: bool = False
    transcript_path: str = ""
    earlier_transcript_path: str = ""
    """The session's last before that one. After a move, the host copies it only once the new watcher is running."""
    team_key: str = ""
    """The adapter's `--profile`."""
    config_dir: str = ""
    adapter_command: tuple[str, ...] = ()
    adapter_source: str = ""
    plugin_bin: str = ""
    harness_version: str = ""
    registered_at: str = ""
    updated_at: str = ""

    @property
    def inbound_in_effect(self) -> str:
        """The policy, unless there is no way to deliver anything."""
        return self.inbound if self.socket_path or self.polls or self.inbound == "refuse" else "none"

    @property
    def inbound_for_team(self) -> str:
        """The protocol's word for messages that wait is `hold`."""
        return "hold" if self.inbound_in_effect == "none" else self.inbound

    @property
    def host_is_alive(self) -> bool:
        """An older map has no token."""
        token = process.start_token(self.claude_pid) if self.claude_pid else None
        return token is not None and self.host_start_token in ("", token)

    @property
    def route(self) -> Route:
        return Route(self.team_key, self.config_dir, self.adapter_command, self.adapter_source)


class Maps:
    """The files of one host process."""

    def __init__(self, state_dir: str, pid: int) -> None:
        self.state_dir, self.pid = state_dir, pid
        self.path = f"{state_dir}/sessions/by-pid/{pid}.json"
        self.start_facts_path = f"{state_dir}/sessions/by-pid/{pid}.start.json"
        self.retry_stamp_path = f"{state_dir}/state/{pid}.register-retry"
        self.notice_path = f"{state_dir}/state/{pid}.notice"
        self.handovers_path = f"{state_dir}/state/{pid}.handovers.json"
        self.told_path = f"{state_dir}/state/{pid}.told.json"
        self.told_too_long_path = f"{state_dir}/state/{pid}.told-too-long.json"
        self.told_held_path = f"{state_dir}/state/{pid}.told-held.json"
        self.watcher_log_path = f"{state_dir}/logs/watcher-{pid}.log"

    @classmethod
    def of_session(cls, env: config.Env) -> "Maps":
        return cls(config.state_dir(env), config.host_pid(env))

    def read(self) -> SessionMap | None:
        """The map names a command to run, so one that fails any check is an error."""
        try:
            document = files.read_private_object(self.path, MOST_BYTES)
        except files.UnusableFile as error:
            raise HarnessError("config", error.message, _REASONS.get(error.reason, "map_malformed")) from None
        if document is None:
            return None
        if not is_valid(session := from_document(document)):
            raise HarnessError("config", f"{self.path} is not a valid session map", "map_invalid")
        if session.claude_pid != self.pid:
            raise HarnessError("config", f"{self.path} is the map of another process", "map_mismatch")
        return session

    def read_if_trusted(self) -> SessionMap | None:
        try:
            return self.read()
        except HarnessError:
            return None

    def require(self) -> SessionMap:
        if (session := self.read()) is None:
            raise HarnessError("config", "this session is not connected to a team", "not_registered")
        return session

    def write(self, session: SessionMap) -> None:
        files.write_object(self.path, session._replace(updated_at=clock.timestamp())._asdict())

    def update(self, session: SessionMap, **news: str) -> SessionMap:
        """Applies what is not empty, and writes only if that changes something."""
        changes: Json = {name: value for name, value in news.items() if value}
        updated = session._replace(**changes)
        if updated != session:
            self.write(updated)
        return updated

    def remove_all(self) -> None:
        """But for the handovers, which a watcher may still be writing."""
        told = self.told_path, self.told_too_long_path, self.told_held_path
        for path in (self.path, self.start_facts_path, self.retry_stamp_path, self.notice_path, *told):
            files.remove(path)

    def write_start_facts(self, native_id: str, config_dir: str, plugin_bin: str) -> None:
        facts = {"claude_pid": self.pid, "claude_session_id": native_id, "config_dir": config_dir}
        files.write_object(self.start_facts_path, {**facts, "plugin_bin": plugin_bin, "written_at": clock.timestamp()})

    def config_dir_at_start(self) -> str:
        path = files.text_at(files.private_object_or_empty(self.start_facts_path, MOST_BYTES), "config_dir")
        return path if os.path.isabs(path) else ""


def from_document(document: Json) -> SessionMap:
    if isinstance(command := document.get("adapter_command"), list):
        document = {**document, "adapter_command": tuple(command)}
    return SessionMap(**{name: document[name] for name in SessionMap._fields if name in document})


def is_valid(session: SessionMap) -> bool:
    if any(type(value) is not type(empty) for value, empty in zip(session, SessionMap(), strict=True)):
        return False
    command = session.adapter_command
    optional_paths = session.socket_path, session.transcript_path, session.earlier_transcript_path
    return bool(
        session.brigade_session_id
        and config.is_profile_name(session.team_key)
        and session.inbound in POLICIES
        and session.frame_level in (*config.FRAME_LEVELS, "custom")
        and bool(session.frame_text) == (session.frame_level == "custom")
        and command
        and all(isinstance(word, str) and word for word in command)
        and all(map(os.path.isabs, (command[0], session.config_dir, *filter(None, optional_paths))))
    )


def all_in(state_dir: str) -> list[SessionMap]:
    """Also those of hosts that were killed."""
    pids = files.pids_in(f"{state_dir}/sessions/by-pid")
    return list(filter(None, (Maps(state_dir, pid).read_if_trusted() for pid in pids)))


def live_hosts_of(own: Maps, session_id: str) -> list[SessionMap]:
    """The other processes that have this session."""
    same = (each for each in all_in(own.state_dir) if each.brigade_session_id == session_id)
    return [each for each in same if each.claude_pid != own.pid and each.host_is_alive]
