"""A whole exploration: walks until the budget is spent or a rule is broken, and then shrinks."""

import contextlib
import time
from collections.abc import Callable, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from conformance.explorer.budget import Budget
from conformance.explorer.guide import Guide
from conformance.explorer.shrink import shrink
from conformance.explorer.steps import Step
from conformance.explorer.walk import FOREIGNER, Walk, WalkOver
from conformance.lending.bounds import Share
from conformance.obstacles import NotSetUp
from conformance.processes.adapter import Adapter, Tier
from conformance.protocol.advertised import Advertised
from conformance.runner.result import Busy, CaseResult, Exploration, Usage
from conformance.runner.run import AfterFailure, run_case
from conformance.runner.settings import EXPLORE_ID
from conformance.world.case import Case, Cost
from conformance.world.world import TEAMMATES, World

EXPLORE_TITLE = "Random command sequences get only answers that the protocol's model allows."

# In steps. The first walks are short, as a fault that is everywhere is then quick to shrink.
_FIRST_WALK, _LONGEST_WALK = 40, 160
_SHORTEST_HORIZON = 5
_COST = Cost(shares=dict.fromkeys((*TEAMMATES, FOREIGNER), Share(sends=30, sessions=30)))


class _Outcome(Struct, frozen=True):
    result: CaseResult
    steps: Sequence[Step]

    @property
    def rule(self) -> str | None:
        return self.result.failures[0].rule if self.result.failures else None


class _Walker(Struct):
    adapter: Adapter
    advertised: Advertised
    after_failure: AfterFailure | None
    results: list[CaseResult] = field(default_factory=list)

    def walk(self, budget: Budget, lead: Callable[[Walk], None]) -> _Outcome:
        """Runs as a case does, so that it gets the same world, the same last checks and the same masking."""
        steps: list[Step] = []

        def body(world: World) -> None:
            steps.clear()  # A busy backend may have made the walk start again.
            walk = Walk(world, budget, steps)
            if walk.state.horizon < _SHORTEST_HORIZON:
                raise NotSetUp("the advertised retention is too short to know what is still stored")
            with contextlib.suppress(WalkOver):
                lead(walk)

        case = Case(EXPLORE_ID, ("",), (), 0, body, cost=_COST)
        self.results.append(run_case(case, self.adapter, self.advertised, Tier.DEFAULT, self.after_failure))
        return _Outcome(self.results[-1], steps)


def explore(
    adapter: Adapter,
    advertised: Advertised,
    seed: int,
    budget: Budget,
    shrink_seconds: float,
    after_failure: AfterFailure | None = None,
) -> CaseResult:
    started = time.monotonic()
    walker, guide = _Walker(adapter, advertised, after_failure), Guide(seed, advertised.less(adapter.without))
    length, steps = _FIRST_WALK, 0
    while True:
        last = walker.walk(budget, lambda walk: guide.lead(walk, length))  # noqa: B023 (it is called at once)
        length, steps = min(2 * length, _LONGEST_WALK), steps + len(last.steps)
        if last.result.status != "pass" or budget.is_spent:
            break
    walks, searched = len(walker.results), budget.spent_seconds
    notes = [f"Played {steps} steps in {walks} sequence{'s' * (walks != 1)} in {searched:.0f} s, from the seed {seed}."]
    notes += dict.fromkeys(note for result in walker.results for note in result.notes)

    result = last.result
    shown: tuple[str, ...] = ()
    if last.rule:
        shrunk, remark = _shrunk(walker, last, Budget(shrink_seconds))
        result, shown = shrunk.result, tuple(map(str, shrunk.steps))
        notes.append(remark)
    elif result.status == "skip" and walks > 1 and not result.suite_error:
        notes.append(f"The search ended early: {result.reason}")
        result = walker.results[0]
    return replace(
        result,
        title=EXPLORE_TITLE,
        # What a search reaches is chance, so it vouches for no rule.
        rule=last.rule or "",
        rules=(),
        unchecked=(),
        notes=tuple(notes),
        duration_ms=round((time.monotonic() - started) * 1000),
        verbs=tuple(sorted({verb for each in walker.results for verb in each.verbs})),
        usage=Usage.total(each.usage for each in walker.results),
        noted=tuple({each.note: each for result in walker.results for each in result.noted}.values()),
        busy=Busy.total([each.busy for each in walker.results]),
        exploration=Exploration(seed, round(searched * 1000), shown),
    )


def _shrunk(walker: _Walker, found: _Outcome, budget: Budget) -> tuple[_Outcome, str]:
    best = found

    def replay(steps: Sequence[Step]) -> Sequence[Step] | None:
        nonlocal best

        def play_all(walk: Walk) -> None:
            for step in steps:
                walk.play(step)

        outcome = walker.walk(budget, play_all)
        if outcome.rule != found.rule:
            return None
        best = outcome
        return outcome.steps

    is_finished = shrink(found.steps, replay, lambda: budget.is_spent)
    limit = "" if is_finished else f", and stopped at its limit of {budget.seconds:g} s"
    return best, f"Shrinking took the sequence from {len(found.steps)} steps to {len(best.steps)}{limit}."
