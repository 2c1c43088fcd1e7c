"""The files that a run writes: tried before the first case, and written after the last."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from conformance.reports.junit import add_verdict
from conformance.reports.report import Report
from conformance.repro import saving
from conformance.runner import known_failures
from conformance.runner.catalogue import all_cases
from conformance.runner.result import CaseResult
from conformance.runner.settings import BadOption, Parser, Settings
from conformance.text import counted, one_line


class Outputs:
    def __init__(self, settings: Settings) -> None:
        self.remarks: list[str] = []
        """For the end of the run."""
        self.has_failed = False
        self._settings = settings
        adapter = settings.adapter
        preparations: list[tuple[str, str | None, Callable[[Path], None]]] = [
            ("--bap-json", settings.json_path, _prepare_report),
            ("--bap-html", settings.html_path, _prepare_report),
            ("--bap-write-known-failures", settings.known_failures_output, _prepare_known_failures),
            ("--bap-repro", adapter.repro_dir and os.path.join(adapter.cwd, adapter.repro_dir), saving.prepare),
        ]
        for option, path, prepare in preparations:
            try:
                if path:
                    prepare(Path(path))
            except OSError as error:
                raise BadOption(f"{option} cannot be written: {error}") from None

    def save_script(self, result: CaseResult) -> CaseResult:
        return saving.save(result, Path(self._settings.adapter.cwd, self._settings.adapter.repro_dir), self.remarks)

    def write(self, report: Report, junit_path: str | None) -> None:
        """One that cannot be written costs neither the others nor the verdict."""
        writers = [
            (self._settings.json_path, self._write_json),
            (self._settings.html_path, self._write_html),
            (self._settings.known_failures_output, self._write_known_failures),
            (junit_path, add_verdict),
        ]
        for path, write in writers:
            try:
                if path:
                    write(path, report)
            except OSError as error:
                self.has_failed = True
                self.remarks.append(one_line(f"{path} could not be written: {error.strerror}"))

    def _write_json(self, path: str, report: Report) -> None:
        Path(path).write_bytes(msgspec.json.format(msgspec.json.encode(report)) + b"\n")

    def _write_html(self, path: str, report: Report) -> None:
        from conformance.reports.html import render_page

        Path(path).write_text(render_page(report, self._settings), encoding="utf-8")

    def _write_known_failures(self, path: str, report: Report) -> None:
        count = known_failures.write(path, [result for result in report.results if result.id in all_cases()])
        self.remarks.append(one_line(f"{path} now lists {counted(count, 'known failure')}."))


def remove_old_reports(args: Sequence[str]) -> None:
    """Comes before any option can be refused, so that no earlier run's report is taken for this one's."""
    parser = Parser()
    files: dict[str, Any] = {"action": "append", "default": [], "nargs": "?"}
    parser.add_argument("--bap-json", "--bap-html", "--junitxml", "--junit-xml", dest="reports", **files)
    parser.add_argument("--bap-known-failures", "--bap-write-known-failures", dest="lists", **files)
    named = parser.parse_known_args(args)[0]
    lists = {os.path.realpath(os.path.expanduser(each)) for each in named.lists if each}
    for report in filter(None, named.reports):
        path = os.path.realpath(os.path.expanduser(report))
        if path in lists:
            raise BadOption(f"{report} cannot be both a report and the list of known failures")
        # /dev/stdout may lead to the file that the terminal's output goes to.
        if os.path.isfile(path) and not report.startswith(("/dev/", "/proc/")):
            try:
                os.unlink(path)
            except OSError as error:
                raise BadOption(f"the old report {report} cannot be removed: {error.strerror}") from None


def _prepare_report(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.is_symlink() and not path.exists():
        path.touch()
        path.unlink()


def _prepare_known_failures(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(f"{path} is read-only")
