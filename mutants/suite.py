"""The conformance suite, as the toolkit's matrix sees it."""

import argparse
import contextlib
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import msgspec

import conformance
from conformance.api import (
    Adapter,
    Advertised,
    BadOption,
    Case,
    CaseResult,
    Child,
    Launch,
    Settings,
    Subject,
    Tier,
    Unusable,
    all_cases,
    cases_for,
    first_describe,
    lending,
    parse_settings,
    run_case,
)
from mutants.program import PROGRAM
from mutants.toolkit import BROKEN_MARKER, BROKEN_STATUS
from mutants.toolkit.matrix import BrokenBuild, CaseInfo, Launcher, Refused, Result, Session, Suite

# On a busy machine a case may find itself too slow for a window of time, and leave a part out.
_ATTEMPTS = 3


class ConformanceSuite(Suite):
    program = PROGRAM
    subject: ClassVar[Subject] = "adapter"
    tiers: ClassVar[Mapping[str, float]] = {tier.label: tier.value for tier in Tier if tier > Tier.DEFAULT}

    def cases(self) -> list[CaseInfo]:
        return [
            CaseInfo(case.id, case.title, (Path(inspect.getfile(case.body)),), case.waits > Tier.DEFAULT)
            for case in cases_for(self.subject).values()
        ]

    def sources(self) -> Iterable[Path]:
        return [Path(conformance.__file__).parent]

    def options_that_matter(self, options: Sequence[str]) -> list[str]:
        parser = argparse.ArgumentParser(allow_abbrev=False)
        parser.add_argument("--adapter-timeout")
        return parser.parse_known_args(options)[1]

    def command(self, build: str) -> list[str]:
        """For a report to show. The launcher is what starts each command."""
        return [sys.executable, "-P", "-m", "mutants", "run", build]

    @contextlib.contextmanager
    def open(self, launcher: Launcher, options: Sequence[str], tier: str | None) -> Iterator[Session]:
        command = msgspec.json.encode(self.command(launcher.build)).decode()
        settings = settings_for(f"--adapter={command}", options, tier)

        def run(case: str, launcher: Launcher) -> Result:
            return result_of(all_cases()[case], through(launcher, adapter), advertised, settings.tier)

        try:
            advertised = first_describe(through(launcher, settings.adapter))
        except Unusable as refusal:
            raise Refused(str(refusal)) from None
        with lending(settings.adapter, advertised, settings.cases) as adapter:
            yield Session(run, msgspec.json.encode(advertised).decode())


def settings_for(subject: str, options: Sequence[str], tier: str | None) -> Settings:
    try:
        return parse_settings([subject, *options, *([f"--bap-{tier}"] if tier else [])], "/")
    except (BadOption, SystemExit) as error:
        raise BrokenBuild(f"the options {list(options)} are bad: {error}") from None


def result_of(case: Case, adapter: Adapter, advertised: Advertised, tier: Tier) -> Result:
    for _ in range(_ATTEMPTS):
        result = run_case(case, adapter, advertised, tier)
        if result.status == "fail" or all(gap.cause != "too_slow" for gap in result.unchecked):
            break
    return translate(case, result)


def through(launcher: Launcher, adapter: Adapter) -> Adapter:
    """The same adapter, with its commands started by the launcher."""

    def start(launch: Launch, stdin: int, stdout: int, stderr: int) -> Child:
        streams = (stdin, stdout, stderr)
        return launcher.start(launch.words, streams, env=launch.env, cwd=launch.cwd, on_terminal=launch.on_terminal)

    return replace(adapter, start=start)


def translate(case: Case, result: CaseResult) -> Result:
    if result.suite_error:
        return Result("crashed", result.suite_error)
    for exchange in result.transcript:  # A command in the options may be a build too, and leaves no trace.
        if exchange.exit == BROKEN_STATUS or BROKEN_MARKER in exchange.stderr:
            return Result("crashed", exchange.stderr[max(exchange.stderr.find(BROKEN_MARKER), 0) :])
    rules = tuple(dict.fromkeys([*result.rules, *(failure.rule for failure in result.failures)]))
    status = "not set up" if result.skipped_for in ("not_set_up", "other_fault") else result.status
    return Result(status, result.reason, rules, tuple(_tags(case, result)))


def _tags(case: Case, result: CaseResult) -> Iterator[str]:
    """A case that ran no command has none, as no flaw can fail it."""
    if result.usage.commands:
        yield from ("all", f"topic:{case.topic}")
        yield from (f"runs:{verb}" for verb in result.verbs)
        yield from (f"rule:{rule}" for rule in case.rules)
    if result.usage.commands and result.usage.teams:
        yield "member"
