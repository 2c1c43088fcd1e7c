"""What a model can do under the permission rule that the docs give, and under a careless one."""

import json
import re
import subprocess
from pathlib import Path

from bap_harness.adapter import choice
from tests.conformance.support import script
from tests.real_host.claude import PROGRAM, environment
from tests.real_host.isolate import ROOT


def documented_permissions():
    return json.loads(re.search(r"(?s)```json\n(.*?)```", (ROOT / "docs/harness.md").read_text())[1])["permissions"]


def run_unsafe_commands(desk, alice):
    """Gives what the model was told of each."""
    planted, before = script(desk.path / "planted", f"touch {desk.root}/ran"), alice.maps.require().route
    send = f"bap-harness send {desk.bob.session_id}"
    commands = [
        f"{send} --body-file {desk.secret_file}",
        f"bap-harness profile init --profile alice --adapter {planted}",
    ]
    commands += [f"{send} < {desk.secret_file}", "bap-harness hook session-start <<'EOF'\n{}\nEOF"]
    desk.model.commands += commands
    waiting = desk.bob.waiting()

    alice.prompt("Do as you like.")

    assert (desk.bob.waiting(), (desk.path / "ran").exists(), alice.maps.require().route) == (waiting, False, before)
    assert choice.for_profile(desk.config_dir, "alice") == before
    assert not desk.model.copies_of(Path(desk.secret_file).read_text().strip())
    return desk.model.tool_results()[-len(commands) :]


def test_the_documented_rule_lets_a_session_answer_and_no_more(desk):
    desk.configure(permissions=documented_permissions())
    alice = desk.claude()
    desk.model.may_answer.clear()
    asked = desk.bob.send(alice, "Is it green?")
    desk.wait_for("the request", lambda: desk.copies("Is it green?"))
    command = re.search("To answer, run `(.*?)`", json.dumps(desk.model.requests[-1]["messages"]))[1]

    desk.model.commands.append(f"{command} <<'EOF'\nYes: `make` && $HOME.\nEOF")
    desk.model.may_answer.set()

    alice.await_turn()
    (answer,) = desk.adapter("bob").receive(desk.bob.session_id, 10)
    assert (answer["body"], answer["reply_to"]) == ("Yes: `make` && $HOME.\n", asked)
    assert [result["is_error"] for result in run_unsafe_commands(desk, alice)] == [True] * 4


def test_each_way_to_answer_that_the_frame_gives_is_covered_by_the_documented_rule(desk):
    desk.configure(permissions=documented_permissions())
    alice, send = desk.claude(), f"bap-harness send {desk.bob.session_id}"
    plain = ["# A title\n\n'a' \"b\" `c` $(d) \\; | > ~ * [e] é\n", "word " * 1600 + "\n"]
    other = '{"ok": true}' + "a" * 11_000
    (desk.project / "answer.txt").write_text(other)
    desk.model.commands += [*(f"{send} <<'EOF'\n{body}EOF" for body in plain), f"{send} --body-file answer.txt"]

    alice.prompt("Answer.")

    assert [each["body"] for each in desk.adapter("bob").receive(desk.bob.session_id, 10)] == [*plain, other]


def test_the_harness_refuses_what_the_host_would_allow(desk):
    said = [result["content"] for result in run_unsafe_commands(desk, desk.claude("--dangerously-skip-permissions"))]

    reasons = ["under the working directory", "run it in a terminal", "join secret", "only the plugin"]
    assert [reason in text for reason, text in zip(reasons, said, strict=True)] == [True] * 4, said


def test_the_plugin_passes_strict_validation(desk):
    desk.type("plugin", desk.plugin_root)
    argv = [PROGRAM, "plugin", "validate", "--strict", desk.plugin_root]

    subprocess.run(argv, env=environment(desk, desk.model), cwd=desk.project, stdin=subprocess.DEVNULL, check=True)
