"""`--bap-repro`: each script is run, and what the adapter was given or gave back is looked at."""

import json
import re
import shlex

import pytest

import txtar
from conformance.checks.admission import enter, foreign_team, opened
from conformance.checks.leases import outlive, short_lived
from conformance.checks.prompts import answer_prompt
from conformance.checks.secret_files import planted
from conformance.processes.adapter import Adapter, Backend, Tier
from conformance.protocol import commands
from conformance.protocol.administration import take_in_from
from conformance.protocol.advertised import Advertised
from conformance.protocol.violation import expect
from conformance.repro.saving import with_script
from conformance.runner.catalogue import all_cases
from conformance.runner.first_describe import first_describe
from conformance.runner.run import run_case
from conformance.world.case import Case
from conformance.world.racing import race
from conformance.world.rebinding import rebound
from mutants.cli import PROGRAM
from mutants.toolkit.processes.launcher import launch
from tests.conformance.support import BIN, REFERENCE, play, run, script, suite, wrapper

SYNTAX = "it's $WORK # ${HOME} \\n %s\n-- settings --\nexec touch hacked\r\x1b[31m &"


def build(name):
    return (str(BIN / "bap-mutants"), "run", name)


def repro_on(name, case, directory):
    """Runs the suite's side on the fork server, which is cheap. The script names the real command."""
    with launch(PROGRAM, name, "forked") as launcher:

        def fork(launch, *streams):
            return launcher.start(launch.words, streams, env=launch.env, cwd=launch.cwd)

        adapter = Adapter(build(name), str(directory), repro_dir="out", start=fork)
        case = all_cases()[case] if isinstance(case, str) else Case("T-01", ("4.2.d",), (), 0, case)
        result = run_case(case, adapter, first_describe(adapter), Tier.DEFAULT, with_script)
    assert result.repro, result
    return result.repro


def repro_of(body, directory, command=REFERENCE, **options):
    result = play(body, directory, command, repro_dir="out", **options)
    assert result.repro, result
    return result.repro


def replay(repro, **variables):
    """The log, which has every answer."""
    result = txtar.run("repro.txtar", txtar.Config(env=variables, verbose=True), data=repro.script)
    assert result.status == "skip", result.log
    return result.log


def shown(log):
    """The documents under the comment with the rule."""
    return [json.loads(line) for line in log.rpartition("\n# Rule ")[2].splitlines() if line.startswith('{"')]


def answer(log):
    return shown(log)[0]


def give_up():
    expect("4.2.d", "the last answer", "this", "another")


def outcome(log):
    return "accepted" if answer(log)["ok"] else answer(log)["error"]["code"]


def reason(log):
    return answer(log)["error"]["details"]["reason"]


def inbox(log):
    return len(answer(log)["result"]["messages"])


def emitted(log):
    return len({event["message"]["message_id"] for event in shown(log) if event.get("event") == "message"})


def listed(log):
    return len(answer(log)["result"]["sessions"])


@pytest.mark.parametrize(
    ("mutant", "case", "read", "wrong", "right"),
    [
        ("noack", "C-30", inbox, 1, 0),
        ("noack", "C-36", emitted, 3, 2),
        ("noack", "C-41", inbox, 1, 0),
        ("list", "C-12", listed, 3, 2),
        ("send", "C-23", outcome, "accepted", "invalid_input"),
        ("caporder", "C-28", reason, "recipient_inbox_full", "sender_quota_for_recipient"),
    ],
)
def test_a_script_shows_the_wrong_answer_on_its_mutant_and_the_right_one_on_the_reference(
    tmp_path, mutant, case, read, wrong, right
):
    repro = repro_on(mutant, case, tmp_path)

    assert read(replay(repro)) == wrong
    assert read(replay(repro, ADAPTER=shlex.quote(REFERENCE))) == right
    assert repro.limits == ()
    assert b"brg1." not in repro.script


def test_a_worker_sends_its_script_home_and_the_base_install_replays_it(tmp_path, installed):
    adapter = wrapper(tmp_path, "describe*", '[ "$BRIGADE_TEST_OFFLINE" ] && echo a log line')
    options = ["-p", "xdist", "--tx=popen", "--dist=load", "--bap-case=C-01", "--bap-repro=my scripts"]
    done, report = suite(tmp_path, adapter, *options)

    line = shlex.join([str(BIN / "python"), "-P", "-m", "txtar", "run", "-v", "my scripts/C-01.txtar"])
    assert f"Replay it without the suite:\n  {line}\n" in done.stdout
    assert report["results"][0]["repro"] == {
        "path": "my scripts/C-01.txtar",
        "command": line,
        "limits": [],
        "script": "",
    }
    replayed = run([installed / "python", *shlex.split(line)[1:]], tmp_path)
    assert replayed.returncode == 0, replayed.stdout
    assert re.search(r"\n# Rule .*\n#   expected .*\n\[stdout\]\na log line\n", replayed.stdout, re.DOTALL)


def test_an_empty_directory_name_is_refused_before_any_case(tmp_path):
    done, _ = suite(tmp_path, REFERENCE, "--bap-case=C-01", "--bap-repro=")
    assert (done.returncode, "--bap-repro is empty" in done.stdout) == (pytest.ExitCode.USAGE_ERROR, True)


def test_the_adapter_gets_the_same_bytes_words_and_environment(tmp_path):
    seen = tmp_path / "seen"
    spy = script(
        tmp_path / "it's a=spy",
        """{ printf '<%s>' "$@"; env | sort | sed "s|${HOME%/*/*}||"; cat; } >>seen""",
    )
    inputs = [b"", b"{}", b"{}\n", SYNTAX.encode(), bytes(range(256)) * 200, "é".encode() * 600_001 + b"\xff"]
    words = ["", SYNTAX + "\n", "\udcff", "%b:\\n", "&"]

    def body(world, stranger):
        for data in inputs:
            command = commands.bare("describe", *words).with_stdin(data)
            world.runner.run(stranger.environment, command.with_env(BRIGADE_PROFILE=None, EXTRA=SYNTAX + "'\n"))
        give_up()

    repro = repro_of(body, tmp_path, spy, env={"NOTE": SYNTAX, "PATH": "/usr/bin:/bin"}, shared_env=("STORE",))
    in_the_run = seen.read_bytes()
    seen.unlink()
    replay(repro, NOTE=SYNTAX, ADAPTER_ENV_2="/usr/bin:/bin")

    assert all(data in in_the_run for data in inputs)
    assert seen.read_bytes() == in_the_run
    assert len(repro.script) < 300_000


def test_an_adapters_text_stays_in_its_comment(tmp_path):
    adapter = script(tmp_path / "adapter", f"printf %s {shlex.quote(SYNTAX)}")
    repro = repro_of(lambda stranger: stranger.profile(), tmp_path, adapter)

    archive = txtar.parse(repro.script)
    assert [file.name for file in archive.files] == ["settings", "replay"]
    assert re.search(rb"^# +exec touch hacked", archive.comment, re.MULTILINE)
    assert b"\x1b" not in repro.script
    assert "> exec touch" not in replay(repro)


def test_credentials_are_taken_from_the_reader(tmp_path):
    env = {"API_TOKEN": "hunter2-token", "DATABASE": "db://me:hunter2@host"}
    adapter = script(tmp_path / "adapter", 'echo "$API_TOKEN $DATABASE"')
    repro = repro_of(lambda stranger: stranger.profile(), tmp_path, adapter, env=env)

    assert b"hunter2" not in repro.script
    assert "-e API_TOKEN -e DATABASE" in repro.command
    assert "[stdout]\none two\n" in replay(repro, API_TOKEN="one", DATABASE="two")
    assert "pass it with -e API_TOKEN" in txtar.run("repro.txtar", data=repro.script).log


def test_a_command_with_a_credential_is_taken_from_the_reader(tmp_path):
    command = (script(tmp_path / "adapter", 'echo "$1"'), "db://me:hunter2@host")
    adapter = Adapter(command, str(tmp_path), repro_dir="out")
    repro = run_case(all_cases()["C-01"], adapter, Advertised(), Tier.DEFAULT, with_script).repro

    assert b"hunter2" not in repro.script
    assert f"ADAPTER={command[0]}" in repro.command
    assert "[stdout]\nmine\n" in replay(repro, ADAPTER=f"{command[0]} mine")
    assert "pass it with -e ADAPTER=CMD" in txtar.run("repro.txtar", data=repro.script).log


def test_a_script_puts_each_backends_address_in_what_its_reader_gives(tmp_path):
    command = (script(tmp_path / "adapter", 'echo "$1 $2"'), "db://me:hunter2@{db}/x", "{broker}")
    backends = (Backend("db", "127.0.0.1", 1), Backend("broker", "127.0.0.1", 2))
    adapter = Adapter(command, str(tmp_path), backends=backends, repro_dir="out")
    repro = run_case(all_cases()["C-01"], adapter, Advertised(), Tier.DEFAULT, with_script).repro
    offered = next(word for word in shlex.split(repro.command) if word.startswith("ADAPTER=")).partition("=")[2]

    assert shlex.split(offered)[1:] == ["[secret]{db}[secret]", "{broker}"]
    assert "[stdout]\nme@127.0.0.1:1/y 127.0.0.1:2\n" in replay(repro, ADAPTER=f"{command[0]} me@{{db}}/y {{broker}}")
    assert (
        "with no [secret] in it" in txtar.run("r.txtar", txtar.Config(env={"ADAPTER": offered}), data=repro.script).log
    )


def test_a_private_value_that_an_answer_hands_on_is_not_written(tmp_path):
    setup = script(tmp_path / "setup", """echo '{"team_name":"'$2'","human_label":"a"}' | "$REAL" team create""")
    teardown = script(tmp_path / "teardown", "cat >>torn-down")

    repro = repro_of(lambda alice: give_up(), tmp_path, setup=(setup, "--team", "acmecorp"), teardown=(teardown,))
    replay(repro, ADAPTER_SETUP=f"{setup} --team another")

    assert b"acmecorp" not in repro.script
    assert re.findall('"team_name":"(.*?)"', (tmp_path / "torn-down").read_text()) == ["acmecorp", "another"]


def test_secrets_are_carried_whole_or_in_part_and_never_written(tmp_path):
    tails = []

    def body(world, alice, stranger):
        head, _, tail = alice.team.secret.rpartition(".")
        tails.append(tail)
        stranger.attempt(commands.join_team(f"{head}.{tail[:-1].upper()}"))
        stranger.attempt(commands.join_team(f"{head}.x.{tail}"))
        path = world.dirs.root / "a secret"
        world.secret_files.append(path)
        world.blank("filer").do(commands.create_team().with_flags("--secret-file", str(path)))
        tails.append(path.read_text().strip().rpartition(".")[2])
        stranger.do(commands.join_team(path.read_text().strip()))
        give_up()

    repro = repro_of(body, tmp_path)

    assert not any(tail[:8].encode() in repro.script.lower() for tail in tails)
    assert b"brg1.${TEAM_1@J}.x.${LAST_PART_1@J}" in repro.script
    assert ["damaged copy" in limit for limit in repro.limits] == [True]
    assert outcome(replay(repro)) == "accepted"


def test_files_of_secrets_and_tickets_are_planted_and_read_again(tmp_path):
    tickets, refs = [], []

    def body(world, stranger):
        owner, team = world.blank("owner"), foreign_team(world)
        enter(owner, team, take_in_from(planted(world, team.secret), team.name), is_first=True)
        refs.append(team.ref)
        tickets.extend([opened(owner), opened(owner)])
        stranger.do(take_in_from(planted(world, tickets[1]), team.name))
        give_up()

    repro = repro_of(body, tmp_path)

    assert not any(ticket.rpartition(".")[2][:8].encode() in repro.script for ticket in tickets)
    result = answer(replay(repro))["result"]
    assert (result["taken_in"], result["owner"], repro.limits) == (False, False, ())
    assert result["team_ref"] != refs[0]


def test_counter_ids_and_their_look_alikes_follow_the_adapter_of_the_replay(tmp_path):
    def body(world, alice):
        first, second = alice.session(), alice.session()
        message = alice.send(second, first, body="1")
        alice.receive(first)
        alice.do(commands.ack(first, message, world.unknown_like(message)))
        give_up()

    log = replay(repro_on("counter-ids", body, tmp_path), ADAPTER=shlex.quote(REFERENCE))

    result = answer(log)["result"]
    (real,), unknown = result["acked"], result["unknown"][0]
    assert '"body":"1"' in log
    assert unknown != real
    assert re.fullmatch(real[:-8] + "[0-9a-f]{8}", unknown)


def test_a_watch_gets_its_pieces_and_its_signal_in_order(tmp_path):
    def body(alice):
        session = alice.session()
        message, watch = alice.send(alice.session(), session), alice.watch(session)
        watch.delivers(message)
        line = commands.encode({"type": "ack", "message_ids": [message]})
        watch.write_in_two(line, len(line) - 10)
        watch.heartbeat()
        watch.stops_at_sigterm()
        give_up()

    log = replay(repro_of(body, tmp_path))

    events = {event["event"]: event for event in shown(log) if "event" in event}
    assert list(events) == ["ready", "message", "acked", "heartbeat_ok"]
    assert events["acked"]["message_ids"] == [events["message"]["message"]["message_id"]]
    assert "[exit status 0]\n> skip" in log


def test_a_command_that_hangs_is_shown_and_ended(tmp_path):
    adapter = script(tmp_path / "adapter", "exec sleep 100")
    log = replay(repro_of(lambda stranger: stranger.profile(), tmp_path, adapter, timeout=0.1))
    assert "[no exit within 1 s]" in log
    assert "[it ran until the script ended it]\n> skip" in log


def test_a_lease_is_waited_out(tmp_path):
    def body(world, alice):
        world.lease = type(world.lease)(default_seconds=90, min_seconds=1, max_seconds=600)
        outlive(alice, short_lived(alice, session_name="brief").lease_until)
        alice.sessions("--include-offline")
        give_up()

    sessions = answer(replay(repro_of(body, tmp_path)))["result"]["sessions"]
    assert [each["state"] for each in sessions if each["session_name"] == "brief"] == ["offline"]


def test_an_edited_profile_is_edited_and_put_back(tmp_path):
    def body(alice, carol):
        with rebound(carol, alice.team.ref):
            pass
        carol.sessions()
        give_up()

    log = replay(repro_of(body, tmp_path))
    assert '"code":"unauthorized"' in log
    assert outcome(log) == "accepted"


def test_the_users_own_commands_are_replayed(tmp_path):
    setup = script(tmp_path / "setup", """echo '{"team_name":"t","human_label":"a"}' | "$REAL" team create""")
    teardown = script(tmp_path / "teardown", '[ "$BAP_HOOK" = --adapter-teardown ] && cat >>torn-down')

    def body(alice):
        alice.do(commands.roster())
        give_up()

    log = replay(repro_of(body, tmp_path, setup=(setup,), teardown=(teardown,)))

    _, replayed = map(json.loads, (tmp_path / "torn-down").read_text().splitlines())
    assert replayed["principal_ref"] == answer(log)["result"]["members"][0]["principal_ref"]


def two_at_once(world, stranger):
    race([(stranger, commands.create_team())] * 2)


def kill(world, stranger):
    world.runner.interrupt(stranger.environment, commands.create_team(), after=0)


def terminal(world, stranger):
    answer_prompt(stranger, commands.create_team().with_flags("--prompt"), "team", is_secret=False)


@pytest.mark.parametrize(("step", "said"), [(two_at_once, "raced"), (kill, "part-way"), (terminal, "on a terminal")])
def test_what_cannot_be_replayed_is_said(tmp_path, step, said):
    def body(world, stranger):
        step(world, stranger)
        give_up()

    repro = repro_of(body, tmp_path)

    assert [said in limit for limit in repro.limits] == [True]
    assert f"# Not replayed exactly: {repro.limits[0]}" in replay(repro)


def test_files_that_a_case_writes_are_said_to_be_missing(tmp_path):
    adapter = wrapper(
        tmp_path, "describe*", 'grep -qs } "$BRIGADE_CONFIG_DIR"/profiles/alice/profile.json || echo line'
    )
    assert ["wrote to files" in limit for limit in repro_of("X-03", tmp_path, adapter).limits] == [True]
