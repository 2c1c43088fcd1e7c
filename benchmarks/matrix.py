"""What `bap-mutants check` costs, whole and for one new mutant or case, in plain runs of the suite."""

import ast
import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from mutants.catalogue import CATALOGUE
from mutants.suite import ConformanceSuite

ROOT = Path(__file__).resolve().parents[1]
# The change is a copy of one of these under a new name. Over a third of the cases reach this mutant's seam.
MUTANT, NEW_MUTANT = "caporder", "caporder-again"
CASE, NEW_CASE = "C-30", "X-999"
MOST_WHEN_COLD, MOST_FOR_A_MUTANT, MOST_FOR_A_CASE = 14, 2, 2


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    status: int


def measure(directory: Path, *arguments: str) -> Timing:
    """Packages in `directory` come before the installed ones."""
    print(f"$ python -m {' '.join(arguments)}", flush=True)
    command, env = [sys.executable, "-m", *arguments], {**os.environ, "PYTHONPATH": str(directory)}
    started, before = time.monotonic(), os.times()
    done = subprocess.run(command, cwd=directory, env=env, stdout=subprocess.PIPE, text=True)
    wall, after = time.monotonic() - started, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    shown = "\n  ".join(done.stdout.splitlines()[-5 if done.returncode else -1 :])
    print(f"  {shown}\n  {wall:.1f} s, {cpu:.1f} s of CPU, exit status {done.returncode}", flush=True)
    return Timing(wall, cpu, done.returncode)


def declare_again(path: Path, name: str, new_name: str) -> None:
    """Adds to a module a copy of the function whose decorator declares `name`."""
    source = path.read_text(encoding="utf-8")
    for node in ast.parse(source).body:
        match node:
            case ast.FunctionDef(decorator_list=[ast.Call(args=[ast.Constant() as declared])]) if (
                declared.value == name
            ):
                declared.value, node.name = new_name, f"{node.name}_again"
                path.write_text(f"{source}\n\n{ast.unparse(node)}\n", encoding="utf-8")
                return
    raise LookupError(f"{path} does not declare {name}")


def main(names: list[str]) -> int:
    """With the names of some builds it checks only those, which tries the benchmark out and measures little."""
    mutant_file = Path(inspect.getfile(CATALOGUE[MUTANT].twins[0].function)).resolve().relative_to(ROOT)
    case_file = (
        next(case.files[0] for case in ConformanceSuite().cases() if case.id == CASE).resolve().relative_to(ROOT)
    )
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as directory:
        suite = measure(Path(empty), "pytest", "-n", "2", "--adapter=brigade-adapter-fs")

        copy = Path(directory)
        for path in (mutant_file, case_file):
            shutil.copytree(ROOT / path.parts[0], copy / path.parts[0])
        check = ("mutants", "check", "--json=report.json")
        cold = measure(copy, *check, *names)
        declare_again(copy / mutant_file, MUTANT, NEW_MUTANT)
        new_mutant = measure(copy, *check, NEW_MUTANT)
        declare_again(copy / case_file, CASE, NEW_CASE)
        new_case = measure(copy, *check, f"--case={NEW_CASE}", *names)
        # The mutants that fail the new case do not declare it yet, and nothing else may be wrong.
        builds = json.loads((copy / "report.json").read_bytes())["builds"]
        surprises = {case for build in builds for case in (*build["extra"], *build["missed"])}
        broken = any(build["outcome"] in ("crashed", "timed out") for build in builds)

    rows = [
        ("A cold check", cold, MOST_WHEN_COLD),
        ("`check NAME` after adding a mutant", new_mutant, MOST_FOR_A_MUTANT),
        ("`check --case ID` after adding a case", new_case, MOST_FOR_A_CASE),
    ]
    for what, timing, most in rows:
        ratio, by_cpu = timing.wall / suite.wall, timing.cpu / suite.cpu
        print(f"{what} takes {ratio:.2f} runs of the suite ({by_cpu:.2f} by CPU time); the limit is {most}.")
    if went_wrong := bool(suite.status or cold.status or new_mutant.status or broken or surprises != {NEW_CASE}):
        print("A run went wrong, so these numbers may mislead.", file=sys.stderr)
    return int(went_wrong or any(timing.wall / suite.wall > most for _, timing, most in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
