"""The check itself: first the baselines, then each build on the cases that can show a difference."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from mutants.toolkit.builds import Build, Variant
from mutants.toolkit.catalogue import PRISTINE, Catalogue
from mutants.toolkit.matrix.baselines import Setting, baseline_of, cases_that_reach, needs_real_processes, setting_of
from mutants.toolkit.matrix.cache import Cache
from mutants.toolkit.matrix.distribution import Pool
from mutants.toolkit.matrix.jobs import Job, Record
from mutants.toolkit.matrix.progress import Progress
from mutants.toolkit.matrix.suite import Suite
from mutants.toolkit.matrix.verdicts import Outcome, Verdict, judge
from mutants.toolkit.processes.launcher import Mode


class BaselineFails(Exception):
    """The suite does not pass on the subject as it is, so a failure on a mutant would mean nothing."""


@dataclass
class Checker:
    suite: Suite
    catalogue: Catalogue
    pool: Pool
    progress: Progress
    cache: Cache | None
    exhaustive: bool
    timeout: float

    def __post_init__(self) -> None:
        self._cases = tuple(case.id for case in self.suite.cases())
        self._baselines: dict[Setting, Record] = {}
        self._failing: set[Setting] = set()

    def check(self, builds: Sequence[Build]) -> None:
        """Gives `progress` a verdict on each build."""
        bases = {build.name: baseline_of(self.suite, self.catalogue, build) for build in builds}
        self._take_baselines([base for base in dict.fromkeys(bases.values()) if base])

        def conclude(name: str, record: Record) -> None:
            base = bases[name]
            baseline = self._baselines[base] if base else None
            self.progress.verdict(judge(name, self.catalogue.layers(name), record, baseline))

        jobs = []
        for build in builds:
            setting, base = setting_of(self.catalogue, build.name), bases[build.name]
            if base in self._failing:
                problem = f"its baseline does not pass: {base}"
                self.progress.verdict(Verdict(name=build.name, outcome=Outcome.CRASHED, problem=problem))
            elif setting in self._baselines and not self.exhaustive:
                conclude(build.name, self._baselines[setting])
            else:
                jobs.append(self._job_for(build, setting, self._baselines[base] if base else None))
        self.pool.run(jobs, conclude)

    def _take_baselines(self, settings: Sequence[Setting]) -> None:
        by_name = {str(number): setting for number, setting in enumerate(settings)}
        jobs = []
        for name, setting in by_name.items():
            known = self._baselines[setting] = self.cache.load(setting) if self.cache else Record()
            if stale := tuple(case for case in self._cases if case not in known.cases):
                jobs.append(self._job(name, setting, "traced", stale))
            else:
                self._admit(setting, None)
        self.progress.baselines_begin(len(jobs))
        self.pool.run(jobs, lambda name, record: self._admit(by_name[name], record))
        if any(setting.build == PRISTINE and not setting.options for setting in self._failing):
            raise BaselineFails

    def _admit(self, setting: Setting, fresh: Record | None) -> None:
        known = self._baselines[setting]
        record = replace(fresh, cases=known.cases | fresh.cases) if fresh else known
        self._baselines[setting] = record
        verdict = judge(str(setting), self.catalogue.layers(setting.build), record)
        # A declaration that is out of date is the variant's own fault, and no reason to distrust its trace.
        if verdict.outcome not in (Outcome.CLEAN, Outcome.MISSED):
            self._failing.add(setting)
        self.progress.baseline(verdict, from_cache=len(known.cases))
        if self.cache and fresh and not (record.crash or record.overdue or record.refusal):
            doubtful = {*verdict.failed, *verdict.not_set_up}
            sound = {case: run for case, run in record.cases.items() if case not in doubtful}
            self.cache.store(setting, replace(record, cases=sound))

    def _job_for(self, build: Build, setting: Setting, baseline: Record | None) -> Job:
        if self.exhaustive or baseline is None:
            return self._job(build.name, setting, "real" if self.exhaustive else "forked", self._cases)
        twins = [twin for layer in self.catalogue.layers(build.name) for twin in layer.twins]
        mode: Mode = "real" if needs_real_processes(twins, baseline) else "forked"
        chosen = {*cases_that_reach(build, baseline), *(build.not_set_up if isinstance(build, Variant) else ())}
        # The longest first, so that no lane is left alone with it at the end.
        cases = sorted((case for case in self._cases if case in chosen), key=lambda case: -baseline.cases[case].seconds)
        seconds = sum(baseline.cases[case].seconds for case in cases)
        return replace(self._job(build.name, setting, mode, tuple(cases)), opening=baseline.opening, seconds=seconds)

    def _job(self, name: str, setting: Setting, mode: Mode, cases: tuple[str, ...]) -> Job:
        usual = self._baselines.get(Setting(), Record())
        return Job(
            name=name,
            build=setting.build,
            options=setting.options,
            tier=setting.tier,
            mode=mode,
            cases=cases,
            timeout=self.timeout,
            seconds=sum(run.seconds for run in usual.cases.values()),
        )
