"""`rehearse`: runs the scenario, and prints each step with its times."""

import glob
import os
import re
import shutil
import sysconfig
import tempfile
import time
from collections.abc import Callable

from bap_harness import files
from bap_harness.commands import output
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import sanitise
from bap_harness.invocation import Invocation
from bap_harness.log import JOIN_SECRET
from bap_harness.rehearsal import options
from bap_harness.rehearsal.scenario import Scenario
from bap_harness.rehearsal.stage import Mishap, Stage
from bap_masking import MASK, Credentials


def rehearse(call: Invocation, words: list[str]) -> int:
    given = options.read(words, call.env)
    credentials = given.credentials(call.cwd)
    root, steps = os.path.realpath(tempfile.mkdtemp(prefix="bap-rehearsal-")), []
    try:
        with Stage(root, {**call.env, "PATH": _absolute_path(call)}, call.patience) as stage:
            if given.keep:
                stage.callback(_mask_logs, stage.state_dir, credentials)
            scenario = Scenario(stage, given, call.cwd)
            for step in scenario.steps:
                steps.append(_play(step, stage, scenario, credentials))
                if not call.json:
                    call.print(_shown(steps[-1]))
                if steps[-1]["failure"]:
                    break
    finally:
        if not given.keep:
            shutil.rmtree(root, ignore_errors=True)
    passed, kept = not steps[-1]["failure"], root if given.keep else None
    verdict = "Rehearsal passed." if passed else f"Rehearsal failed at step {len(steps)} of {len(scenario.steps)}."
    where = f" Its files and logs are in {kept}." if kept else "" if passed else " --keep keeps its files and logs."
    notes = [
        f"A real session passes no variable of --adapter-env ({', '.join(given.env)}). "
        "There the adapter must find such a value in its profile, as `profile init` can put it."
    ] * bool(given.env)
    output.answer(call, {"passed": passed, "steps": steps, "kept": kept, "warnings": notes}, [*notes, verdict + where])
    return int(not passed)


def _absolute_path(call: Invocation) -> str:
    """With this installation's own commands last, as the suite has them."""
    entries = [*call.env.get("PATH", os.defpath).split(os.pathsep), sysconfig.get_path("scripts")]
    return os.pathsep.join(os.path.join(call.cwd, entry) for entry in entries)


def _play(step: Callable[[], None], stage: Stage, scenario: Scenario, credentials: Credentials) -> Json:
    started, failure = time.monotonic(), ""
    try:
        step()
    except Mishap as mishap:
        failure = str(mishap)
    except (HarnessError, OSError) as cause:
        error = HarnessError.wrapping(cause)
        failure = f"{error.explained} ({error.code})"
    timed, stage.timed = stage.timed + [each for host in scenario.hosts for each in host.new_timings()], []
    slowest = {(each.what, each.limit): each for each in timed}
    slowest |= {(each.what, each.limit): each for each in sorted(timed)}
    if not failure and (late := [each for each in timed if each.seconds >= each.limit]):
        failure = f"{late[0].what} missed its deadline of {late[0].limit:g} s"
    return {
        "title": step.__doc__ or step.__name__,
        "seconds": time.monotonic() - started,
        "deadlines": [each._asdict() for each in slowest.values()],
        "failure": sanitise.line(_masked(sanitise.clean(_masked(failure, credentials)), credentials), 1000) or None,
    }


def _masked(text: str, credentials: Credentials) -> str:
    return re.sub(JOIN_SECRET, MASK, credentials.mask(text))


def _mask_logs(state_dir: str, credentials: Credentials) -> None:
    """They hold what the adapter printed."""
    for path in glob.glob(f"{glob.escape(state_dir)}/logs/*.log*"):
        with open(path, encoding="utf-8", errors="replace") as log:
            files.write(path, credentials.mask(log.read()).encode())


def _shown(step: Json) -> str:
    lines = [f"{'FAIL' if step['failure'] else 'ok':<4}  {step['title']} ({step['seconds']:.2f} s)"]
    lines += ["        {what:<20}{seconds:6.2f} s of {limit:g} s".format(**each) for each in step["deadlines"]]
    return "\n".join([*lines, f"      {step['failure']}"] if step["failure"] else lines)
