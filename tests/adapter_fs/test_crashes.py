"""SIGKILL at every change that a command makes to a file. What is left must be all of the command, or none of it."""

import shutil

import pytest

from adapter_fs import argv
from tests.adapter_fs.faults import changes_made_by, kill_at, steps_to_kill_at
from tests.adapter_fs.scenarios import READ_ONLY, SCENARIOS, state
from tests.adapter_fs.world import OLDER_TEXT

ANSWERS = ('"ok":true', '"event":"acked"', '"event":"heartbeat_ok"')


def test_the_scenarios_cover_every_command():
    covered = {" ".join(scenario.line.split()[:2]) for scenario in SCENARIOS.values()}
    assert covered | set(READ_ONLY) == set(argv.COMMANDS)


@pytest.mark.parametrize("command", READ_ONLY)
def test_the_other_commands_change_no_file(world, command):
    arguments = ["--session", world.b] if argv.needs_session(command) else []
    assert changes_made_by(lambda: world.bob.run(command, *arguments).result) == []


@pytest.mark.parametrize("name", [*SCENARIOS, "sweep"])
def test_a_command_has_one_commit_point(trial, world, name):
    trial = trial(name)
    for step in steps_to_kill_at(trial.changes):
        printed = trial.kill_at(step)
        committed = step > trial.commit_point
        assert committed or not any(answer in printed for answer in ANSWERS)
        # Every other death settles to the same bytes as one of these two.
        if step in (trial.commit_point, trial.commit_point + 1):
            check_what_a_user_sees(trial, committed)
        trial.assert_settles(committed)


def check_what_a_user_sees(trial, committed):
    """The change is there if it was committed, and a retry makes it if it was not."""
    world, scenario, wreck = trial.world, trial.scenario, trial.world.tree()
    trial.bystander()
    assert scenario.happened(world) == committed
    world.restore(wreck)
    error = scenario.run(world).lines[-1].get("error", {})
    assert error.get("code") == (scenario.repeat_is if committed else None)
    assert committed or scenario.happened(world)
    world.restore(wreck)


@pytest.mark.parametrize("committed", [False, True], ids=["undo", "redo"])
@pytest.mark.parametrize("name", ["ack", "create with a secret file", "init", "reset"])
def test_recovery_can_be_killed_too(trial, world, name, committed):
    trial = trial(name)
    trial.kill_at(trial.commit_point + committed)
    crashed = world.tree()

    def recover():
        trial.bystander()
        trial.status()

    steps = steps_to_kill_at(changes_made_by(recover))
    assert steps
    for step in steps:
        world.restore(crashed)
        kill_at(step, recover)
        trial.assert_settles(committed)


def test_the_very_first_command_can_be_killed(blank, tmp_path):
    def create():
        return blank.run("team create --name ops")

    for step in steps_to_kill_at(changes_made_by(create)):
        for directory in list(tmp_path.iterdir()):
            shutil.rmtree(directory)
        kill_at(step, create)
        if state(blank) == "unconfigured":
            assert create().status == 0
        assert blank.run("team members").status == 0
        assert len(list((blank.root / "teams").iterdir())) == 1
        assert {path.name for path in tmp_path.rglob(".*")} == {".lock"}


def test_a_retry_with_the_same_key_makes_no_second_message(trial, world):
    trial = trial("send with a key")
    for step in steps_to_kill_at(trial.changes):
        trial.kill_at(step)
        retry = trial.scenario.run(world).result
        assert retry["duplicate"] == (step > trial.commit_point)
        assert world.alice.receive(world.a) == [retry["message_id"]]


@pytest.mark.parametrize("name", ["create with a secret file", "rotate", "open a move"])
def test_a_secret_file_keeps_its_old_content_until_the_commit(trial, world, name):
    trial = trial(name)
    trial.kill_at(trial.commit_point)
    assert world.out_file.read_text() == OLDER_TEXT


def test_a_reset_after_a_killed_join_leaves_no_member_behind(trial, world):
    trial = trial("join")
    trial.kill_at(trial.commit_point + 1)
    assert world.dave.run("profile reset").status == 0
    assert len(world.alice.run("team members").result["members"]) == 2


def test_a_killed_reset_cannot_remove_the_next_profile(trial, world):
    trial = trial("reset")
    for step in steps_to_kill_at(trial.changes)[-3:]:
        trial.kill_at(step)
        assert world.bob.run("profile init").status == 0
        trial.bystander()
        assert state(world.bob) == "not_member"


@pytest.mark.parametrize("committed", [False, True], ids=[".plan", ".redo"])
def test_a_send_is_whole_or_absent_when_a_power_cut_empties_its_journal(trial, world, committed):
    trial = trial("send with a key")
    trial.kill_at(trial.commit_point + 2 * committed)
    journal = world.root / (".redo" if committed else ".plan")
    journal.write_bytes(b"")

    assert (str(journal) in world.carol.run("team members").stderr) == committed
    (world.root / ".redo.damaged").unlink(missing_ok=True)
    files = {path: data for path, data in world.tree().items() if data is not None}
    assert files == {path: data for path, data in (trial.after if committed else trial.before).items() if data}


@pytest.mark.parametrize(("name", "syncs_plan"), [("send with a key", False), ("ack", True), ("rotate", True)])
def test_records_reach_the_disk_before_the_commit_and_the_commit_before_the_answer(trial, name, syncs_plan):
    trial = trial(name)
    synced = {}
    for call, *arguments in trial.changes[: trial.commit_point]:
        if call == "open":
            path = arguments[0]
        synced[path] = synced.get(path) or call == "fsync"
    root = trial.world.root
    assert synced.pop(f"{root}/.plan") == syncs_plan
    assert synced == {path: not path.startswith(f"{root}/index/") for path in synced}
    assert trial.changes[-1][0] == "fsync"
