"""`rehearse`: runs the scenario, and prints each step with its times."""

import json
import os
import re
import shlex
import shutil
import sysconfig
import tempfile
import time
from collections.abc import Callable

from harness.commands import output
from harness.errors import HarnessError, Json
from harness.frame import sanitise
from harness.invocation import Arguments, Invocation, usage
from harness.log import JOIN_SECRET
from harness.rehearsal.scenario import Scenario
from harness.rehearsal.stage import Mishap, Stage


def rehearse(call: Invocation, words: list[str]) -> int:
    given = Arguments(words, ["adapter", "adapter-setup"], ["keep"]).alone()
    adapter = _command(given, "adapter")
    setup = _command(given, "adapter-setup") if "adapter-setup" in given else []
    root, steps = os.path.realpath(tempfile.mkdtemp(prefix="bap-rehearsal-")), []
    try:
        with Stage(root, {**call.env, "PATH": _absolute_path(call)}, call.patience) as stage:
            scenario = Scenario(stage, stage.recorded(adapter, call.cwd), setup, call.cwd)
            for step in scenario.steps:
                steps.append(_play(step, stage, scenario))
                if not call.json:
                    call.print(_shown(steps[-1]))
                if steps[-1]["failure"]:
                    break
    finally:
        if "keep" not in given:
            shutil.rmtree(root, ignore_errors=True)
    passed, kept = not steps[-1]["failure"], root if "keep" in given else None
    verdict = "Rehearsal passed." if passed else f"Rehearsal failed at step {len(steps)} of {len(scenario.steps)}."
    where = f" Its files and logs are in {kept}." if kept else "" if passed else " --keep keeps its files and logs."
    output.answer(call, {"passed": passed, "steps": steps, "kept": kept}, [verdict + where])
    return int(not passed)


def _command(given: Arguments, flag: str) -> list[str]:
    """Read as the suite reads it: as a shell splits words, or as a JSON array."""
    text = given[flag].strip()
    try:
        words = json.loads(text) if text.startswith("[") else list(map(os.path.expanduser, shlex.split(text)))
    except ValueError as error:
        raise usage(f"--{flag} is neither shell words nor a JSON array: {error}") from None
    if not (words and all(isinstance(word, str) and "\0" not in word for word in words) and words[0]):
        raise usage(f"--{flag} needs a command, such as --{flag}='node program.js'")
    return list(words)


def _absolute_path(call: Invocation) -> str:
    """With this installation's own commands last, as the suite has them."""
    entries = [*call.env.get("PATH", os.defpath).split(os.pathsep), sysconfig.get_path("scripts")]
    return os.pathsep.join(os.path.join(call.cwd, entry) for entry in entries)


def _play(step: Callable[[], None], stage: Stage, scenario: Scenario) -> Json:
    started, failure = time.monotonic(), ""
    try:
        step()
    except Mishap as mishap:
        failure = str(mishap)
    except (HarnessError, OSError) as cause:
        error = HarnessError.wrapping(cause)
        failure = f"{error.message} ({error.code})"
    timed, stage.timed = stage.timed + [each for host in scenario.hosts for each in host.new_timings()], []
    slowest = {(each.what, each.limit): each for each in timed}
    slowest |= {(each.what, each.limit): each for each in sorted(timed)}
    if not failure and (late := [each for each in timed if each.seconds >= each.limit]):
        failure = f"{late[0].what} missed its deadline of {late[0].limit:g} s"
    return {
        "title": step.__doc__ or step.__name__,
        "seconds": time.monotonic() - started,
        "deadlines": [each._asdict() for each in slowest.values()],
        "failure": sanitise.line(re.sub(JOIN_SECRET, "[redacted]", failure), 1000) or None,
    }


def _shown(step: Json) -> str:
    lines = [f"{'FAIL' if step['failure'] else 'ok':<4}  {step['title']} ({step['seconds']:.2f} s)"]
    lines += ["        {what:<20}{seconds:6.2f} s of {limit:g} s".format(**each) for each in step["deadlines"]]
    return "\n".join([*lines, f"      {step['failure']}"] if step["failure"] else lines)
