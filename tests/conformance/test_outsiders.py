"""Whether an outsider or a revoked member is kept out is tried on any adapter, or the run says that it was not."""

import shlex
import sys

import msgspec
import pytest

from conformance.protocol.advertised import Advertised
from conformance.protocol.shapes import Lease
from conformance.world.mentions import mentions_of, rewritten
from tests.conformance.support import ADVERTISED, ALL_ADVERTISED, BIN, broken_rules, play, run, script, suite
from tests.conformance.test_repro import answer, replay

ADMIN = (sys.executable, "-m", "mutants.admin")
MANAGED = Advertised(capabilities=("team.roster", "message.receive"))
REPLAY = BIN.parents[1] / "conformance/repro/replay.sh"

PRELUDE = """
import base64, json, os, re
from adapter_fs import cli, ids, profiles
from adapter_fs.rules import access
"""
ADMITS_ANYONE = """
real = access.require_membership
access.require_membership = lambda caller: real(caller) if caller.team.member(caller.principal_ref) else {}
"""
# The profile is a text in which TEAM stands for the team, and then the rest of it, where no id can be found.
FORMAT = """
def encode(profile):
    rest = json.dumps({**profile, "team_ref": None}).encode().hex()
    return (FORM.replace("TEAM", profile.get("team_ref", "")) + "\\n#" + rest).encode()
def decode(data):
    text, rest = data.decode().rsplit("\\n#", 1)
    found = re.fullmatch(re.escape(FORM).replace("TEAM", "(.*)"), text)
    if not found or len(set(found.groups())) > 1:
        raise ValueError
    return {**json.loads(bytes.fromhex(rest)), "team_ref": found[1]}
profiles.encode_profile, profiles.decode_profile = encode, decode
"""
COUNTED_TEAMS = """
def count():
    with open(os.environ["TMPDIR"] + "/teams", "ab", buffering=0) as tally:
        tally.write(b"|")
        return PREFIX + str(tally.tell())
ids.new_team_ref = count
"""
ENCODED = """
profiles.encode_profile = lambda profile: base64.b64encode(json.dumps(profile).encode())
profiles.decode_profile = lambda data: json.loads(base64.b64decode(data))
"""
CREDENTIAL_DECIDES = """
def check_in(caller, real=access.Caller.check_in):
    if caller.call.command not in EXCEPT:
        teams = (access.teams.Team(caller.store, ref) for ref in access.teams.team_refs(caller.store))
        caller.team = next(team for team in teams if team.member(caller.principal_ref))
    real(caller)
access.Caller.check_in = check_in
"""
FORMS = {
    "nested JSON": '{"version":1,"user":{"id":2},"org":{"id":TEAM}}',
    "TOML": 'version = 2\n[workspace]\nid = "TEAM"',
    "YAML": "retries: 2\nteam:\n  - TEAM",
    "env": "export T=TEAM",
    "plain": "TEAM",
    "a URL": "url=https://backend.example/v2/TEAM/",
    "twice": "team=TEAM\nv=2\nteam_again=TEAM",
}


def patched(directory, *changes):
    """The reference adapter, after some lines of Python have changed it."""
    path = directory / "adapter"
    path.write_text("\n".join([f"#!{sys.executable}", PRELUDE, *changes, "cli.main_and_exit()"]))
    path.chmod(0o755)
    return str(path)


def build(directory, name):
    return script(directory / "adapter", f'exec {BIN}/bap-mutants run {name} "$@"')


def gaps(result):
    return {(rule, gap.cause) for gap in result.unchecked for rule in gap.rules}


def test_an_adapter_that_admits_outsiders_is_not_conformant_whatever_its_key(tmp_path):
    done, report = suite(tmp_path, build(tmp_path, "outsider-admitted"), "--bap-case=C-43")

    assert (done.returncode, report["verdict"], report["rules"]["broken"]) == (1, "not conformant", ["4.5.7.b"])


@pytest.mark.parametrize(("form", "prefix"), [*((form, "") for form in FORMS), ("TOML", "t"), ("a URL", "long-team-")])
def test_a_team_is_found_in_any_text_and_the_edit_is_replayed(tmp_path, form, prefix):
    odd = [f"FORM, PREFIX = {FORMS[form]!r}, {prefix!r}", FORMAT, COUNTED_TEAMS]

    result = play("C-43", tmp_path, patched(tmp_path, *odd, ADMITS_ANYONE), repro_dir="out")

    assert broken_rules(result) == ["4.5.7.b"], result.reason
    assert answer(replay(result.repro))["result"]["team_ref"] == f"{prefix}1"


def test_a_sound_adapter_with_short_ids_passes_with_nothing_left_out(tmp_path):
    adapter = patched(tmp_path, f"FORM, PREFIX = {FORMS['nested JSON']!r}, ''", FORMAT, COUNTED_TEAMS)

    result = play("C-26", tmp_path, adapter)

    assert (result.status, result.unchecked) == ("pass", ()), result.reason


@pytest.mark.parametrize("text", ["1", "1\n", "a=1 a = '1'\r\n11 1 x1 1\n\n", '{"v":1,"team":{"v":1}}\n1.1'])
def test_a_script_edits_the_same_place_as_the_suite(tmp_path, text):
    (tmp_path / "settings").touch()
    (profile := tmp_path / "profile").write_bytes(text.encode())

    for mention in mentions_of("1", [profile]):
        run(["sh", REPLAY, "rebind", "profile", "1", "&77", mention.place], tmp_path, WORK=str(tmp_path))
        assert profile.read_bytes() == rewritten(text.encode(), [mention], "&77")
        run(["sh", REPLAY, "restore", "profile"], tmp_path, WORK=str(tmp_path))
        assert profile.read_bytes() == text.encode()


def test_profiles_that_share_one_file_are_told_from_the_backends_records(tmp_path):
    one_file = """
profiles.profile_path = lambda call: os.environ["BRIGADE_STATE_DIR"] + "/" + call.profile_name.encode().hex()
real_encode = profiles.encode_profile
profiles.encode_profile = lambda profile: real_encode({**profile, "name": os.environ["BRIGADE_PROFILE"] * NAMED})
"""
    named = play("C-43", tmp_path, patched(tmp_path, "NAMED = True", one_file, ADMITS_ANYONE))
    unnamed = play("C-43", tmp_path, patched(tmp_path, "NAMED = False", one_file, ADMITS_ANYONE))

    assert (broken_rules(named), unnamed.skipped_for) == (["4.5.7.b"], "not_set_up")


def test_a_profile_that_cannot_be_edited_leaves_the_run_incomplete_unless_the_user_vouches_for_it(tmp_path):
    adapter = patched(tmp_path, ENCODED)

    done, report = suite(tmp_path, adapter, "--bap-case=C-01,C-43")
    assert (done.returncode, report["verdict"]) == (1, "incomplete")
    assert "--adapter-rebind=CMD" in done.stdout

    result = play("C-43", tmp_path, adapter, rebind=("none",))
    assert (result.status, gaps(result)) == ("pass", {("4.5.7.b", "option")})


def test_vouching_does_not_hide_a_profile_that_can_be_edited(tmp_path):
    assert broken_rules(play("C-43", tmp_path, patched(tmp_path, ADMITS_ANYONE), rebind=("none",))) == ["4.5.7.b"]


def test_a_credential_that_decides_the_team_passes_but_must_decide_it_for_every_verb(tmp_path):
    sound = patched(tmp_path, "EXCEPT = ()", CREDENTIAL_DECIDES)
    assert gaps(play("C-43", tmp_path, sound)) == {("4.5.7.b", "capability")}
    result = play("X-61", tmp_path, sound)
    assert (result.status, result.unchecked) == ("pass", ()), result.reason

    leaky = patched(tmp_path, "EXCEPT = ['team members']", CREDENTIAL_DECIDES, ADMITS_ANYONE)
    assert set(broken_rules(play("X-61", tmp_path, leaky))) == {"4.5.7.b"}


def test_with_no_way_to_revoke_the_rules_and_the_hook_are_named(tmp_path):
    result = play("X-60", tmp_path, advertised=MANAGED, setup=(*ADMIN, "enrol"))

    assert {("4.5.7.b", "option"), ("4.4.9.f", "option")} <= gaps(result)
    assert "--adapter-revoke" in result.reason
    assert [gap.area for gap in result.unchecked] == ["revocation"]


def test_the_revoke_hook_shows_a_member_that_is_still_served_and_is_replayed(tmp_path):
    lax = "real = access.require_membership\naccess.require_membership = lambda caller: "
    lax += "{} if caller.call.command == 'message receive' else real(caller)"
    hooks = {"setup": (*ADMIN, "enrol"), "revoke": (*ADMIN, "revoke")}

    result = play("X-60", tmp_path, patched(tmp_path, lax), MANAGED, repro_dir="out", **hooks)

    assert broken_rules(result) == ["4.5.7.b"]
    log = replay(result.repro, **{f"ADAPTER_{name.upper()}": shlex.join(argv) for name, argv in hooks.items()})
    assert '"code":"unauthorized"' in log
    assert answer(log)["ok"]


@pytest.mark.parametrize(
    ("hook", "reason"),
    [
        ("exit 3", "--adapter-revoke failed"),
        (":", "still lists the member (bob)"),
        ('"$REAL" team leave', "leave the profile"),
    ],
)
def test_a_faulty_revoke_hook_is_not_held_against_the_adapter(tmp_path, hook, reason):
    result = play("X-60", tmp_path, revoke=(script(tmp_path / "revoke", hook),))

    assert result.skipped_for == "not_set_up"
    assert reason in result.reason


def test_a_watch_that_is_slow_to_end_gets_a_note(tmp_path):
    result = play("C-08", tmp_path, build(tmp_path, "slow-to-end-a-watch"))

    assert result.status == "pass", result.reason
    assert ["the upstream's suite fails this" in note for note in result.notes] == [True]


@pytest.mark.parametrize(
    ("case", "lacking", "rules"),
    [
        ("C-13", "session.description", {"4.4.4.a", "4.4.4.b"}),
        ("C-19b", "", {"4.5.8.f"}),
        ("C-53", "team.join", {"4.4.10.u"}),
        ("X-98", "team.admin", {"4.4.10.v"}),
    ],
)
def test_a_part_that_is_left_out_names_its_rules(tmp_path, case, lacking, rules):
    result = play(case, tmp_path, advertised=ALL_ADVERTISED.less({lacking}))

    assert {rule for rule, _ in gaps(result)} == rules


@pytest.mark.parametrize(("shortest", "status"), [(3, "fail"), (31, "skip")])
def test_a_default_run_waits_out_one_lease_of_up_to_30_s(tmp_path, shortest, status):
    advertised = msgspec.structs.replace(
        ADVERTISED, lease=Lease(default_seconds=90, min_seconds=shortest, max_seconds=600)
    )
    adapter = build(tmp_path, "leases-never-lapse")

    assert [play(case, tmp_path, adapter, advertised).status for case in ("C-14", "X-53")] == [status, "skip"]
