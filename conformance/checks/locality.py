"""Shows that `describe` keeps to itself."""

import contextlib
import selectors
import socket
from collections.abc import Iterator
from pathlib import Path

from conformance.checks.gaps import leave_out
from conformance.processes.directories import entries_under
from conformance.protocol.commands import describe_profile
from conformance.protocol.violation import expect
from conformance.world.principal import Principal

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_CACHES = {Path(".cache"), Path("Library/Caches")}
_XDG = {"XDG_CONFIG_HOME": "xdg-config", "XDG_STATE_HOME": "xdg-state", "XDG_DATA_HOME": "xdg-data"}
# Any program may keep a folder of its own in these.
_COMMON = {
    Path(name)
    for name in (".config", ".local", ".local/share", ".local/state", "Library", "Library/Application Support")
} | {Path(name) for name in _XDG.values()}


def expect_local_describe(principal: Principal, state: str, **variables: str) -> None:
    """A network call shows only if it honours the proxy variables, which name a port of the suite's on loopback."""
    world = principal.world
    before = set(world.dirs.created_files())
    with socket.create_server(("127.0.0.1", 0)) as proxy, selectors.DefaultSelector() as selector:
        selector.register(proxy, selectors.EVENT_READ)
        env = dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        profile = principal.do(describe_profile().with_env(**env, **variables), "4.2.a").profile
        was_called = bool(selector.select(0))
    if principal.environment.account and "BRIGADE_STATE_DIR" in principal.environment.variables:
        why = "other cases write there meanwhile; run the case without --adapter-accounts"
        leave_out(world, "what `describe` creates in the shared directories", "option", why, "4.2.a")
    expect("4.4.1.c", "`profile.state`", profile.state, state)
    expect("4.2.a", f"whether `describe` used the network when {state}", was_called, False)
    expect("4.2.a", f"what `describe` created when {state}", set(world.dirs.created_files()) - before, set())


class Home:
    """The HOME of a principal that is told of no other directory, where the adapter's files lie among its runtime's."""

    def __init__(self, principal: Principal) -> None:
        self._principal = principal
        self._path = principal.environment.home
        self.xdg = {variable: str(self._path / name) for variable, name in _XDG.items()}
        # While the adapter has its directories elsewhere, what appears in HOME is the runtime's.
        config, state = principal.environment.config, principal.world.dirs.state
        told = describe_profile().with_env(BRIGADE_CONFIG_DIR=str(config), BRIGADE_STATE_DIR=str(state))
        for command in (told, told.with_env(**self.xdg)):
            principal.attempt(command)
        self._runtimes = self._paths() | _CACHES

    @contextlib.contextmanager
    def unchanged_by_describe(self, when: str) -> Iterator[None]:
        before = self._paths()
        yield
        created = {str(path) for path in self._paths() - before if self._is_the_adapters(path)}
        expect("4.2.a", f"what `describe` created in HOME when {when}", created, set())

    def expect_local_describe(self, state: str, **variables: str) -> None:
        with self.unchanged_by_describe(state):
            expect_local_describe(self._principal, state, **variables)

    def _is_the_adapters(self, path: Path) -> bool:
        return "brigade" in path.parts or self._runtimes.isdisjoint((path, *path.parents))

    def _paths(self) -> set[Path]:
        return {Path(entry.path).relative_to(self._path) for entry in entries_under(self._path)} - _COMMON
