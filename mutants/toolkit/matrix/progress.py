"""What a check prints: a line for each baseline and build as it ends, and a summary."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from mutants.toolkit.matrix.verdicts import Outcome, Verdict

_LONGEST_LINE = 400
_MOST_LINES_OF_A_PROBLEM = 30


class Progress:
    def __init__(self, titles: Mapping[str, str], builds: int, is_whole: bool) -> None:
        self.baselines: list[Verdict] = []
        self.verdicts: list[Verdict] = []
        self._titles = titles
        self._builds = builds
        self._is_whole = is_whole
        self.reused = 0
        """How many results of cases came from the cache."""

    def baselines_begin(self, count: int, cases: int) -> None:
        if count:
            _say(f"Running {count} baseline{'s' * (count > 1)} of {_cases(cases)}.")

    def baseline(self, verdict: Verdict) -> None:
        self.baselines.append(verdict)
        _say(f"baseline {verdict.name}: {verdict.outcome.value} ({_cases(verdict.cases_run)}{_cost(verdict)})")
        self._explain(verdict)

    def verdict(self, verdict: Verdict) -> None:
        self.verdicts.append(verdict)
        if verdict.outcome is Outcome.CLEAN and not self._is_whole and not verdict.not_set_up:
            return  # Most builds have nothing to do with a given case, and would bury those that do.
        count = f"[{len(self.verdicts):>{len(str(self._builds))}}/{self._builds}]"
        spared = f", {verdict.cases_spared} spared" if verdict.cases_spared else ""
        facts = f"failed {len(verdict.failed)} of {_cases(verdict.cases_run)} run{spared}{_cost(verdict)}"
        _say(f"{count} {verdict.name}: {verdict.outcome.value} ({facts})")
        self._explain(verdict)

    def summarise(self, seconds: float, is_forked: bool, only_declared: bool) -> None:
        _say("")
        for outcome in Outcome:
            names = sorted(verdict.name for verdict in self.verdicts if verdict.outcome is outcome)
            if names and outcome.is_bad:
                print(f"{outcome.value}: {' '.join(names)}")
        left_out: dict[str, list[str]] = {}
        for verdict in self.verdicts:
            if verdict.outcome is Outcome.NOT_RUN:
                left_out.setdefault(verdict.problem, []).append(verdict.name)
        for why, names in left_out.items():
            print(f"not run, {why}: {' '.join(names)}")
        if trusting := sum(bool(verdict.cases_spared) for verdict in self.verdicts):
            print(f"taken on trust: the `pure` and `when` of {trusting} build{'s' * (trusting > 1)}")
        if is_forked:
            print("taken on trust: that a fork does what a real process would")
        if only_declared:
            print("not checked: whether a mutant fails a case that it does not declare")
        counts = Counter(verdict.outcome for verdict in self.verdicts)
        totals = ", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome if counts[outcome])
        reused = f", with {self.reused} result{'s' * (self.reused > 1)} reused from the cache" if self.reused else ""
        _say(f"{totals or 'No builds'} in {seconds:.1f} s{reused}")

    def compare(self, earlier: Sequence[Verdict], left_out: set[str]) -> bool:
        """Says whether each build that ran failed the same cases as in an earlier run, but for `left_out`."""
        before = {verdict.name: verdict.failed for verdict in earlier if verdict.outcome is not Outcome.NOT_RUN}
        differences = []
        for verdict in (verdict for verdict in self.verdicts if verdict.outcome is not Outcome.NOT_RUN):
            if verdict.name not in before:
                differences.append(f"{verdict.name}: the earlier run did not check it")
            elif cases := sorted((set(verdict.failed) ^ set(before[verdict.name])) - left_out):
                differences.append(f"{verdict.name}: only one of the two runs failed {', '.join(cases)}")
        for line in differences or ["Each build failed the same cases as in the earlier run."]:
            _say(line)
        return not differences

    def _explain(self, verdict: Verdict) -> None:
        for line in self._details(verdict):
            _say(f"    {line}")

    def _details(self, verdict: Verdict) -> Iterator[str]:
        not_set_up = {case: why for case, why in verdict.not_set_up.items() if case not in verdict.missed}
        for label, reasons in (("missed", verdict.missed), ("extra", verdict.extra), ("not set up", not_set_up)):
            for case, reason in reasons.items():
                yield f"{label} {case}  {self._titles.get(case, '')}".rstrip()
                yield f"    {' '.join(reason.split())}"
        for rule in verdict.uncited_rules:
            yield f"it breaks {rule}, but no failing case cites that rule or is about it"
        lines = verdict.problem.splitlines()
        if len(lines) > _MOST_LINES_OF_A_PROBLEM:
            lines[1:-_MOST_LINES_OF_A_PROBLEM] = ["..."]
        yield from lines


def _cases(count: int) -> str:
    return f"{count} case{'s' * (count != 1)}"


def _cost(verdict: Verdict) -> str:
    cached = f", {verdict.cases_cached} from the cache" if verdict.cases_cached else ""
    return cached + (f", {verdict.seconds:.1f} s" if verdict.seconds else "")


def plain(line: str) -> str:
    """A reason may quote a subject's output, which must not drive the terminal."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in line)


def _say(line: str) -> None:
    line = plain(line)
    print(line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "...", flush=True)
