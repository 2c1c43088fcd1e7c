"""One scenario, run again and again from the same files."""

import pytest

from adapter_fs.store import schedule
from tests.adapter_fs.faults import changes_made_by, kill_at


class Trial:
    """A scenario, with the files as they are before it and after a run that nothing disturbs."""

    def __init__(self, world, scenario, advance):
        self.world, self.scenario = world, scenario
        self.actor = getattr(world, scenario.actor)
        scenario.prepare(world)
        advance(scenario.seconds_later)
        self.before, self.status_before = world.tree(), self.status()
        self.changes = changes_made_by(self.run)
        self.after, self.status_after = world.tree(), self.status()
        assert self.before != self.after

    def run(self):
        return self.scenario.run_alike(self.world)

    def status(self):
        return self.actor.run("profile status").result

    def kill_at(self, step):
        """Leaves the files as death at this change does, and returns what the command had printed."""
        self.world.restore(self.before)
        kill_at(step, self.run)
        return self.actor.capfd.readouterr().out

    @property
    def commit_point(self):
        """The index of the change that makes a `.redo`."""
        return next(step for step, change in enumerate(self.changes) if str(change[-1]).endswith("/.redo"))

    def bystander(self):
        """Its own sweep would hide what became of the one that was killed."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(schedule, "is_due", lambda *_: False)
            outcome = self.world.carol.run("team members")
        assert (outcome.status, outcome.stderr) == (0, "")

    def assert_settles(self, committed):
        """Equal trees also show that no temporary file is left."""
        assert self.status() == (self.status_after if committed else self.status_before)
        self.bystander()
        assert self.world.tree() == (self.after if committed else self.before)
