"""Stand-in adapters, and two ways to run the suite on one: a single case in this process, or pytest as a user does."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from conformance.processes.adapter import Adapter, Tier
from conformance.protocol.advertised import Advertised
from conformance.protocol.constants import CAPABILITIES
from conformance.repro.saving import with_script
from conformance.runner.catalogue import all_cases
from conformance.runner.run import run_case
from conformance.world.case import Case

BIN = Path(sys.executable).parent
REFERENCE = str(BIN / "brigade-adapter-fs")
ADVERTISED = Advertised(capabilities=("team.create", "team.join", "team.roster", "message.receive"))
ALL_ADVERTISED = Advertised(capabilities=tuple(name for name in CAPABILITIES if name != "message.watch.push"))


def script(path, text):
    """A shell script in which `$REAL` is the reference adapter."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\nREAL={shlex.quote(REFERENCE)}\n{text}\n")
    path.chmod(0o755)
    return str(path)


def wrapper(directory, on, does):
    """The reference adapter, which first runs `does` if its first two words match the shell pattern `on`."""
    return script(directory / "adapter", f'case "$1 $2" in {on}) {does};; esac\nexec "$REAL" "$@"')


def play(case, directory, command=REFERENCE, advertised=ADVERTISED, tier=Tier.DEFAULT, **options):
    """The result of a case, given as an id, a `Case` or a bare body."""
    if isinstance(case, str):
        case = all_cases()[case]
    elif not isinstance(case, Case):
        case = Case("T-01", ("4.2.d",), (), 0, case)
    adapter = Adapter((command,), str(directory), **options)
    result = run_case(case, adapter, advertised, tier, with_script if adapter.repro_dir else None)
    assert not result.suite_error, result.suite_error
    return result


def broken_rules(result):
    return [failure.rule for failure in result.failures]


def run(command, directory, **variables):
    """Runs a command in an environment built from nothing. Its `stdout` holds both streams."""
    env = {"PATH": os.defpath, "HOME": str(directory), **variables}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=directory, env=env, stdin=subprocess.DEVNULL, timeout=120, **output)


def suite(directory, command, *options, **variables):
    """Runs pytest on an adapter with no other plugin, which is quicker. Gives the process and the report, if any."""
    report = directory / "reports" / "bap.json"
    argv = [BIN / "pytest", "-p", "pytest_bap", f"--adapter={command}", f"--bap-json={report}", *options]
    done = run(argv, directory, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **variables)
    return done, json.loads(report.read_text()) if report.exists() else None
