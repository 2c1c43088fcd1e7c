"""Shows that `describe` keeps to itself."""

import selectors
import socket

from conformance.protocol.commands import describe_profile
from conformance.protocol.violation import expect
from conformance.world.principal import Principal

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")


def expect_local_describe(principal: Principal, state: str) -> None:
    """A network call shows only if it honours the proxy variables, which name a port of the suite's on loopback."""
    world = principal.world
    before = set(world.dirs.created_files())
    with socket.create_server(("127.0.0.1", 0)) as proxy, selectors.DefaultSelector() as selector:
        selector.register(proxy, selectors.EVENT_READ)
        env = dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        profile = principal.do(describe_profile().with_env(**env), "4.2.a").profile
        was_called = bool(selector.select(0))
    expect("4.4.1.c", "`profile.state`", profile.state, state)
    expect("4.2.a", f"whether `describe` used the network when {state}", was_called, False)
    expect("4.2.a", f"what `describe` created when {state}", set(world.dirs.created_files()) - before, set())
