"""A machine of the rehearsal's own. Nothing of the real host's configuration, variables or sockets is on it."""

import io
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple, TypeVar

from bap_harness import clock, config, files
from bap_harness.adapter import choice, client
from bap_harness.errors import Json
from bap_harness.invocation import Invocation

WAIT_SECONDS = 10.0
_COMMAND_SECONDS = 90.0
_PLACES = (
    "HOME",
    "TMPDIR",
    "CLAUDE_CONFIG_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
)

Found = TypeVar("Found")


class Mishap(Exception):
    """What went otherwise than the scenario says."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Mishap(complaint)


def complaint_of(command: str, done: subprocess.CompletedProcess[bytes], cause: str = "") -> str:
    said = cause or files.text_at(files.parse_object(done.stdout), "error", "message")
    said = said or (done.stdout + done.stderr).decode(errors="replace")[-500:]
    return f"`{command}` exited with {done.returncode}: {said}"


class Timed(NamedTuple):
    what: str
    seconds: float
    limit: float


def log_records(data: bytes) -> list[Json]:
    return list(filter(None, map(files.parse_object, data.splitlines())))


def timed_in(records: list[Json]) -> list[Timed]:
    calls = [record for record in records if record.get("msg") == "adapter call"]
    return [Timed(call["verb"], call["seconds"], call["limit"]) for call in calls]


class Stage(ExitStack):
    """Leaving it ends every process that was started on it."""

    def __init__(self, root: str, outer_env: config.Env, patience: float = 1.0) -> None:
        super().__init__()
        self.root, self.patience = root, patience
        kept = {name: value for name, value in config.inherited(outer_env).items() if not name.startswith("XDG_")}
        self.env = kept | {name: f"{root}/{name.lower()}" for name in _PLACES}
        for name in _PLACES:
            files.make_directory(self.env[name])
        self.config_dir, self.state_dir = config.config_dir(self.env), config.state_dir(self.env)
        self.plugin_root = f"{root}/plugin"
        self.record_path = f"{root}/adapter-calls"
        self.timed: list[Timed] = []
        self._adapters: dict[str, client.Adapter] = {}

    def recorded(self, adapter: Sequence[str], cwd: str, variables: config.Env) -> str:
        """A wrapper that writes down the arguments and environment of each run of the adapter, and adds `variables`."""
        record = f"""{{ printf '%s\\n' "$@"; export -p; }} >> {shlex.quote(self.record_path)}"""
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        script = f'#!/bin/sh\n{record}\n{exports}cd {shlex.quote(cwd)} && exec {shlex.join(adapter)} "$@"\n'
        files.write(path := f"{self.root}/adapter", os.fsencode(script), 0o700)
        for written in (path, self.record_path):  # They may hold credentials, so not even --keep keeps them.
            self.callback(files.remove, written)
        return path

    def argv(self, *words: str, program: str = "") -> list[str]:
        command = [program] if program else [sys.executable, "-P", "-m", "bap_harness"]
        return [*command, "--log-level=debug", f"--patience={self.patience:g}", *words]

    def run(
        self, argv: Sequence[str], stdin: bytes = b"", env: config.Env | None = None, cwd: str = ""
    ) -> subprocess.CompletedProcess[bytes]:
        limit = _COMMAND_SECONDS * self.patience
        try:
            return subprocess.run(
                argv, input=stdin, env=env or self.env, cwd=cwd or self.root, capture_output=True, timeout=limit
            )
        except subprocess.TimeoutExpired:
            raise Mishap(f"a command did not end within {limit:g} s: {shlex.join(argv)}") from None

    def harness(self, *words: str, stdin: bytes = b"", env: config.Env | None = None) -> Json:
        """The result of a command that must succeed."""
        done = self.run(self.argv("--json", *words), stdin, env)
        self.timed += timed_in(records := log_records(done.stderr))
        envelope = files.parse_object(done.stdout) or {}
        if done.returncode or not isinstance(result := envelope.get("result"), dict):
            logged = [record["error"] for record in records if record.get("msg") == "the command failed"]
            raise Mishap(complaint_of(" ".join(word for word in words[:2] if word.isalpha()), done, *logged))
        return result

    def adapter(self, profile: str) -> client.Adapter:
        """To see for ourselves what the backend holds."""
        if profile not in self._adapters:
            call = Invocation(self.env, self.root, io.BytesIO(), io.BytesIO(), io.BytesIO())
            call.patience = self.patience
            self._adapters[profile] = client.Adapter(call, choice.for_profile(self.config_dir, profile))
        return self._adapters[profile]

    def wait_for(self, what: str, look: Callable[[], Found | None]) -> Found:
        seconds, found = WAIT_SECONDS * self.patience, None

        def is_there() -> bool:
            nonlocal found
            return bool(found := look())

        if not clock.wait_until(is_there, seconds) or found is None:
            raise Mishap(f"waited {seconds:g} s in vain for {what}")
        return found

    def files_holding(self, text: str) -> list[str]:
        holding = []
        for directory, _, names in os.walk(self.root):
            for path in (os.path.join(directory, name) for name in names):
                try:
                    found = files.read_regular(path, 256 * files.MIB, follow=False)
                except files.UnusableFile:
                    continue
                if found and text.encode() in found[0]:
                    holding.append(os.path.relpath(path, self.root))
        return holding
