"""A request that stays `unavailable`: is the backend busy, or does the adapter refuse that one request?"""

from collections.abc import Callable
from typing import Any

from conformance.checks.requests import WATCH, core_requests
from conformance.obstacles import NotSetUp, StartAgain
from conformance.protocol import commands
from conformance.protocol.answers import Success
from conformance.protocol.commands import Command, unique
from conformance.protocol.violation import Violation
from conformance.world.excuses import StaysUnavailable
from conformance.world.principal import Principal
from conformance.world.world import World

_REFUSALS = 5
_HINT = (
    "Other requests of this verb succeed, so the backend is up. `unavailable` says that the same request may succeed "
    "later. If it never can, give the error that names its fault, or carry it out."
)
_SERVER_HINT = "The server is up, and fails on this one request. Does its handler crash, or does a proxy refuse it?"


def judge_refusals(world: World, stuck: StaysUnavailable) -> Violation:
    """Raises NotSetUp, or StartAgain, unless each of five refusals stands between two successes of the same verb."""
    if not world.runner.busy.has_served:
        raise stuck
    try:
        succeeds = _plain_request(world, stuck.verb)
        for _ in range(_REFUSALS):
            if not succeeds():
                raise stuck
            if not stuck.is_refused_again():
                raise StartAgain(f"`{stuck.verb}` was `unavailable`, and the case could not go on")
            offender = world.runner.transcript.in_focus
        if not succeeds():
            raise stuck
    except StartAgain:
        raise
    except (NotSetUp, Violation):
        raise stuck from None
    world.runner.transcript.in_focus = offender
    if world.is_server:
        got = (offender and offender.ended_by) or f"status {offender and offender.http and offender.http.status}"
        actual = f"the same failure {_REFUSALS} times ({got}), each between two successes of another request"
        return Violation(stuck.rule, stuck.subject, expected="an answer", actual=actual, hint=_SERVER_HINT)
    actual = f"`unavailable` {_REFUSALS} times, each between two successes of `{stuck.verb}`"
    return Violation(
        stuck.rule, stuck.subject, expected="an answer other than `unavailable`", actual=actual, hint=_HINT
    )


def _plain_request(world: World, verb: str) -> Callable[[], bool]:
    """Somebody else's, in another team, so that it needs no lock that the refused request waits for."""
    if verb == "team create":
        return lambda: _succeeds(world.blank(unique("witness")), commands.create_team())
    witness = world.member(name := unique("witness"), team=name)
    if verb == "team join":
        return lambda: _succeeds(witness, commands.join_team(witness.team.secret))
    table = [commands.roster(), *core_requests(witness.session(), witness.session())]
    plain = next((each for each in table if each.verb == verb), None)
    if plain is None and world.is_server:
        plain = commands.list_sessions()
    return lambda: plain is not None and _succeeds(witness, plain)


def _succeeds(principal: Principal, command: Command[Any]) -> bool:
    if command.verb != WATCH:
        return isinstance(principal.attempt_once(command), Success)
    watch = principal.start_watch(command)
    is_ready = watch.opens()
    watch.kill()
    return is_ready
