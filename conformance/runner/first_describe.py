"""A run's first `describe`, which says what the adapter advertises."""

import shlex
import socket
from dataclasses import replace

from msgspec import structs

from conformance.obstacles import Unusable
from conformance.processes.adapter import Adapter, Tier
from conformance.protocol import commands
from conformance.protocol.advertised import Advertised, read_advertised
from conformance.protocol.answers import ending
from conformance.protocol.constants import CAPABILITIES
from conformance.protocol.decoding import parse_json
from conformance.protocol.violation import Violation, show
from conformance.runner.settings import BadOption
from conformance.text import cut
from conformance.world.hints import BARE_ENVIRONMENT_HINT, private_variable_hint, shell_syntax_hint, split_path_hint
from conformance.world.world import World

_LONGEST_LINE = 2000
_CONNECT_SECONDS = 10


def first_describe(adapter: Adapter) -> Advertised:
    """Raises Unusable, with all that the author needs to see, if there can be no run; or BadOption."""
    if adapter.server:
        from conformance.runner.first_info import first_info  # An adapter's run does not load the HTTP client.

        return first_info(adapter, adapter.server)
    _reach_backend(adapter)
    with World(replace(adapter, teardown=()), Advertised(), Tier.DEFAULT) as world:
        stranger, mask = world.blank("stranger"), adapter.credentials.mask
        try:
            stdout = world.runner.run(stranger.environment, commands.describe()).stdout.data
            envelope = parse_json(stdout, "stdout of `describe`", rule="4.1.f", expected="exactly one JSON document")
            advertised = read_advertised(envelope, tuple(map(mask, world.dirs.created_files())))
            # What a report repeats of it.
            shown = {name: mask(getattr(advertised, name)) for name in ("name", "version", "protocol_version")}
            capabilities = tuple(name if name in CAPABILITIES else mask(name) for name in advertised.capabilities)
            return structs.replace(advertised, **shown, capabilities=capabilities)
        except Violation as violation:
            raise Unusable(_explain(world, violation)) from None


def _reach_backend(adapter: Adapter) -> None:
    for backend in adapter.backends:
        try:
            socket.create_connection((backend.host, backend.port), min(adapter.timeout, _CONNECT_SECONDS)).close()
        except (OSError, UnicodeError) as error:
            raise BadOption(f"--adapter-backend: nothing answers at {backend.address}: {error}") from None


def line_to_try(adapter: Adapter, as_typed: bool = False) -> str:
    return f"cd {shlex.quote(adapter.cwd)} && {adapter.direct.spelled('--adapter', as_typed)} describe"


def _explain(world: World, violation: Violation) -> str:
    credentials, direct = world.adapter.credentials, world.adapter.direct
    argv = [*direct.credentials.shown(direct.argv), "describe"]
    exchange = world.runner.transcript.exchanges[-1]
    started = exchange.status is not None
    lines = [
        "The adapter gave no readable `describe`." if started else "The adapter cannot start.",
        f"  argv:      {show(argv)}",
        f"  to try it: {line_to_try(world.adapter)}",
        f"  problem:   {credentials.mask(str(violation))}",
    ]
    if exchange.status is not None:
        lines += [
            f"  ended:     {exchange.ended_by or ending(exchange.status)}",
            f"  stdout:    {credentials.mask(show(exchange.stdout.data))}",
            f"  stderr:    {credentials.mask(show(exchange.stderr.data))}",
        ]
    variable_hint = private_variable_hint(
        exchange.stdout.data + exchange.stderr.data, world.principals["stranger"].environment.variables
    )
    gave_up = exchange.status and not exchange.ended_by
    hints = [shell_syntax_hint(world.adapter), split_path_hint(world.adapter), variable_hint]
    hints += [credentials.mask(violation.hint)]
    if hint := next(filter(None, hints), BARE_ENVIRONMENT_HINT if gave_up else ""):
        lines.append(f"  hint:      {hint}")
    return "\n".join(cut(line, _LONGEST_LINE) for line in lines)
