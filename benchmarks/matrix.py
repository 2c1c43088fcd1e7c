"""How many plain runs of the suite one plain `bap-mutants check` costs. Both are timed now, on this machine."""

import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass

MOST_SUITE_RUNS = 15


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    status: int


def measure(program: str, *arguments: str) -> Timing:
    print(f"$ {program} {' '.join(arguments)}", flush=True)
    with tempfile.TemporaryDirectory() as directory:
        started, before = time.monotonic(), os.times()
        command = [os.path.join(sysconfig.get_path("scripts"), program), *arguments]
        done = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, text=True)
        wall, after = time.monotonic() - started, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    shown = done.stdout.rstrip() if done.returncode else done.stdout.rstrip().rpartition("\n")[2]
    print(f"  {shown}\n  {wall:.1f} s, {cpu:.1f} s of CPU, exit status {done.returncode}", flush=True)
    return Timing(wall, cpu, done.returncode)


def main() -> int:
    suite = measure("pytest", "-n", "2", "--adapter=brigade-adapter-fs")
    matrix = measure("bap-mutants", "check")
    ratio = matrix.wall / suite.wall
    print(f"The matrix takes {ratio:.1f} runs of the suite; the limit is {MOST_SUITE_RUNS}.")
    print(f"By CPU time it takes {matrix.cpu / suite.cpu:.1f}.")
    if suite.status or matrix.status:
        print("A run failed, so these numbers may mislead.", file=sys.stderr)
    return int(bool(suite.status or matrix.status or ratio > MOST_SUITE_RUNS))


if __name__ == "__main__":
    sys.exit(main())
