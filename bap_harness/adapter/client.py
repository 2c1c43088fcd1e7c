"""The one place where an adapter is started."""

import os
import signal
import subprocess
import time
from collections.abc import Sequence

from bap_harness import config, files
from bap_harness.adapter import child, wire
from bap_harness.adapter.choice import Route
from bap_harness.errors import HarnessError, Json
from bap_harness.invocation import Invocation

DEFAULT_SECONDS = 20.0
DESCRIBE_SECONDS = 3.0
REGISTER_SECONDS = 8.0
CLOSE_SECONDS = 1.0
WATCHER_SECONDS = 3.0
POLL_SECONDS = 4.0


def environment(call: Invocation, route: Route, state_dir: str) -> dict[str, str]:
    return config.inherited(call.env) | {
        "BRIGADE_PROFILE": route.profile,
        "BRIGADE_CONFIG_DIR": route.config_dir,
        "BRIGADE_STATE_DIR": state_dir,
        "BRIGADE_LOG_LEVEL": call.log.level,
    }


class Adapter:
    def __init__(self, call: Invocation, route: Route, state_dir: str = "") -> None:
        self.route = route
        self._call = call
        self._state_dir = state_dir or config.state_dir(call.env)
        self.environment = environment(call, route, self._state_dir)
        self._offer: wire.Offer | None = None

    @property
    def log_path(self) -> str:
        return f"{self._state_dir}/logs/adapter-{self.route.profile}.log"

    def describe(self) -> wire.Offer:
        if self._offer is None:
            self._offer = wire.offer_of(self._ask("describe", (), None, DESCRIBE_SECONDS))
        return self._offer

    def ask(self, verb: str, *flags: str, request: Json | None = None, seconds: float = DEFAULT_SECONDS) -> Json:
        self.describe()
        return self._ask(verb, flags, request, seconds)

    def receive(self, session_id: str, limit: int, seconds: float = DEFAULT_SECONDS) -> list[Json]:
        result = self.ask("message receive", "--session", session_id, "--limit", str(limit), seconds=seconds)
        return files.list_at(result, "messages", dict)

    def close(self, session_id: str, seconds: float = CLOSE_SECONDS) -> None:
        """Without `describe`: there is no time for it, and it was read when the session was registered."""
        self._ask("session close", ("--session", session_id), None, seconds)

    def watch(self, session_id: str) -> child.Child:
        return self._start_captured(["message", "watch", "--session", session_id], stdin=subprocess.PIPE)

    def pass_through(self, words: Sequence[str]) -> int:
        """Runs a command on our own streams and terminal, for as long as it takes."""
        with self._start(words) as process:
            try:
                status = process.wait()
            except KeyboardInterrupt:  # The terminal has interrupted the adapter too.
                status = process.wait()
        if status < 0:
            raise KeyboardInterrupt if status == -signal.SIGINT else child.death_by_signal(-status)
        return status

    def _ask(self, verb: str, flags: Sequence[str], request: Json | None, seconds: float) -> Json:
        try:
            return self._run(verb, flags, request, seconds)
        except HarnessError as error:
            error.verb = verb
            raise

    def _run(self, verb: str, flags: Sequence[str], request: Json | None, seconds: float) -> Json:
        started, limit = time.monotonic(), seconds * self._call.patience
        stdin = subprocess.DEVNULL if request is None else subprocess.PIPE
        with self._start_captured([*verb.split(), *flags], stdin) as process:
            try:
                data = b"" if request is None else files.encode_line(request)
                stdout = child.exchange(process, data, self._within_budget(limit))
            finally:
                took = round(time.monotonic() - started, 3)
                self._call.log.write("debug", "adapter call", verb=verb, seconds=took, limit=limit)
                child.stop(process, self._within_budget(child.GRACE_SECONDS))
        if process.returncode < 0:
            raise child.death_by_signal(-process.returncode)
        return wire.result_of(stdout)

    def _within_budget(self, seconds: float) -> float:
        return max(0, min(seconds, self._call.deadline - time.monotonic()))

    def _start_captured(self, words: Sequence[str], stdin: int) -> child.Child:
        try:
            log = files.open_for_appending(self.log_path)
            os.set_blocking(log, True)
        except OSError:
            log = os.open(os.devnull, os.O_WRONLY)
        try:
            return self._start(words, stdin, subprocess.PIPE, log)
        finally:
            os.close(log)

    def _start(
        self, words: Sequence[str], stdin: int | None = None, stdout: int | None = None, stderr: int | None = None
    ) -> child.Child:
        try:
            return subprocess.Popen(
                [*self.route.command, "--profile", self.route.profile, *words],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=self.environment,
                cwd="/",  # In a checkout, `python -m adapter` or `npx adapter` would run the repository's code.
                start_new_session=stdout is not None,
            )
        except (FileNotFoundError, NotADirectoryError):
            message = f"the adapter {self.route.command[0]} does not exist"
            raise HarnessError("unavailable", message, "adapter_not_found") from None
        except (OSError, ValueError) as error:
            raise HarnessError("internal", f"the adapter cannot be started: {error}", "spawn_error") from None
