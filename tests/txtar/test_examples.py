"""Each worked example notices a flaw in its subject. That they pass is in test_installed.py."""

import os
import shlex

import pytest

import txtar
from tests.conformance.support import BIN, script
from tests.txtar.support import EXAMPLES, is_running, passes

PATH = f"{BIN}{os.pathsep}{os.defpath}"

# For each example: a mutant, the start of the heading under which it must fail, and the line.
FLAWS = {
    "fs-team": ("join-tells-unknown-team", "# A wrong secret", "cmp stdout wrong-secret.json"),
    "fs-session": ("list", "# Carol is in another team", "! stdout ${ALICE@R}"),
    "fs-message": ("noack", "# Acknowledging does", r"""stdout '"messages":\[\]'"""),
    "fs-watch": ("watch-close-only-exits", "# The command `close`", "! stdout ${BOB@R}"),
    "fs-limits": (
        "caporder",
        "# A sender that has met both",
        "json stdout .error.details.reason sender_quota_for_recipient",
    ),
    "fs-loops": ("last-hop-refused", "# Fifteen more rounds", "json stdout .result.hop_count 32"),
    "fs-two-stores": ("unknown-team-told-apart", "# The east gives the same bytes", "cmp stdout unknown-team.json"),
    "fs-admin": (
        "old-secret-survives",
        "# The old secret admits nobody",
        "status 5 brigade-adapter-fs team join --profile carol",
    ),
    "harness-onboarding": ("noack", "# What was shown", r"""stdout '"messages":\[\]'"""),
}


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.txtar")))
def test_an_example_fails_at_the_right_line_on_a_mutant(name, tmp_path):
    mutant, heading, command = FLAWS[name]
    script(tmp_path / "brigade-adapter-fs", f'exec {shlex.quote(str(BIN / "bap-mutants"))} run {mutant} "$@"')
    lines = (EXAMPLES / f"{name}.txtar").read_text().split("\n")
    (phase,) = (index for index, line in enumerate(lines) if line.startswith(heading))

    config = txtar.Config(env={"PATH": f"{tmp_path}{os.pathsep}{PATH}"}, timeout=280)
    result = txtar.run(EXAMPLES / f"{name}.txtar", config)

    assert (result.status, result.line) == ("fail", lines.index(command, phase) + 1), result.log


def test_the_set_up_for_the_original_scripts():
    config = txtar.Config(env={"PATH": PATH}, commands={"remember": lambda _, pid: sleepers.append(int(pid))})
    config.load("txtar.examples.brigade")
    sleepers = []
    lines = [
        "exec find .brigade -type d -empty -perm 700 | stdout -count=9 ^.brigade/",
        "exec printenv XDG_CACHE_HOME | stdout /.brigade/xdg/cache$",
        "exec brigade-adapter-fs team create --name ops | exists .brigade/fs-root/teams",
        "sleeper | json stdout .ok true | wait | remember $SLEEPER_PID | exec sh -c 'kill -0 $SLEEPER_PID'",
    ]

    passes(" | ".join(lines), config=config)

    assert not is_running(*sleepers)
