"""A run with `--adapter-accounts=30` beside one without, on a build with the bounds of a hosted backend."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.matrix import measure
from benchmarks.suite import within

MOST_TIME, MOST_LOST = 1.5, 0.05
# Its 30 sign-ups are counted in TMPDIR, so without the option each case has 30.
ADAPTER = f"--adapter={sys.executable} -P -m mutants run thirty-sign-ups"


def run(*options: str) -> tuple[float, set[str]]:
    """Its wall time, and the cases that passed."""
    with tempfile.TemporaryDirectory() as directory:
        timing = measure(Path(directory), "pytest", "-n", "auto", "--bap-json=report.json", ADAPTER, *options)
        if timing.status:
            sys.exit("The run failed, so it measures nothing.")
        results = json.loads(Path(directory, "report.json").read_bytes())["results"]
    return timing.wall, {each["id"] for each in results if each["status"] == "pass"}


def main() -> int:
    (usual_seconds, usual), (lent_seconds, lent) = run(), run("--adapter-accounts=30")
    print(f"Of the {len(usual)} cases that pass without the option, these do not with it: {sorted(usual - lent)}")
    is_whole = within(MOST_LOST, len(usual - lent) / len(usual), "Their share")
    return int(not (within(MOST_TIME, lent_seconds / usual_seconds, "The time, divided by that without") and is_whole))


if __name__ == "__main__":
    sys.exit(main())
