"""The report as one page that needs no other file. Import this only when a page is asked for: it loads Jinja."""

import base64
import hashlib
import shlex
from collections.abc import Sequence
from datetime import datetime, timedelta
from importlib.resources import files

import jinja2
from markupsafe import Markup

from conformance.protocol.answers import ending
from conformance.protocol.rules import RULES, binding_for
from conformance.reports.common_faults import common_faults
from conformance.reports.failure import rerun_line
from conformance.reports.html.states import case_state, rules_by_section, worst_first
from conformance.reports.report import Report
from conformance.reports.summary import brief, busy_note, headline, scope, stop_note, usage_text
from conformance.runner.settings import Settings
from conformance.text import printable

__all__ = ["render_page"]


def render_page(report: Report, settings: Settings) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read),
        autoescape=True,
        finalize=_harmless,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(brief=brief, ending=ending, shell=shlex.join, state=case_state, source=_hash_source)
    templates.globals.update(RULES=RULES, rerun_line=lambda result: rerun_line(result.id, settings, result.exploration))
    templates.globals.update(message=_message)
    return templates.get_template("page.html").render(
        report=report,
        headline=headline(report),
        scope=scope(report),
        busy=busy_note(report.results),
        stop=stop_note(report.results),
        started=datetime.now().astimezone() - timedelta(milliseconds=report.duration_ms),
        backends=[each.option for each in settings.adapter.backends],
        usage=usage_text(report),
        binding=len(binding_for(report.subject)),
        common_faults=common_faults(report.results),
        results=worst_first(report.results),
        sections=rules_by_section(report),
        style=Markup(_read("page.css")),
        script=Markup(_read("page.js")),
    )


def _message(headers: Sequence[tuple[str, str]], body: str) -> str:
    return "\n".join([*(f"{name}: {value}" for name, value in headers), "", body]).strip("\n")


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _harmless(value: object) -> object:
    """Escaping takes care of markup. This takes care of what would hide or reorder text, or cannot be encoded."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _hash_source(inline: str) -> Markup:
    """How a Content-Security-Policy names the one inline script or style that it allows."""
    return Markup("'sha256-{}'").format(base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode())
