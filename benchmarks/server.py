"""A default run on the reference server. Other arguments, such as `-n 3`, go to `bap-conformance`."""

import json
import os
import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from benchmarks.suite import within
from conformance.runner.catalogue import cases_for

MOST_SECONDS = 45


def main() -> int:
    scripts = sysconfig.get_path("scripts")
    env = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
    with (
        tempfile.TemporaryDirectory() as directory,
        subprocess.Popen([f"{scripts}/brigade-server-fs"], env=env, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            assert server.stdout
            arguments = [f"--bap-server={server.stdout.readline().strip()}", *sys.argv[1:]]
            print(f"$ bap-conformance {' '.join(arguments)}", flush=True)
            command, started = [f"{scripts}/bap-conformance", "--bap-json=report.json", *arguments], time.monotonic()
            done = subprocess.run(command, cwd=directory, env=env, stdout=subprocess.PIPE, text=True)
            wall, suite_cpu = time.monotonic() - started, _childrens_cpu()
        finally:
            server.terminate()
        if done.returncode:
            sys.exit(f"{done.stdout}\nThe run failed, so it measures nothing.")
        results = json.loads(Path(directory, "report.json").read_bytes())["results"]
    requests = sum(row["usage"]["commands"] for row in results)
    print(f"  {len(results)} cases, {requests} requests, {wall:.1f} s")
    print(f"CPU: {suite_cpu:.1f} s in the suite, and {_childrens_cpu() - suite_cpu:.1f} s in the server.")
    waiting = {case.id for case in cases_for("server").values() if case.cost.outlives_lease == "in_any_tier"}
    waits = {row["id"]: row["duration_ms"] / 1000 for row in results if row["id"] in waiting}
    if waits:
        print(f"The long waits: {', '.join(f'{id_} {seconds:.1f} s' for id_, seconds in waits.items())}.")
        print(f"The wall time, divided by the longest: {wall / max(waits.values()):.2f}.")
    return int(not within(MOST_SECONDS, wall, "A default run's wall time, in s"))


def _childrens_cpu() -> float:
    """Of those that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    sys.exit(main())
