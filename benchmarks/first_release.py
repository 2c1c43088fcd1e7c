"""A run of one case, and of the 46 core cases, divided by the same in the first release."""

import compileall
import json
import math
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FIRST_RELEASE = "4527b7a"
# Equal times differ by a few percent in a round, so a run is slower if it loses more rounds than chance explains.
LEAST_CHANCE = 0.05
CORE_CASES = "C-[0-3]*,C-4[0-4]"  # The 46 of the protocol's first revision.
# What is run, and how often. A short run needs more rounds to even out the noise.
RUNS = (("One case", "C-10", 15), ("The 46 core cases", CORE_CASES, 5))


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    """Of the whole process tree."""
    commands: int


class Release:
    """A source tree's own suite and reference adapter, on this environment's libraries."""

    def __init__(self, tree: Path, suite_module: str, directory: Path) -> None:
        self._tree, self._directory = tree, directory
        directory.mkdir()
        self._suite = self._program("suite", suite_module, "main")
        self._adapter = self._program("adapter", "adapter_fs.cli", "main_and_exit")
        for package in ("adapter_fs", "conformance"):
            compileall.compile_dir(tree / package, quiet=1)

    def run(self, cases: str) -> Timing:
        command = [str(self._suite), f"--adapter={self._adapter}", f"--bap-case={cases}", "--bap-json=report.json"]
        env = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
        env["PYTHONPATH"] = str(self._tree)  # For the workers.
        started, cpu_before = time.monotonic(), _children_cpu()
        done = subprocess.run(command, cwd=self._directory, env=env, stdout=subprocess.PIPE, text=True)
        wall, cpu = time.monotonic() - started, _children_cpu() - cpu_before
        if done.returncode:
            sys.exit(f"{done.stdout}\nThe run of {self._tree} failed, so it measures nothing.")
        return Timing(wall, cpu, json.loads((self._directory / "report.json").read_bytes())["usage"]["commands"])

    def _program(self, name: str, module: str, function: str) -> Path:
        path = self._directory / name
        lines = [f"#!{sys.executable}", "import sys", f"sys.path[0] = {str(self._tree)!r}"]
        path.write_text("\n".join([*lines, f"from {module} import {function}", f"sys.exit({function}())\n"]))
        path.chmod(0o755)
        return path


def unpack(commit: str, directory: Path) -> Path:
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    if archive.returncode:
        sys.exit(
            f"The first release, commit {commit}, is not in this copy's history. "
            "Use a whole clone, or run `git fetch --unshallow`."
        )
    directory.mkdir()
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
    return directory


def compare(first: Release, now: Release, what: str, cases: str, rounds: int) -> bool:
    """Each round runs both at once, as a virtual machine's speed changes by a quarter from one minute to the next."""
    timings: dict[Release, list[Timing]] = {first: [], now: []}
    with ProcessPoolExecutor(len(timings)) as processes:  # Each counts the CPU time of its own children.
        for number in range(rounds):
            order = (now, first) if number % 2 else (first, now)
            for release, timing in zip(order, processes.map(Release.run, order, (cases, cases)), strict=True):
                timings[release].append(timing)
    print(f"{what}: {timings[now][0].commands} commands, and {timings[first][0].commands} in the first release.")
    is_slower = False
    for figure, name in (("wall", "Wall time"), ("cpu", "CPU time")):
        old, new = ([getattr(each, figure) for each in timings[release]] for release in (first, now))
        ratios = [ours / theirs for ours, theirs in zip(new, old, strict=True)]
        lost = sum(ratio > 1 for ratio in ratios)
        fails = sum(math.comb(rounds, count) for count in range(lost, rounds + 1)) / 2**rounds < LEAST_CHANCE
        is_slower |= fails
        print(
            f"  {name}: {statistics.median(ratios):.2f} times the first release's "
            f"({statistics.median(new):.2f} s against {statistics.median(old):.2f} s); "
            f"slower in {lost} of {rounds} rounds{', so this FAILS' * fails}.",
            flush=True,
        )
    return not is_slower


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        first = Release(unpack(FIRST_RELEASE, directory / "tree"), "conformance.cli", directory / "first")
        now = Release(ROOT, "bap_start", directory / "now")
        met = [compare(first, now, *run) for run in RUNS]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
