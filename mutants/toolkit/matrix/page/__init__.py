"""A check's verdicts as one page that draws builds against cases. It loads Jinja, so import it only when needed."""

import secrets
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.matrix.page.grid import build_grid
from mutants.toolkit.matrix.progress import plain
from mutants.toolkit.matrix.suite import CaseInfo
from mutants.toolkit.matrix.verdicts import Outcome, Verdict

__all__ = ["render_page"]


def render_page(
    ok: bool, baselines: Sequence[Verdict], builds: Sequence[Verdict], cases: Sequence[CaseInfo], catalogue: Catalogue
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: files(__name__).joinpath(name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["plain"] = lambda text: "\n".join(map(plain, text.split("\n")))
    counts = Counter(verdict.outcome for verdict in builds)
    return templates.get_template("page.html").render(
        ok=ok,
        totals=[f"{counts[outcome]} {outcome.value}" for outcome in Outcome if counts[outcome]],
        reused=sum(verdict.cases_cached for verdict in (*baselines, *builds)),
        bad_baselines=[verdict for verdict in baselines if verdict.outcome.is_bad],
        bad_builds=[verdict for verdict in builds if verdict.outcome.is_bad],
        grid=build_grid(builds, cases, catalogue),
        nonce=secrets.token_urlsafe(),
    )
