"""What the relay adds to a run when it causes no fault. Run it under examples/adapter_pg/server.py."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.matrix import ROOT, measure

MOST = 1.1
# None of these races, so the relay only passes bytes on.
CASES = "--bap-case=C-0*,C-1[0-3],C-2[0-7],C-3*"


def main() -> int:
    address = os.environ["BAP_PG_ADDRESS"]

    def seconds(to: str, *options: str) -> float:
        init = f"--adapter-init=profile init --url postgresql://bap@{to}/bap?sslmode=disable"
        adapter = f"--adapter={sys.executable} {ROOT / 'examples/adapter_pg/adapter-pg'}"
        with tempfile.TemporaryDirectory() as directory:
            timing = measure(Path(directory), "pytest", "-n", "auto", adapter, init, CASES, *options)
        if timing.status:
            sys.exit("The run failed, so it measures nothing.")
        return timing.wall

    ratio = seconds("{backend}", f"--adapter-backend={address}") / seconds(address)
    print(f"A run through the relay takes {ratio:.2f} times one without; the limit is {MOST}.")
    return int(ratio > MOST)


if __name__ == "__main__":
    sys.exit(main())
