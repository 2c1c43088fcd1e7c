"""The adapter under test, as the user described it."""

import enum
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from conformance.credentials import Credentials
from conformance.processes.launch import RealChild, Starter
from conformance.protocol.constants import ANSWER_SECONDS, DELIVERY_SECONDS

_HOOKS = ("init", "setup", "teardown", "rebind", "revoke")
BACKEND = "{backend}"
"""In the user's commands and variables, it stands for the address of the relay."""


@dataclass(frozen=True, repr=False)  # A traceback must not show its credentials.
class Adapter:
    argv: tuple[str, ...]
    cwd: str
    env: Mapping[str, str] = field(default_factory=dict)
    shared_env: tuple[str, ...] = ()
    init: tuple[str, ...] = ()
    """The adapter's own words that prepare a blank profile, such as `profile init --url URL`."""
    setup: tuple[str, ...] = ()
    teardown: tuple[str, ...] = ()
    rebind: tuple[str, ...] = ()
    revoke: tuple[str, ...] = ()
    backend: tuple[str, int] | None = None
    """The host and the port that the relay leads to."""
    without: frozenset[str] = frozenset()
    """Capabilities to leave untested, even if they are advertised."""
    timeout: float = ANSWER_SECONDS
    poll_interval: float = 0.0
    directory_prefix: str = "bap-"
    """How the name of each world's temporary directory starts."""
    repro_dir: str = ""
    """Where a failed case's script will go, as typed. Without it, none is built."""
    start: Starter = RealChild
    """Starts `argv`. The user's own commands always start as real processes."""

    @property
    def commands(self) -> dict[str, tuple[str, ...]]:
        """The commands that the user gave, by option."""
        hooks = {name: getattr(self, name) for name in _HOOKS}
        return {"--adapter": self.argv} | {f"--adapter-{name}": argv for name, argv in hooks.items() if argv}

    @property
    def backend_address(self) -> str:
        host, port = self.backend or ("", 0)
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def through(self, address: str) -> "Adapter":
        """With this address in the place of `{backend}`."""
        commands: dict[str, Any] = {
            name: tuple(word.replace(BACKEND, address) for word in getattr(self, name)) for name in ("argv", *_HOOKS)
        }
        return replace(self, env={name: text.replace(BACKEND, address) for name, text in self.env.items()}, **commands)

    @functools.cached_property
    def credentials(self) -> Credentials:
        return Credentials(self.env, self.commands.values())

    @property
    def delivery_seconds(self) -> float:
        """How long a watch may take to emit a message."""
        return max(DELIVERY_SECONDS, 2 * self.poll_interval)


class Tier(enum.IntEnum):
    """How long a run lets one case wait for time to pass. The value is that many seconds."""

    DEFAULT = 3
    SLOW = 120
    SOAK = 900

    @classmethod
    def needed_for(cls, seconds: float) -> "Tier | None":
        return next((tier for tier in cls if seconds <= tier), None)

    @property
    def label(self) -> str:
        return self.name.lower()
