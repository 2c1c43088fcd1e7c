"""Shares jobs out among pytest-xdist workers, or runs them here if one worker would do."""

import inspect
import os
from collections.abc import Sequence
from dataclasses import dataclass

from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.matrix.jobs import Deliver, Job, perform
from mutants.toolkit.matrix.suite import Suite

# Cases spend much of their time waiting for a poll or a deadline.
_CASES_PER_CORE = 3


@dataclass(frozen=True)
class Pool:
    suite: Suite
    workers: int | None
    """None picks a number to suit the machine and the jobs."""
    gateways: Sequence[str] = ()
    """xdist's `--tx`."""

    def require_workable(self, jobs: int) -> None:
        """Refuses a suite that workers cannot make for themselves, if so many jobs would need any."""
        if not self.gateways and (jobs <= 1 or self.workers in (0, 1)):
            return
        kind = type(self.suite)
        if kind.__module__ == "__main__" or kind.__qualname__ != kind.__name__:
            raise CatalogueError(
                f"workers import the suite: move {kind.__name__} to the top of a module other than the main script"
            )
        if inspect.signature(kind).parameters:
            raise CatalogueError(f"workers make their own suite, so {kind.__name__} must take no arguments")

    def run(self, jobs: Sequence[Job], deliver: Deliver) -> None:
        if not jobs:
            return
        jobs = sorted(jobs, key=lambda job: (job.tier is None, -job.seconds))
        at_once = _CASES_PER_CORE * _cores() if self.workers is None else max(self.workers, 1)
        # A job in a long tier sleeps, and should not keep a core from the others.
        sleeping = sum(job.tier is not None for job in jobs) if self.workers is None else 0
        workers = min(at_once + sleeping, len(jobs))
        if self.workers is None and not sleeping and not self.gateways and (longest := jobs[0].seconds):
            # A job that outweighs the rest needs threads, more than they need workers.
            workers = min(workers, max(round(sum(job.seconds for job in jobs) / longest), 2))
        threads = max(at_once // workers, 1)
        if workers == 1 and not self.gateways:
            for job in jobs:
                deliver(job.name, perform(self.suite, job, threads))
        else:
            self.require_workable(len(jobs))
            from mutants.toolkit.matrix.xdist_plugin import distribute  # Spares a run of one job importing pytest.

            distribute(self.suite, jobs, deliver, self.gateways or [f"{workers}*popen"], threads)


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
