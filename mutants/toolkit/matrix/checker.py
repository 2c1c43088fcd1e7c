"""The check itself: first the baselines, then each build on the cases that can show a difference."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from mutants.toolkit.builds import Build
from mutants.toolkit.catalogue import PRISTINE, Catalogue
from mutants.toolkit.errors import CatalogueError
from mutants.toolkit.matrix.baselines import (
    Setting,
    baseline_of,
    belies_comparison,
    compared_with,
    may_differ,
    setting_of,
)
from mutants.toolkit.matrix.cache import Cache
from mutants.toolkit.matrix.distribution import Pool
from mutants.toolkit.matrix.jobs import OPENING, Job, Record
from mutants.toolkit.matrix.progress import Progress
from mutants.toolkit.matrix.suite import Suite
from mutants.toolkit.matrix.verdicts import Outcome, Verdict, declared_cases, judge
from mutants.toolkit.seams import parse_module


class BaselineFails(Exception):
    """The suite does not pass on the subject as it is, so a failure on a mutant would mean nothing."""


@dataclass(frozen=True)
class Plan:
    """The cases that a verdict needs, what the cache has, and the job that gives the rest."""

    wanted: Collection[str]
    cached: Record | None
    job: Job

    @property
    def is_cached(self) -> bool:
        return self.cached is not None and not self.job.cases

    def complete(self, fresh: Record | None) -> tuple[Record, Record]:
        """The record to judge, and a fuller one to keep, which has the cached cases that were not wanted too."""
        kept = fresh or self.cached or Record()
        if fresh and self.cached and fresh.opening == self.cached.opening and not fresh.is_cut_short:
            notes = sorted({*fresh.not_forked, *self.cached.not_forked})
            kept = replace(fresh, cases=self.cached.cases | fresh.cases, not_forked=notes)
        wanted = {*self.wanted, *(fresh.cases if fresh else ())}
        return replace(kept, cases={case: run for case, run in kept.cases.items() if case in wanted}), kept


@dataclass
class Checker:
    suite: Suite
    catalogue: Catalogue
    pool: Pool
    progress: Progress
    cache: Cache | None
    exhaustive: bool
    timeout: float
    only_cases: Collection[str] | None = None

    def __post_init__(self) -> None:
        ids = (case.id for case in self.suite.cases())
        self._cases = tuple(case for case in ids if self.only_cases is None or case in self.only_cases)
        self._baselines: dict[Setting, Record] = {}
        self._from_cache: dict[Setting, int] = {}
        self._failing: set[Setting] = set()

    def check(self, builds: Sequence[Build]) -> None:
        """Gives `progress` a verdict on each build."""
        bases = {build.name: baseline_of(self.suite, self.catalogue, build) for build in builds}
        self._take_baselines([base for base in dict.fromkeys(bases.values()) if base])
        belied = self._check(builds, bases, trusts_comparison=True)
        self._check([build for build in builds if build.name in belied], bases, trusts_comparison=False)

    def _check(
        self, builds: Sequence[Build], bases: Mapping[str, Setting | None], trusts_comparison: bool
    ) -> Collection[str]:
        """Gives the builds that have no verdict yet, as they showed the comparison to be wrong."""
        baselines = {name: self._baselines[base] if base else None for name, base in bases.items()}
        plans: dict[str, Plan] = {}
        belied: set[str] = set()

        def conclude(name: str, fresh: Record | None) -> None:
            verdict, record = self._conclude(name, plans[name], fresh, baseline := baselines[name])
            if trusts_comparison and baseline and belies_comparison(name, record, baseline):
                belied.add(name)
                self.progress.note(
                    f"{name} failed a case in which its twins seemed to make no difference, so it now runs every "
                    "case that reaches them. Is a twin wrongly declared pure?"
                )
            else:
                self.progress.verdict(verdict)

        jobs = []
        for build in builds:
            name, setting, baseline = build.name, setting_of(self.catalogue, build.name), baselines[build.name]
            try:
                if bases[name] in self._failing:
                    raise CatalogueError(f"its baseline does not pass: {bases[name]}")
                if setting in self._baselines:
                    verdict = self._judge(name, name, self._baselines[setting], baseline)
                    self.progress.verdict(replace(verdict, cases_cached=self._from_cache[setting]))
                    continue
                plan = plans[name] = self._plan_build(build, setting, baseline, trusts_comparison)
            except CatalogueError as error:
                self.progress.verdict(Verdict(name=name, outcome=Outcome.CRASHED, problem=str(error)))
                continue
            if plan.is_cached:
                conclude(name, None)
            else:
                jobs.append(plan.job)
        self.pool.run(jobs, conclude)
        return belied

    def _take_baselines(self, settings: Sequence[Setting]) -> None:
        by_name = {str(setting): setting for setting in settings}
        plans = {name: self._plan(name, setting, self._cases, traced=True) for name, setting in by_name.items()}

        compared: dict[Setting, list[str]] = {}
        disturbed: list[str] = []

        def admit(name: str, fresh: Record | None) -> None:
            setting = by_name[name]
            # A trace without its comparisons is not kept, or every later check would be slow and not say why.
            verdict, self._baselines[setting] = self._conclude(name, plans[name], fresh, None, name not in disturbed)
            self._from_cache[setting] = verdict.cases_cached
            # A declaration that is out of date is the variant's own fault, and no reason to distrust its trace.
            passes = verdict.outcome in (Outcome.CLEAN, Outcome.MISSED)
            if not passes and compared.get(setting) and name not in disturbed:
                disturbed.append(name)
                self.progress.note(f"the baseline {name} does not pass, so it runs again without trying any twin")
                return
            if not passes:
                self._failing.add(setting)
            elif name in disturbed:
                self.progress.note(
                    f"a `when` or a pure twin disturbs the baseline {name}, so every build runs more cases"
                )
            self.progress.baseline(verdict)

        for name in (name for name, plan in plans.items() if plan.is_cached):
            admit(name, None)
        jobs = [plan.job for plan in plans.values() if not plan.is_cached]
        if jobs and not self.exhaustive:
            compared |= compared_with(self.suite, self.catalogue, settings)
        self.progress.baselines_begin(len(jobs), len(self._cases))
        self.pool.run([replace(job, compared=tuple(compared.get(by_name[job.name], ()))) for job in jobs], admit)
        self.pool.run([plans[name].job for name in disturbed], admit)
        if any(setting.build == PRISTINE and not setting.options for setting in self._failing):
            raise BaselineFails

    def _plan_build(self, build: Build, setting: Setting, baseline: Record | None, trusts_comparison: bool) -> Plan:
        if self.exhaustive or baseline is None:
            return self._plan(build.name, setting, self._cases)
        # A declared case runs even if the trace says that it need not, so that the verdict rests on what was seen.
        chosen = {
            *may_differ(build, baseline, trusts_comparison),
            *declared_cases(build, baseline, self.only_cases is None),
        }
        plan = self._plan(build.name, setting, [case for case in self._cases if case in chosen], baseline)
        if plan.cached is None and not plan.wanted and OPENING not in chosen:
            # Nothing need start, and so nothing else would find that a seam or a scope does not exist.
            for twin in self.catalogue.twins(build.name):
                twin.seam.definitions(parse_module(twin.seam.module)[1])
            return Plan((), Record(opening=baseline.opening), plan.job)
        return plan

    def _plan(
        self, name: str, setting: Setting, wanted: Sequence[str], baseline: Record | None = None, traced: bool = False
    ) -> Plan:
        job = Job(
            name=name,
            build=setting.build,
            options=setting.options,
            tier=setting.tier,
            mode="real" if self.exhaustive else "forked",
            traced=traced,
            cases=(),
            all_cases=self._cases,
            timeout=self.timeout,
        )
        cached = self.cache.load(job) if self.cache else None
        if cached and baseline and cached.opening != baseline.opening:
            wanted = self._cases
        usual = baseline or self._baselines.get(Setting(), Record())
        seconds = {case: usual.cases[case].seconds if case in usual.cases else 0 for case in wanted}
        # The longest first, so that no thread is left alone with it at the end.
        cases = sorted((case for case in wanted if not cached or case not in cached.cases), key=lambda c: -seconds[c])
        known = cached or baseline
        job = replace(job, cases=tuple(cases), seconds=sum(seconds[case] for case in cases))
        return Plan(wanted, cached, replace(job, opening=known.opening if known else None))

    def _conclude(
        self, name: str, plan: Plan, fresh: Record | None, baseline: Record | None, may_keep: bool = True
    ) -> tuple[Verdict, Record]:
        record, kept = plan.complete(fresh)
        verdict = self._judge(name, plan.job.build, record, baseline)
        verdict.cases_cached = len(record.cases.keys() - (fresh.cases if fresh else ()))
        self.progress.not_forked(record.not_forked)
        # A surprise may be an accident of timing, so it is never kept.
        surprises = {*verdict.missed, *verdict.extra, *verdict.not_set_up}
        is_sound = not record.is_cut_short and verdict.outcome is not Outcome.CRASHED
        if self.cache and may_keep and is_sound and (fresh or surprises):
            cases = {case: run for case, run in kept.cases.items() if case not in surprises}
            self.cache.store(plan.job, replace(kept, cases=cases))
        return verdict, record

    def _judge(self, name: str, build: str, record: Record, baseline: Record | None) -> Verdict:
        return judge(name, self.catalogue.layers(build), record, baseline, self.only_cases)
