"""How many of 20 random semantic mutants the explorer finds alone, and that it finds nothing on a legal build."""

import argparse
import contextlib
import json
import math
import random
import shlex
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

from conformance.explorer.budget import Budget
from conformance.explorer.search import explore
from conformance.obstacles import Unusable
from conformance.processes.adapter import Adapter
from conformance.processes.launch import Child, Launch
from conformance.runner.first_describe import first_describe
from conformance.runner.settings import parse_settings
from conformance.text import one_line
from mutants.catalogue import CATALOGUE
from mutants.cli import PROGRAM
from mutants.toolkit import BROKEN_MARKER, Mutant, Variant
from mutants.toolkit.processes.launcher import launch

DRAWN, FEWEST_FOUND = 20, 15
REFERENCE = ""
SEMANTIC_SECTIONS = (*(f"4.4.{number}." for number in range(2, 9)), *(f"4.5.{number}." for number in range(1, 13)))


def semantic_mutants() -> list[str]:
    """Those of the default tier, on the plain reference, that break a rule of 4.4.2 to 4.4.8 or 4.5.1 to 4.5.12."""
    plain = [build for build in CATALOGUE if isinstance(build, Mutant) and not (build.on or build.tier)]
    return sorted(build.name for build in plain if any(rule.startswith(SEMANTIC_SECTIONS) for rule in build.rules))


@dataclass(frozen=True)
class Trial:
    build: str
    seed: int
    seconds: float
    forked_commands: int | None
    """If given, commands are forked from a warm interpreter, and this many of them take the place of the clock."""

    def run(self) -> tuple[str, str]:
        """`found`, `nothing` or `broken`, and the particulars."""
        with self._adapter() as adapter:
            try:
                advertised = first_describe(adapter)
            except Unusable as refusal:
                return "broken", str(refusal)
            budget = Budget(math.inf, self.forked_commands) if self.forked_commands else Budget(self.seconds)
            result = explore(adapter, advertised, self.seed, budget, shrink_seconds=0)
        spent = f"{result.usage.commands} commands, {result.duration_ms / 1000:.0f} s"
        if result.status == "skip" or any(BROKEN_MARKER in exchange.stderr for exchange in result.transcript):
            return "broken", result.suite_error or result.reason
        return ("found", f"{spent}: {result.reason}") if result.status == "fail" else ("nothing", spent)

    @contextlib.contextmanager
    def _adapter(self) -> Iterator[Adapter]:
        module = ["mutants", "run", self.build] if self.build else ["adapter_fs"]
        options = CATALOGUE.options(self.build) if self.build else []
        options = [option.replace("{python}", shlex.quote(sys.executable)) for option in options]
        adapter = parse_settings(
            [f"--adapter={json.dumps([sys.executable, '-P', '-m', *module])}", *options], "/"
        ).adapter
        if not self.forked_commands:
            yield adapter
            return
        with launch(PROGRAM, self.build, "forked") as launcher:

            def fork(command: Launch, stdin: int, stdout: int, stderr: int) -> Child:
                return launcher.start(command.words, (stdin, stdout, stderr), env=command.env, cwd=command.cwd)

            yield replace(adapter, start=fork)


def run_all(trials: Sequence[Trial], jobs: int) -> list[str]:
    outcomes = []
    with ProcessPoolExecutor(jobs) as pool:
        for trial, (outcome, particulars) in zip(trials, pool.map(Trial.run, trials), strict=True):
            line = f"  {trial.build or 'the reference':<32} {outcome:<8} seed {trial.seed:<7} {particulars}"
            print(one_line(line)[:400], flush=True)
            outcomes.append(outcome)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the draw and of the searches")
    parser.add_argument("--seconds", type=float, default=60, help="for each search with real processes")
    parser.add_argument("--jobs", type=int, default=2, help="how many searches run at once")
    parser.add_argument("--fork-mutants", type=int, metavar="N", help="give each mutant N forked commands instead")
    parser.add_argument("--fork-variants", type=int, metavar="N", help="give each variant N forked commands instead")
    options = parser.parse_args()

    dice, semantic = random.Random(options.seed), semantic_mutants()
    drawn = sorted(dice.sample(semantic, DRAWN))
    variants = sorted(build.name for build in CATALOGUE if isinstance(build, Variant))

    def trials(builds: Sequence[str], forked_commands: int | None) -> list[Trial]:
        return [Trial(build, dice.randrange(10**6), options.seconds, forked_commands) for build in builds]

    print(f"{DRAWN} of {len(semantic)} semantic mutants, drawn with --seed {options.seed}:", flush=True)
    found = run_all(trials(drawn, options.fork_mutants), options.jobs).count("found")
    print(f"The reference and {len(variants)} variants:", flush=True)
    legal = run_all([*trials([REFERENCE], None), *trials(variants, options.fork_variants)], options.jobs)
    print(f"Found {found} of {DRAWN} mutants; the target is {FEWEST_FOUND}.")
    print(f"Found nothing on {legal.count('nothing')} of {len(legal)} legal builds.")
    return int(found < FEWEST_FOUND or set(legal) != {"nothing"})


if __name__ == "__main__":
    sys.exit(main())
