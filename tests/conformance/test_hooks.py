"""Provisioning and rebinding: by the user's own commands, or by finding the profile's file."""

import json

import pytest

from conformance.protocol.advertised import Advertised
from tests.conformance.support import play, script

# The reference adapter, with its profile in a file that only it can read.
ENCODED_PROFILE = """
packed="$HOME/packed"; plain="$TMPDIR/plain.$$"; mkdir -m 700 "$plain"
[ -f "$packed" ] && tar -xpf "$packed" -C "$plain"
BRIGADE_CONFIG_DIR="$plain" {command}; status=$?
tar -cf "$packed" -C "$plain" .; rm -r "$plain"; exit $status
"""
REBIND = r"""
ref=$(tee -a rebinds | sed 's/.*"team_ref":"\([^"]*\)".*/\1/')
for file in $(grep -rl '"team_ref"' "$BRIGADE_CONFIG_DIR"); do
    text=$(sed 's/"team_ref": *"[^"]*"/"team_ref":"'"$ref"'"/' "$file"); printf '%s\n' "$text" > "$file"
done
"""
SETUP = r"""
tee -a setups | grep -q '"team_ref":null' || exec "$REAL" team join < team
echo '{"team_name":"ours"}' | "$REAL" team create | sed 's/.*\("join_secret": *"[^"]*"\).*/{\1}/' | tee team
"""


def documents(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def encoded(directory, name, command):
    return script(directory / name, ENCODED_PROFILE.format(command=command))


@pytest.mark.parametrize("place", ["$HOME/.deep/down", "$BRIGADE_STATE_DIR/who/$BRIGADE_PROFILE", "$STORE/configs"])
def test_the_profile_is_found_wherever_it_is(tmp_path, place):
    moved = script(tmp_path / "adapter", f'BRIGADE_CONFIG_DIR="{place}" exec "$REAL" "$@"')

    result = play("C-43", tmp_path, moved, shared_env=("STORE",))

    assert (result.status, result.unchecked) == ("pass", ()), result.reason


def test_with_no_profile_to_edit_the_case_is_not_set_up_and_names_the_hook(tmp_path):
    result = play("C-43", tmp_path, encoded(tmp_path, "adapter", '"$REAL" "$@"'))

    assert (result.status, result.skipped_for) == ("skip", "not_set_up")
    assert "--adapter-rebind" in result.reason


def test_the_rebind_command_closes_that_gap_and_puts_the_profile_back(tmp_path):
    rebind = encoded(tmp_path, "rebind", script(tmp_path / "edit", REBIND))

    result = play("C-43", tmp_path, encoded(tmp_path, "adapter", '"$REAL" "$@"'), rebind=(rebind,))

    assert (result.status, result.unchecked) == ("pass", ()), result.reason
    foreign, own, unknown, own_again = (document["team_ref"] for document in documents(tmp_path / "rebinds"))
    assert own == own_again
    assert len({foreign, own, unknown}) == 3


def test_a_rebind_command_that_does_nothing_is_not_held_against_the_adapter(tmp_path):
    result = play("C-43", tmp_path, rebind=("true",))

    assert (result.status, result.skipped_for) == ("skip", "not_set_up")
    assert "after --adapter-rebind" in result.reason


def test_setup_and_teardown_are_told_who_and_which_team(tmp_path):
    hooks = {"setup": (script(tmp_path / "up", SETUP),), "teardown": (script(tmp_path / "down", "cat >> teardowns"),)}

    result = play(lambda alice, bob: None, tmp_path, advertised=Advertised(), **hooks)

    assert (result.status, result.notes) == ("pass", ()), result.reason
    (founder, joiner), (last, first) = documents(tmp_path / "setups"), documents(tmp_path / "teardowns")
    alice = {"profile": "alice", "human_label": "alice@example.com"}
    assert founder == alice | {"principal_ref": None, "team_name": founder["team_name"], "team_ref": None}
    assert (joiner["profile"], joiner["team_name"], joiner["team_ref"]) == ("bob", "ours", first["team_ref"])
    assert (first["profile"], last["profile"]) == ("alice", "bob")
    assert first["principal_ref"] != last["principal_ref"]


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        (("./refuses",), "failed with exit status 3 (for alice; its stderr: no quota"),
        (("./missing",), '--adapter-setup cannot start as ["./missing"]'),
        (("true",), "says unconfigured, not joined (for alice)"),
    ],
)
def test_a_failed_setup_says_why_and_is_still_torn_down(tmp_path, setup, reason):
    script(tmp_path / "refuses", "echo no quota >&2; exit 3")

    result = play("C-30", tmp_path, setup=setup, teardown=("false",))

    assert (result.status, result.skipped_for) == ("skip", "not_set_up")
    assert reason in result.reason
    assert result.notes[0].startswith("--adapter-teardown failed with exit status 1 (for alice")
