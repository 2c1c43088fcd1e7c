"""What the suite adds to an adapter's own time. Other arguments, such as `-n 3`, go to `bap-conformance`."""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks.first_release import CORE_CASES
from benchmarks.probe import DIRECTORY_VARIABLE, FORKED_VARIABLE, Spent
from conformance.plugin.workers import usable_cores
from conformance.runner.catalogue import all_cases
from conformance.runner.quota import likely_principals
from conformance.world.case import USUAL_COMMANDS

MOST_RUNNER_SHARE = 0.07
MOST_FIXED_SLEEP_SECONDS = 1.0
MOST_FLOORS = 1.3
MOST_COMMANDS, MOST_PRINCIPALS = 4200, 450
MOST_PRINCIPALS_OFF = 0.1

_C_CASES = f"--bap-case={CORE_CASES}"


@dataclass(frozen=True)
class Run:
    wall: float
    spent: Spent
    """By the controller and all its workers."""
    commands_by_case: dict[str, int]
    principals: int

    @property
    def commands(self) -> int:
        return sum(self.commands_by_case.values())


def measure(*options: str, forked: bool = False) -> Run:
    arguments = ["--adapter=brigade-adapter-fs", *options, *sys.argv[1:]]
    print(f"$ bap-conformance {' '.join(arguments)}{' (commands forked)' * forked}", flush=True)
    program = os.path.join(sysconfig.get_path("scripts"), "bap-conformance")
    with tempfile.TemporaryDirectory() as directory:
        env = {
            **{name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ},
            "PYTHONPATH": str(Path(__file__).parents[1]),
            DIRECTORY_VARIABLE: directory,
            FORKED_VARIABLE: "1" * forked,
        }
        command = [program, "-pbenchmarks.probe", "--bap-json=report.json", *arguments]
        started = time.monotonic()
        done = subprocess.run(command, cwd=directory, env=env, stdout=subprocess.PIPE, text=True)
        wall = time.monotonic() - started
        if done.returncode:
            sys.exit(f"{done.stdout}\nThe run failed, so it measures nothing.")
        results = json.loads(Path(directory, "report.json").read_bytes())["results"]
        parts = [msgspec.json.decode(path.read_bytes(), type=Spent) for path in Path(directory).glob("*.spent")]
    spent = Spent(*map(sum, zip(*map(msgspec.structs.astuple, parts), strict=True)))
    run = Run(
        wall,
        spent,
        {row["id"]: row["usage"]["commands"] for row in results},
        sum(row["usage"]["principals"] for row in results),
    )
    print(f"  {len(results)} cases, {run.commands} commands, {len(parts)} pytest processes, {wall:.1f} s", flush=True)
    return run


def within(limit: float, figure: float, what: str) -> bool:
    print(f"{what}: {figure:.2f}; the limit is {limit:g}{'' if figure <= limit else ', so this FAILS'}.")
    return figure <= limit


def main() -> int:
    whole, c_cases, forked = measure(), measure(_C_CASES), measure(_C_CASES, forked=True)
    cores, command_ms = usable_cores(), 1000 * whole.spent.adapter_cpu / whole.commands
    floor = whole.spent.adapter_cpu / cores
    print(f"Floor: {whole.commands} commands x {command_ms:.1f} ms of CPU / {cores} cores = {floor:.1f} s.")
    met = [
        within(MOST_COMMANDS, whole.commands, "A default run's commands"),
        within(MOST_PRINCIPALS, whole.principals, "Its principals"),
        within(
            MOST_PRINCIPALS_OFF,
            abs(likely_principals() / whole.principals - 1),
            "The share by which conformance/runner/quota.py misses them",
        ),
        within(MOST_FLOORS, whole.wall / floor, "Its wall time, divided by that floor"),
        within(
            MOST_RUNNER_SHARE,
            whole.spent.runner_cpu / whole.spent.adapter_cpu,
            "The suite's CPU, divided by the adapter's",
        ),
        within(MOST_FIXED_SLEEP_SECONDS, c_cases.spent.fixed_sleeps, "Fixed sleeps in the 46 core cases, in s"),
    ]
    print(f"Lease waits in them: {c_cases.spent.lease_waits:.1f} s.")
    print(f"They take {c_cases.wall:.1f} s, or {forked.wall:.1f} s with each command forked.")
    for id_, commands in whole.commands_by_case.items():
        declared = all_cases()[id_].cost.commands
        # A case that was skipped says nothing of its cost.
        if commands and abs(commands - declared) > max(2 * USUAL_COMMANDS, declared / 2):
            print(f"{id_} takes {commands} commands, and not {declared}: give it `cost=Cost(commands={commands})`.")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
