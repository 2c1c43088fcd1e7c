"""The files that a run writes. None is touched before a case has run, and one that fails costs nothing else."""

import os
from collections.abc import Callable, Collection

import pytest
from msgspec.structs import replace

from conformance.files import is_stream, write_whole
from conformance.reports.as_json import render_json
from conformance.reports.junit import render_junit
from conformance.reports.report import Report
from conformance.runner import known_failures
from conformance.runner.catalogue import all_cases
from conformance.runner.result import CaseResult
from conformance.runner.settings import Settings
from conformance.text import counted, one_line

_LISTS = {"--bap-known-failures", "--bap-write-known-failures"}


class Outputs:
    def __init__(self, settings: Settings, config: pytest.Config) -> None:
        self.remarks: list[str] = []
        """For the end of the run."""
        self.has_failed = False
        self._settings = settings
        self._config = config
        # Taken from pytest, which would write it in place, and end the run if it could not.
        junit, config.option.xmlpath = config.getoption("xmlpath", None), None
        self._junit_path = junit and os.path.join(settings.adapter.cwd, os.path.expanduser(os.path.expandvars(junit)))
        self._refuse_clashes()

    def save_script(self, result: CaseResult) -> CaseResult:
        """Returns the result without the script's text, which would bloat the reports."""
        if result.repro is None or not result.repro.script:
            return result
        adapter, script = self._settings.adapter, result.repro.script
        path = os.path.join(adapter.cwd, adapter.repro_dir, result.id + os.path.splitext(result.repro.path)[1])
        is_saved = self._attempt(path, lambda: write_whole(path, script))
        return replace(result, repro=replace(result.repro, script=b"") if is_saved else None)

    def write(self, report: Report, lost: Collection[str]) -> None:
        if json_path := self._settings.json_path:
            self._attempt(json_path, lambda: self._write_json(json_path, report))
        if html_path := self._settings.html_path:
            self._attempt(html_path, lambda: self._write_html(html_path, report))
        if list_path := self._settings.known_failures_output:
            self._attempt(list_path, lambda: self._write_known_failures(list_path, report))
        if junit_path := self._junit_path:
            self._attempt(junit_path, lambda: self._write_junit(junit_path, report, lost))

    def _attempt(self, path: str, write: Callable[[], None]) -> bool:
        try:
            write()
        except (OSError, known_failures.BadFile) as error:
            self.has_failed = True
            why = error.strerror if isinstance(error, OSError) else error
            old = ". The file there is not from this run" if os.path.isfile(path) and not is_stream(path) else ""
            self.remarks.append(one_line(f"{path} could not be written: {why}{old}"))
            return False
        return True

    def _write_json(self, path: str, report: Report) -> None:
        write_whole(path, render_json(report))

    def _write_html(self, path: str, report: Report) -> None:
        from conformance.reports.html import render_page

        write_whole(path, render_page(report, self._settings).encode())

    def _write_junit(self, path: str, report: Report, lost: Collection[str]) -> None:
        name, prefix = self._config.getini("junit_suite_name"), self._config.getoption("junitprefix")
        write_whole(path, render_junit(report, self._settings, lost, name, prefix))

    def _write_known_failures(self, path: str, report: Report) -> None:
        count = known_failures.write(path, [result for result in report.results if result.id in all_cases()])
        self.remarks.append(one_line(f"{path} now lists {counted(count, 'known failure')}."))

    def _refuse_clashes(self) -> None:
        settings, adapter = self._settings, self._settings.adapter
        users = {
            os.path.realpath(path): option
            for option, argv in adapter.commands.items()
            for word in argv
            if os.path.isfile(path := os.path.join(adapter.cwd, word))
        }
        paths = {
            "--bap-known-failures": settings.known_failures_path,
            "--bap-write-known-failures": settings.known_failures_output,
            "--bap-html": settings.html_path,
            "--bap-json": settings.json_path,
            "--junitxml": self._junit_path,
        }
        for option, named in paths.items():
            if named and not is_stream(named):
                other = users.setdefault(os.path.realpath(named), option)
                if other != option and {other, option} != _LISTS:
                    raise pytest.UsageError(f"{other} and {option} name the same file")
