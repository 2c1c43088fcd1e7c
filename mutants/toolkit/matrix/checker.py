"""The check itself: first the baselines, then each build on the cases that it could change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from mutants.toolkit.builds import Build, Mutant
from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.failures import Listed
from mutants.toolkit.matrix.cache import Cache
from mutants.toolkit.matrix.distribution import Pool
from mutants.toolkit.matrix.jobs import Job, Record
from mutants.toolkit.matrix.progress import Progress
from mutants.toolkit.matrix.selection import Setting, baseline_of, is_reached, may_differ, setting_of
from mutants.toolkit.matrix.suite import Suite
from mutants.toolkit.matrix.validation import faults_of
from mutants.toolkit.matrix.verdicts import Outcome, Verdict, declared_cases, judge
from mutants.toolkit.pure_and_when import can_be_tried


class BaselineFails(Exception):
    """The suite does not pass on the subject as it is, so a failure on a mutant would mean nothing."""


@dataclass(frozen=True, kw_only=True)
class ShortCuts:
    skips_unreached_cases: bool
    """See `selection`. It holds if each case stands alone, and calls the same seams every time."""
    trusts_pure_and_when: bool
    """See `pure_and_when`. Whoever declares a build vouches for it."""
    runs_only_declared: bool
    """See `Suite`."""
    forks: bool
    """See `Program`. Whoever writes `fork=True` vouches for it."""


@dataclass
class Checker:
    suite: Suite
    catalogue: Catalogue
    pool: Pool
    progress: Progress
    cache: Cache | None
    short_cuts: ShortCuts
    timeout: float
    only_cases: Collection[str] | None = None

    def __post_init__(self) -> None:
        ids = (case.id for case in self.suite.cases())
        self._cases = tuple(case for case in ids if self.only_cases is None or case in self.only_cases)
        self._baselines: dict[Setting, Record] = {}
        self._failing: dict[Setting, str] = {}
        """The baselines that do not pass, each with a hint if `pure` or `when` may be why."""

    def check(self, builds: Sequence[Build]) -> None:
        """Gives `progress` a verdict on each build."""
        faults = faults_of(self.catalogue, builds)
        bases = {build.name: baseline_of(self.suite, self.catalogue, build) for build in builds}
        sound = [build for build in builds if build.name not in faults]
        builds_on = {base: [b for b in sound if bases[b.name] == base] for base in bases.values() if base}
        self._take_baselines(builds_on, {setting_of(self.catalogue, build.name) for build in builds})
        if (hint := self._failing.get(Setting())) is not None:
            raise BaselineFails(f"the suite does not pass on the unchanged subject, so no build was checked{hint}")
        baselines = {name: self._baselines[base] for name, base in bases.items() if base}

        def conclude(job: Job, record: Record) -> Verdict:
            verdict = self._judge(job, record, baselines.get(job.name))
            self.progress.verdict(verdict)
            return verdict

        jobs = []
        for build in builds:
            name, setting, base = build.name, setting_of(self.catalogue, build.name), bases[build.name]
            try:
                if name in faults:
                    raise CatalogueError(faults[name])
                if base and base in self._failing:
                    raise CatalogueError(f"its baseline does not pass: {base}{self._failing[base]}")
                cases = self._cases_of(build, baselines.get(name))
            except CatalogueError as error:
                self.progress.verdict(Verdict(name=name, outcome=Outcome.CRASHED, problem=str(error)))
                continue
            job = self._job(name, setting, cases, baselines.get(name))
            if setting in self._baselines:  # A variant that others stand on has had its run.
                conclude(job, self._baselines[setting])
            elif cases:
                jobs.append(job)
            else:
                conclude(job, Record(opening=baselines[name].opening))
        self._run(jobs, conclude)

    def _take_baselines(self, builds_on: Mapping[Setting, Sequence[Build]], to_judge: Collection[Setting]) -> None:
        def conclude(job: Job, record: Record) -> Verdict:
            setting, verdict = Setting(job.build, job.options, job.tier), self._judge(job, record, None)
            self._baselines[setting] = record
            # A `not_set_up` that is out of date is the variant's own fault, and no reason to distrust its run.
            if verdict.outcome not in (Outcome.CLEAN, Outcome.MISSED):
                self._failing[setting] = self._hint(job, record, verdict)
            self.progress.baseline(verdict)
            return verdict

        jobs = []
        for setting, builds in builds_on.items():
            watched = sorted({str(twin.seam) for build in builds for twin in build.twins})
            tried = [build.name for build in builds if self.short_cuts.trusts_pure_and_when and can_be_tried(build)]
            cases = self._cases if setting in to_judge else self._cases_needed_by(builds)
            job = self._job(str(setting), setting, cases, None)
            jobs.append(replace(job, watched=tuple(watched), tried=tuple(tried)))
        self.progress.baselines_begin(len(jobs), max((len(job.cases) for job in jobs), default=0))
        self._run(jobs, conclude)

    def _cases_needed_by(self, builds: Sequence[Build]) -> Collection[str]:
        sets = [build.fails for build in builds if isinstance(build, Mutant) and isinstance(build.fails, Listed)]
        if self.short_cuts.runs_only_declared and len(sets) == len(builds):
            return {case for fails in sets for case in fails.reasons}
        return self._cases

    def _hint(self, job: Job, record: Record, verdict: Verdict) -> str:
        failing = [run.events for case, run in record.cases.items() if case in (*verdict.failed, *verdict.not_set_up)]
        tried = [self.catalogue[name] for name in job.tried]
        suspects = [each.name for each in tried if not failing or any(is_reached(each, events) for events in failing)]
        hint = "If it passes with --ignore-pure-and-when, the `pure` or `when` of one of these has a side effect"
        return f".\n{hint}: {' '.join(suspects)}" if suspects else ""

    def _cases_of(self, build: Build, baseline: Record | None) -> Collection[str]:
        if baseline is None or not self.short_cuts.skips_unreached_cases:
            return self._cases
        # A declared case always runs, so that the verdict on it rests on what was seen.
        declared = declared_cases(build, baseline, self.only_cases is None)
        return declared if self._runs_only_declared(build.name) else {*may_differ(build, baseline), *declared}

    def _runs_only_declared(self, name: str) -> bool:
        return self.short_cuts.runs_only_declared and isinstance(self.catalogue[name], Mutant)

    def _job(self, name: str, setting: Setting, cases: Collection[str], baseline: Record | None) -> Job:
        usual = (baseline or self._baselines.get(Setting(), Record())).cases
        seconds = {case: usual[case].seconds if case in usual else 0 for case in self._cases if case in cases}
        return Job(
            name=name,
            build=setting.build,
            options=setting.options,
            tier=setting.tier,
            mode="forked" if self.short_cuts.forks else "real",
            # The longest first, so that no thread is left alone with it at the end.
            cases=tuple(sorted(seconds, key=lambda case: -seconds[case])),
            opening=baseline.opening if baseline and not self._runs_only_declared(name) else None,
            all_cases=self._cases,
            timeout=self.timeout,
            seconds=sum(seconds.values()),
        )

    def _run(self, jobs: Sequence[Job], conclude: Callable[[Job, Record], Verdict]) -> None:
        fresh: dict[str, Job] = {}
        for job in jobs:
            if self.cache and (record := self.cache.load(job)):
                self.progress.reused += len(record.cases)
                conclude(job, record)
            else:
                fresh[job.name] = job

        def deliver(name: str, record: Record) -> None:
            # A surprise may be an accident of timing, so it is never kept.
            verdict = conclude(fresh[name], record)
            if self.cache and record.cases and not verdict.outcome.is_bad and not verdict.not_set_up:
                self.cache.store(fresh[name], record)

        self.pool.run(list(fresh.values()), deliver)

    def _judge(self, job: Job, record: Record, baseline: Record | None) -> Verdict:
        return judge(job.name, self.catalogue.layers(job.build), record, baseline, self.only_cases)
