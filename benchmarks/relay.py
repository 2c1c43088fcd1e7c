"""What the relay adds when it causes no fault, and a whole run through it. Run it under the example's server.py."""

import os
import sys

from benchmarks.matrix import ROOT, measure

EXAMPLE = ROOT / "examples/adapter_pg"
MOST = 1.1
# None of these races, so the relay only passes bytes on.
CASES = "--bap-case=C-0*,C-1[0-3],C-2[0-7],C-3*"


def seconds(to: str, *options: str) -> float:
    init = f"--adapter-init=profile init --url postgresql://bap@{to}/bap?sslmode=disable&gssencmode=disable"
    adapter = f"--adapter={sys.executable} {EXAMPLE / 'adapter-pg'}"
    timing = measure(EXAMPLE, "pytest", "-n", "auto", "-pno:cacheprovider", adapter, init, *options)
    if timing.status:
        sys.exit("The run failed, so it measures nothing.")
    return timing.wall


def main() -> int:
    address = os.environ["BAP_PG_ADDRESS"]
    relayed = ("{backend}", f"--adapter-backend={address}")
    ratio = seconds(*relayed, CASES) / seconds(address, CASES)
    print(f"A run through the relay takes {ratio:.2f} times one without; the limit is {MOST}.")
    print(f"A whole run through the relay, with its commands forked, takes {seconds(*relayed, '-ppg_forked'):.0f} s.")
    return int(ratio > MOST)


if __name__ == "__main__":
    sys.exit(main())
