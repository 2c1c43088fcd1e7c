"""Tables of valid requests, for the rules that range over verbs."""

import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from conformance.checks.admission import foreign_team
from conformance.checks.gaps import can_join, can_try
from conformance.checks.secret_files import planted_ticket
from conformance.protocol import administration, commands
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command, unique
from conformance.protocol.constants import OPTIONAL_MEMBERS, UPSTREAM_FAILS
from conformance.world.base import BaseWorld
from conformance.world.calls import as_post, credential_of
from conformance.world.principal import Principal
from conformance.world.world import World

STDIN_COMMANDS = "message.watch.stdin_commands"
WATCH = "message watch"


def supported(principal: Principal, members: dict[str, Any]) -> dict[str, Any]:
    """Those of the members that this adapter is bound to store and to validate."""
    offers = principal.world.offers
    return {
        name: value for name, value in members.items() if name not in OPTIONAL_MEMBERS or offers(OPTIONAL_MEMBERS[name])
    }


def core_requests(own: str | None = None, other: str | None = None) -> list[Command[Any]]:
    """A request for each `session` and `message` verb. Run in this order on a live session, all succeed."""
    own, other = own or uuid.uuid4().hex, other or uuid.uuid4().hex
    return [
        commands.register(),
        commands.heartbeat(own),
        commands.list_sessions(),
        commands.send(own, other),
        commands.receive(own),
        commands.ack(own, other),
        commands.watch(own),
        commands.close(own),
    ]


def carried(world: BaseWorld, requests: Iterable[Command[Any]]) -> list[Command[Any]]:
    """On a server, without the watch."""
    return [each for each in requests if each.verb != WATCH or not world.is_server]


def requests_with_input(
    world: World, alice: Principal, own: str, other: str, *rules: str
) -> Iterator[tuple[Principal, Command[Any]]]:
    """A request for each verb that reads a document, and someone who can make it. A `team` verb succeeds once.

    `rules` are those that go unchecked for a verb that has to be left out.
    """
    yield from ((alice, command) for command in core_requests(own, other) if command.takes_input)
    if can_try(world, "team.create", *rules):
        yield world.blank(unique("founder")), commands.create_team()
    if can_join(world, alice.team, *rules):
        yield world.blank(unique("joiner")), commands.join_team(alice.team.secret)
    if can_try(world, "team.take_in", *rules):
        yield world.blank(unique("taker")), administration.take_in(foreign_team(world).secret)
    yield from _owners_requests(world, *rules)


def _owners_requests(world: World, *rules: str) -> list[tuple[Principal, Command[Any]]]:
    requests: list[tuple[Principal, Command[Any]]] = []
    administers, moves = can_try(world, "team.admin", *rules), can_try(world, "team.move", *rules)
    if not (administers or moves):
        return requests
    with world.part("the owner's verbs", *rules):
        world.require("team.create")
        owner = world.founder(unique("owner"))
        if administers:
            requests += [(owner, administration.transfer(owner.ref))]
            requests += [(owner, administration.revoke(world.unknown_like(owner.ref)))]
        if moves:
            requests += [(owner, administration.move(planted_ticket(owner)[0]))]
    return requests


def refused(rule: str, principal: Principal, command: Command[Any], *codes: str) -> Refusal:
    """`Principal.refused` for any verb: a watch refuses with an event."""
    if command.verb == WATCH:
        return principal.start_watch(command).refusal(rule, *codes)
    return principal.refused(rule, command, *codes)


def refused_without_a_team(principal: Principal, command: Command[Any], *codes: str, rule: str = "4.6.b") -> Refusal:
    """`codes` are an adapter's. A server goes by whether it knows the principal."""
    if principal.world.is_server:
        rule, code = ("R.3.f", "unauthorized") if credential_of(principal) else ("R.3.e", "unauthenticated")
        return principal.refused(rule, command, code)
    return refused(rule, principal, command, *codes)


def refused_as_foreign(rule: str, principal: Principal, command: Command[Any]) -> Refusal | None:
    """For another team's session used as one's own. None where a server says `unauthorized`, as its contract allows."""
    if not principal.world.is_server:
        return refused(rule, principal, command, "not_found")
    refusal = principal.refused(rule, command, "not_found", "unauthorized")
    if refusal.error.code == "not_found":
        return refusal
    principal.world.note(f"Another team's session gets `unauthorized`, which shows that it exists; {UPSTREAM_FAILS}")
    return None


def refused_for_a_value(rule: str, principal: Principal, command: Command[Any]) -> Refusal:
    """For a bad value of a flag, which a server gets as a member."""
    return principal.refused(rule, command, "invalid_input" if principal.world.is_server else "usage")


def whole(principal: Principal, command: Command[Any]) -> Command[Any]:
    """The same request, with all that is sent in its document, for a case about its size."""
    return as_post(principal, command) if principal.world.is_server else command


def accepted(rule: str, principal: Principal, command: Command[Any]) -> None:
    """`Principal.accepted` for any verb: a watch succeeds by saying `ready`."""
    if command.verb == WATCH:
        watch = principal.start_watch(command)
        watch.ready(rule)
        watch.stops_at_eof()
    else:
        principal.accepted(command, rule)


def refused_for_argv(rule: str, principal: Principal, command: Command[Any]) -> Refusal:
    """Expects `usage`, which a watch may give as an event or as an envelope."""
    if command.verb == WATCH:
        return principal.start_watch(command, may_answer_with_envelope=True).refusal(rule, "usage")
    return principal.refused(rule, command, "usage")
