"""What a prompt hook with nothing to do costs, through the installed command, against a bare interpreter."""

import json
import os
import shlex
import statistics
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial

from bap_harness import PROGRAM
from bap_harness.rehearsal.stage import Stage
from bap_harness.rehearsal.stand_in import StandIn
from benchmarks.suite import within

MOST_BARE_STARTS = 4.0
ROUNDS = 40

_SCRIPTS = sysconfig.get_path("scripts")


def timed(stage: Stage, host: StandIn, argv: Sequence[str]) -> float:
    """The wall time of one run, which is what the user waits for."""
    event = host.hook_input(prompt="Fix the build.")
    started = time.perf_counter()
    done = stage.run(argv, event, host.hook_env, host.cwd)
    seconds = time.perf_counter() - started
    if done.returncode or done.stdout or done.stderr:  # A hook that fails exits with 0 too, but logs it.
        sys.exit(f"{shlex.join(argv)} said {done.stdout + done.stderr!r}, so it measures nothing.")
    return seconds


def set_up(stage: Stage) -> dict[str, Callable[[], float]]:
    stage.harness("plugin", stage.plugin_root)
    adapter = os.path.join(_SCRIPTS, "brigade-adapter-fs")
    stage.harness("profile", "init", "--profile", "bench", "--adapter", json.dumps([adapter]))
    stage.harness("team", "create", "--profile", "bench", "--name", "bench", "--secret-file", f"{stage.root}/secret")
    joined = StandIn(stage, "joined", socket=True, profile="bench")
    joined.start()
    joined.await_logged("the watcher's first heartbeat", msg="heartbeat answered")
    alone = StandIn(stage, "alone", socket=True)
    alone.hook("UserPromptSubmit")  # The first prompt of a minute looks for a team.
    installed, launcher = os.path.join(_SCRIPTS, PROGRAM), f"{stage.plugin_root}/bin/{PROGRAM}"
    return {
        "python -c pass": partial(timed, stage, alone, [sys.executable, "-c", "pass"]),
        "A session with a live watcher": partial(timed, stage, joined, [installed, "hook", "prompt"]),
        "The same, through the plugin's launcher": partial(timed, stage, joined, [launcher, "hook", "prompt"]),
        "A session in no team": partial(timed, stage, alone, [installed, "hook", "prompt"]),
    }


def main() -> int:
    with tempfile.TemporaryDirectory() as root, Stage(os.path.realpath(root), {"PATH": os.defpath}, 10) as stage:
        runs = set_up(stage)
        rounds = [[run() for run in runs.values()] for _ in range(ROUNDS)]  # In turns, so that load weighs on all.
    (_, bare), *hooks = zip(runs, map(statistics.median, zip(*rounds, strict=True)), strict=True)
    print(f"A prompt hook with nothing to do. Medians of {ROUNDS} runs; `python -c pass` takes {1000 * bare:.1f} ms.")
    met = [
        within(MOST_BARE_STARTS, took / bare, f"{what}, {1000 * took:.1f} ms, in bare starts") for what, took in hooks
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
