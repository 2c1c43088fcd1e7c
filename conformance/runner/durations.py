"""How long each case is likely to take. It decides when a case starts, and never what it checks."""

from collections.abc import Sequence

from msgspec import Struct

from conformance.checks.leases import ALWAYS_AWAITED_SECONDS
from conformance.processes.adapter import Tier
from conformance.protocol.advertised import Advertised
from conformance.runner.settings import EXPLORE_ID, Settings
from conformance.world.case import USUAL_COMMANDS, Case

COMMAND_SECONDS = 0.04
USUAL_SECONDS = USUAL_COMMANDS * COMMAND_SECONDS
# A worker costs about 12 commands to start, so it needs several times that to do.
_COMMANDS_PER_WORKER = 64
# They use the cores while other workers wait for a watch, for a disk, or for the one lease of a default run.
# That wait gets no worker of its own, as the count is fixed before `describe` says whether it is long.
_SPARE_WORKERS = 2
_GREEDY_COMMANDS, _LAST = 100, 1 << 30


class Estimate(Struct, frozen=True):
    commands: int
    sleep: float = 0
    """The seconds that pass however quick the adapter is."""

    def seconds(self, of_a_command: float = COMMAND_SECONDS) -> float:
        return self.commands * of_a_command + self.sleep


def estimate(case: Case, advertised: Advertised, tier: Tier, has_relay: bool) -> Estimate:
    if case.waits > tier or not set(case.needs).issubset(advertised.capabilities):
        return Estimate(0)
    cost = case.cost
    waits = case.waits if cost.outlives_lease == "no" else advertised.lease.min_seconds + 1
    longest = max(tier, ALWAYS_AWAITED_SECONDS + 1) if cost.outlives_lease == "in_any_tier" else tier
    sleep = (waits if waits <= longest else 0) + (cost.relay_sleep if has_relay else 0)
    return Estimate((has_relay and cost.relay_commands) or cost.commands, sleep)


def estimates(settings: Settings, advertised: Advertised) -> dict[str, Estimate]:
    offered, has_relay = advertised.less(settings.adapter.without), bool(settings.adapter.backends)
    by_id = {case.id: estimate(case, offered, settings.tier, has_relay) for case in settings.cases}
    return by_id | ({EXPLORE_ID: Estimate(0, settings.explore.seconds)} if settings.explore else {})


def turns(settings: Settings) -> dict[str, int]:
    """With `--adapter-accounts`, by id. What a late case finds used up is a gap, so the order matters there."""
    if not settings.adapter.accounts:
        return {}
    return {case.id: _turn(case, bool(settings.adapter.backends)) for case in settings.cases} | {EXPLORE_ID: _LAST}


def _turn(case: Case, has_relay: bool) -> int:
    """First those that sleep, guard a team, or need new or rested accounts. Last those that use most, least first."""
    cost = case.cost
    if has_relay and (cost.relay_commands or 0) > _GREEDY_COMMANDS:
        return cost.relay_commands or 0
    if cost.outlives_lease != "no" or case.waits > Tier.DEFAULT or (has_relay and cost.relay_sleep):
        return 0
    if case.guards_a_team or cost.spent_accounts or any(share.is_new for share in cost.shares.values()):
        return 1
    return 2 if cost.shares else 3


def workers_for(cases: Sequence[Case], tier: Tier, cores: int, has_relay: bool = False) -> int:
    """Enough to keep the cores busy, and one more for each case that may sleep for long."""
    awake = [case for case in cases if not (_may_sleep_long(case, tier) or (has_relay and case.cost.relay_sleep))]
    worthwhile = max(sum(case.cost.commands for case in awake) // _COMMANDS_PER_WORKER, 1)
    return min(cores + _SPARE_WORKERS, len(awake), worthwhile) + len(cases) - len(awake)


def _may_sleep_long(case: Case, tier: Tier) -> bool:
    return tier > Tier.DEFAULT and (case.cost.outlives_lease != "no" or Tier.DEFAULT < case.waits <= tier)
