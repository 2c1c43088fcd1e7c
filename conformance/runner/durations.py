"""How long each case is likely to take. It decides when a case starts, and never what it checks."""

from collections.abc import Sequence

from conformance.cases.late_answers import LATE_SECONDS
from conformance.cases.long_outages import OLD_SECONDS, OUTAGE_SECONDS
from conformance.checks.leases import ALWAYS_AWAITED_SECONDS
from conformance.processes.adapter import Tier
from conformance.protocol.advertised import Advertised
from conformance.runner.settings import EXPLORE_ID, Settings
from conformance.world.case import Case

# The cases that take far more commands than the usual one. `make bench` names any that is missing here.
MANY_COMMANDS = {
    "C-28": 142,
    "C-29": 73,
    "C-29b": 53,
    "C-40": 68,
    "X-35": 58,
    "X-46": 105,
    "X-66": 66,
    "X-75": 105,
    "X-150": 53,
    "X-151": 83,
    "X-152": 79,
    "X-154": 79,
    "X-61": 51,
    "X-165": 140,
    "X-172": 49,
    "X-187": 49,
}
_WITH_A_RELAY = {
    "X-150": 1400,
    "X-151": 2000,
    "X-152": 2200,
    "X-142": 80,
    "X-143": 250,
    "X-147": 400,
    "X-144": 110,
    "X-145": 260,
    "X-146": 300,
    "X-155": 500,
    "X-156": 60,
    "X-158": 200,
    "X-159": 120,
    "X-182": 80,
    "X-184": 120,
    "X-185": 150,
}
# With a backend, these wait for so many seconds in any tier.
_SLEEP_WITH_A_RELAY = {"X-240": OUTAGE_SECONDS, "X-241": OLD_SECONDS, "X-242": 2 * LATE_SECONDS}
USUAL_COMMANDS = 16
OUTLIVES_A_LEASE_IN_ANY_TIER = "C-14"
OUTLIVE_A_LEASE = frozenset({OUTLIVES_A_LEASE_IN_ANY_TIER, "C-19b", "X-53", "X-168"})

_COMMAND_SECONDS = 0.04
USUAL_SECONDS = USUAL_COMMANDS * _COMMAND_SECONDS
# A worker costs about 12 commands to start, so it needs several times that to do.
_COMMANDS_PER_WORKER = 64
# They use the cores while other workers wait for a watch, for a disk, or for the one lease of a default run.
# That wait gets no worker of its own, as the count is fixed before `describe` says whether it is long.
_SPARE_WORKERS = 2


def likely_seconds(case: Case, advertised: Advertised, tier: Tier) -> float:
    waits = advertised.lease.min_seconds + 1 if case.id in OUTLIVE_A_LEASE else case.waits
    longest = max(tier, ALWAYS_AWAITED_SECONDS + 1) if case.id == OUTLIVES_A_LEASE_IN_ANY_TIER else tier
    return _commands(case) * _COMMAND_SECONDS + (waits if waits <= longest else 0)


def likely_seconds_by_id(settings: Settings, advertised: Advertised) -> dict[str, float]:
    seconds = {case.id: likely_seconds(case, advertised, settings.tier) for case in settings.cases}
    if settings.adapter.backends:
        seconds |= {id_: each * _COMMAND_SECONDS for id_, each in _WITH_A_RELAY.items() if id_ in seconds}
        seconds |= {id_: each for id_, each in _SLEEP_WITH_A_RELAY.items() if id_ in seconds}
    return seconds | ({EXPLORE_ID: settings.explore.seconds} if settings.explore else {})


def workers_for(cases: Sequence[Case], tier: Tier, cores: int, has_relay: bool = False) -> int:
    """Enough to keep the cores busy, and one more for each case that may sleep for long."""
    awake = [
        case for case in cases if not (_may_sleep_long(case, tier) or (has_relay and case.id in _SLEEP_WITH_A_RELAY))
    ]
    worthwhile = max(sum(map(_commands, awake)) // _COMMANDS_PER_WORKER, 1)
    return min(cores + _SPARE_WORKERS, len(awake), worthwhile) + len(cases) - len(awake)


def _commands(case: Case) -> int:
    return MANY_COMMANDS.get(case.id, USUAL_COMMANDS)


def _may_sleep_long(case: Case, tier: Tier) -> bool:
    return tier > Tier.DEFAULT and (case.id in OUTLIVE_A_LEASE or Tier.DEFAULT < case.waits <= tier)
