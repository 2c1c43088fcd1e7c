import os
import shlex
import sys

import pytest

from tests.conformance.support import BIN, REFERENCE, run, script
from tests.harness.support import PATIENCE


def rehearse(directory, adapter, *flags, **variables):
    (directory / "tmp").mkdir()
    argv = [BIN / "bap-harness", "rehearse", f"--adapter={adapter}", f"--patience={PATIENCE}", *flags]
    done = run(argv, directory, TMPDIR=str(directory / "tmp"), **variables)
    assert not list((directory / "tmp").iterdir())
    return done


def test_it_passes_on_the_reference_and_heeds_none_of_the_users_sockets_or_configuration(machine, tmp_path_factory):
    outer = machine.host("outer", socket=True)
    variables = {name: value for name, value in outer.env.items() if name.startswith(("CLAUDE_CO", "XDG_"))}
    before = sorted(machine.path.rglob("*"))

    done = rehearse(tmp_path_factory.mktemp("rehearsal"), "brigade-adapter-fs", **variables)

    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Rehearsal passed."), done.stdout
    assert all(f"\n        {what} " in done.stdout for what in ("describe", "session register", "prompt hook"))
    assert (sorted(machine.path.rglob("*")), outer.inbox.connections) == (before, [])


@pytest.mark.parametrize(
    ("variant", "flags"),
    [
        ("push", []),
        ("no-stdin-commands", []),
        ("fewest-capabilities", [f"--adapter-setup={shlex.quote(sys.executable)} -m mutants.admin enrol"]),
    ],
)
def test_it_passes_on_a_variant(variant, flags, tmp_path):
    done = rehearse(tmp_path, f"bap-mutants run {variant}", *flags)

    assert done.returncode == 0, done.stdout


def test_it_fails_on_noack_and_says_why(tmp_path):
    done = rehearse(tmp_path, "bap-mutants run noack")

    assert done.returncode == 1
    assert "FAIL  Bob's message reaches Alice's socket" in done.stdout
    assert "still returns a message that was acknowledged" in done.stdout


def test_it_fails_on_an_adapter_that_does_not_start(tmp_path):
    script(tmp_path / "adapter", "echo 'no such module' >&2; exit 1")

    done = rehearse(tmp_path, "./adapter")

    assert (done.returncode, "no such module" in done.stdout) == (1, True)


@pytest.mark.parametrize("adapter", ["", "'open", "[1]", f'["{REFERENCE}"'], ids=len)
def test_a_bad_command_is_bad_usage(machine, adapter):
    assert machine.ask("rehearse", f"--adapter={adapter}", env={"PATH": os.defpath}).refusal == "usage"
