"""The adapter or the server under test, as the user described it."""

import enum
import functools
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import Struct

from bap_masking import Credentials
from conformance.lending.pool import Pool
from conformance.processes.launch import RealChild, Starter
from conformance.protocol.constants import ANSWER_SECONDS, DELIVERY_SECONDS
from conformance.protocol.rules import Subject

_HOOKS = ("init", "setup", "teardown", "rebind", "revoke")
USUAL_BACKEND = "backend"
ACCOUNT = "{account}"
"""In `--adapter-init` and the hooks, it stands for the number of a principal's account."""


class Backend(Struct, frozen=True):
    name: str
    host: str
    port: int

    @property
    def placeholder(self) -> str:
        """In the user's commands and variables, it stands for the address of this backend's relay."""
        return f"{{{self.name}}}"

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def option(self) -> str:
        """As `--adapter-backend` takes it."""
        return self.address if self.name == USUAL_BACKEND else f"{self.name}={self.address}"


@dataclass(frozen=True)
class Server:
    url: str
    """The base URL, without a slash at its end."""
    create_token: str = field(default="", repr=False)
    token_variable: str = ""
    """The caller's variable that held the token."""

    @property
    def token_hint(self) -> str:
        if self.create_token:
            return f"Is the value of {self.token_variable or 'the token'} the server's create token?"
        return "If it wants a create token, put that in a variable, and pass --bap-server-token=NAME."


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
    backends: tuple[Backend, ...] = ()
    """Where the relay leads."""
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
    unfilled: "Adapter | None" = field(default=None, compare=False)
    """What `through` made this one from."""
    addresses: tuple[str, ...] = ()
    """What `through` put in."""
    server: Server | None = None
    """With `--bap-server`: requests to this carry the commands, and `argv` is empty."""

    accounts: int = 0
    """`--adapter-accounts`."""
    pool: Pool | None = None
    """Those accounts, during a run."""
    fillings: tuple[Mapping[str, str], ...] = ()
    """What a world has put in the commands and variables for each of its accounts."""

    @property
    def has_pool(self) -> bool:
        """The accounts are the user's own, and a profile signs in as one."""
        return any(ACCOUNT in word for word in (*self.init, *self.setup))

    def also_filled(self, filling: Mapping[str, str]) -> "Adapter":
        return replace(self, fillings=(*self.fillings, filling))

    @property
    def subject(self) -> Subject:
        return "server" if self.server else "adapter"

    @property
    def commands(self) -> dict[str, tuple[str, ...]]:
        """The commands that the user gave, by option."""
        if self.server:
            return {}
        hooks = {name: getattr(self, name) for name in _HOOKS}
        return {"--adapter": self.argv} | {f"--adapter-{name}": argv for name, argv in hooks.items() if argv}

    def through(self, addresses: Mapping[Backend, str]) -> "Adapter":
        """With these addresses in the place of `{backend}` and its like."""
        filling = {backend.placeholder: address for backend, address in addresses.items()}
        commands: dict[str, Any] = {name: filled(getattr(self, name), filling) for name in ("argv", *_HOOKS)}
        env = dict(zip(self.env, filled(self.env.values(), filling), strict=True))
        return replace(self, env=env, unfilled=self.as_given, addresses=tuple(addresses.values()), **commands)

    @property
    def as_given(self) -> "Adapter":
        """With its placeholders."""
        return self.unfilled or self

    @property
    def direct(self) -> "Adapter":
        """As someone without the suite would run it."""
        return self.as_given.through({each: each.address for each in self.backends})

    @functools.cached_property
    def credentials(self) -> Credentials:
        backends = [text for each in self.backends for text in (each.placeholder, each.address)]
        commands = [argv for option, argv in self.commands.items() if option != "--adapter-init"]
        variables = [self.server.create_token] if self.server else self.env.values()
        fillings = ({}, *self.fillings)
        addresses = [address for each in fillings for text, address in each.items() if text != ACCOUNT]
        return Credentials(
            self.cwd,
            commands=[filled(argv, each) for argv in commands for each in fillings],
            arguments=[filled(self.init, each) for each in fillings],
            variables=[value for each in fillings for value in filled(variables, each)],
            public=[*backends, *self.addresses, *addresses, ACCOUNT],
        )

    def spelled(self, option: str, as_typed: bool = False) -> str:
        """That option's command as shell words. Only a terminal may be given it as typed."""
        argv = self.commands[option]
        return shlex.join(argv if as_typed else self.credentials.shown(argv))

    @property
    def delivery_seconds(self) -> float:
        """How long a watch may take to emit a message."""
        return max(DELIVERY_SECONDS, 2 * self.poll_interval)


def filled(texts: Iterable[str], filling: Mapping[str, str]) -> tuple[str, ...]:
    """With each key of `filling` replaced by its value."""
    return tuple(functools.reduce(lambda text, pair: text.replace(*pair), filling.items(), each) for each in texts)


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
