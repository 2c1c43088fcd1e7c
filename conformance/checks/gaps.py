"""Parts of a case that some runs leave out, recorded with the rules that they would have checked."""

from conformance.obstacles import Cause, Unchecked
from conformance.protocol.capabilities import capabilities_for
from conformance.world.base import BaseWorld
from conformance.world.principal import Team


def leave_out(world: BaseWorld, part: str, cause: Cause, why: str, *rules: str) -> None:
    with world.part(part, *rules):
        raise Unchecked(cause, why)


def can_try(world: BaseWorld, capability: str, *rules: str) -> bool:
    """Whether a part that needs the capability can run. If not, it is recorded as left out, with its rules.

    What an adapter does not advertise takes nothing from a rule that binds without it, so that makes no gap.
    """
    if not world.could_have(capability):
        return False
    missed = [rule for rule in rules if world.advertises(capability) or capabilities_for(rule)]
    if missed or world.advertises(capability):
        with world.part(f"what needs `{capability}`", *missed):
            world.require(capability)
    return world.offers(capability)


def can_join(world: BaseWorld, team: Team, *rules: str) -> bool:
    if not can_try(world, "team.join", *rules):
        return False
    if not team.secret:
        why = "no join secret is known; let --adapter-setup print the team's `join_secret`"
        leave_out(world, "`team join`", "option", why, *rules)
    return bool(team.secret)


def can_join_without_hook(world: BaseWorld, part: str, *rules: str) -> bool:
    """Where a hook sets members up, a profile that it has not seen may have no way to sign in."""
    needs_the_hook = bool(world.adapter.setup) and not world.adapter.init
    if needs_the_hook:
        why = "only --adapter-setup makes a profile here; give --adapter-init too, or run without the hook"
        leave_out(world, part, "option", why, *rules)
    return not needs_the_hook
