"""A full disk and a read-only store. Root may write anywhere, so the errors are injected."""

import errno

import pytest

from tests.adapter_fs.faults import CHANGES, failing_from
from tests.adapter_fs.scenarios import READ_ONLY, SCENARIOS

NEED_ROOM = ("open", "write", "fsync", "makedirs")
EVERYTHING = ("open", *CHANGES)


def refusal(outcome):
    """A watch tells of it in an event, and may go on."""
    error = outcome.lines[-1].get("error")
    return error and (error["code"], error["details"]["reason"])


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_disk_that_fills_up_refuses_the_whole_command_or_none_of_it(trial, world, name):
    trial = trial(name)
    world.restore(trial.before)
    for step in range(len(trial.changes)):
        with failing_from(step, errno.ENOSPC, NEED_ROOM):
            outcome = trial.run()
        if step <= trial.commit_point:
            assert refusal(outcome) == ("unavailable", "disk_full")
            assert world.tree() == trial.before
        else:
            assert (outcome.status, refusal(outcome)) == (0, None)
            trial.assert_settles(committed=True)
            world.restore(trial.before)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_read_only_store_refuses_every_change(world, name):
    SCENARIOS[name].prepare(world)
    before = world.tree()
    with failing_from(0, errno.EROFS, EVERYTHING):
        outcome = SCENARIOS[name].run(world)
    assert (outcome.status, refusal(outcome)) == (11, ("config", "storage_unwritable"))
    assert world.tree() == before


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_reading_goes_on_while_a_sweep_is_due_and_cannot_be_written(trial, world, number):
    trial = trial("sweep")
    world.restore(trial.before)
    with failing_from(0, number, EVERYTHING):
        for command in READ_ONLY:
            assert world.bob.run(command, *["--session", world.b] * command.startswith("message")).status == 0
    assert world.tree() == trial.before


def test_a_sweep_that_fails_at_any_step_spoils_neither_itself_nor_the_command(trial, world):
    trial = trial("sweep")
    for step in range(len(trial.changes)):
        world.restore(trial.before)
        with failing_from(step, errno.EIO, lasting=()):
            session = world.carol.register()
        assert trial.scenario.happened(world) == (step > trial.commit_point)
        assert list(world.root.rglob(".*")) == [world.root / ".lock"]
        assert world.carol.session_ids() == {session}
