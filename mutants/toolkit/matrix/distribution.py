"""Shares jobs out among pytest-xdist workers, or runs them here if one worker would do."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.matrix.jobs import Deliver, Job, perform
from mutants.toolkit.matrix.suite import Suite

# Cases spend about half of their time waiting for a poll or a deadline.
_CASES_PER_CORE = 2


@dataclass(frozen=True)
class Pool:
    suite: Suite
    workers: int | None
    """None picks a number to suit the machine and the jobs."""
    gateways: Sequence[str] = ()
    """xdist's `--tx`."""

    def run(self, jobs: Sequence[Job], deliver: Deliver) -> None:
        if not jobs:
            return
        jobs = sorted(jobs, key=lambda job: (job.tier is None, -job.seconds))
        at_once = _CASES_PER_CORE * _cores() if self.workers is None else max(self.workers, 1)
        # A job in a long tier sleeps, and should not keep a core from the others.
        sleeping = sum(job.tier is not None for job in jobs) if self.workers is None else 0
        workers = min(at_once + sleeping, len(jobs))
        threads = max(at_once // workers, 1)
        if workers == 1 and not self.gateways:
            for job in jobs:
                deliver(job.name, perform(self.suite, job, threads))
        elif (kind := type(self.suite)).__module__ == "__main__":
            raise CatalogueError(f"workers cannot import the main script: move {kind.__name__} to a module of its own")
        else:
            from mutants.toolkit.matrix.xdist_plugin import distribute  # Spares a run of one job importing pytest.

            distribute(self.suite, jobs, deliver, self.gateways or [f"{workers}*popen"], threads)


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
