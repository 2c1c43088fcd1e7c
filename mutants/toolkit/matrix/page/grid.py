"""The page's grid. Nearly all of it is empty, so a row holds only its marks and the gaps between them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mutants.toolkit.builds import Build, Mutant
from mutants.toolkit.catalogue import Catalogue
from mutants.toolkit.matrix.jobs import OPENING
from mutants.toolkit.matrix.suite import CaseInfo
from mutants.toolkit.matrix.verdicts import Verdict


@dataclass(frozen=True)
class Cell:
    """A mark in one case's column, or a gap of `span` columns."""

    case: str = ""
    mark: str = ""
    span: int = 1


@dataclass(frozen=True)
class Row:
    build: Build
    verdict: Verdict
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Grid:
    columns: Sequence[CaseInfo]
    rows: Sequence[Row]
    catches: Counter[str]
    """How many mutants failed each case as declared."""


def build_grid(verdicts: Sequence[Verdict], cases: Sequence[CaseInfo], catalogue: Catalogue) -> Grid:
    marks = {verdict.name: _marks(verdict, catalogue[verdict.name]) for verdict in verdicts}
    opens = any(OPENING in each for each in marks.values())
    columns = [*([CaseInfo(OPENING, "Before any case runs.")] if opens else []), *cases]
    rows = [Row(catalogue[each.name], each, list(_cells(marks[each.name], columns))) for each in verdicts]
    catches = Counter(cell.case for row in rows for cell in row.cells if cell.mark == "caught")
    return Grid(columns, sorted(rows, key=_place), catches)


def _marks(verdict: Verdict, build: Build) -> dict[str, str]:
    return (
        dict.fromkeys(verdict.not_set_up, "not set up")
        | dict.fromkeys(verdict.failed, "caught" if isinstance(build, Mutant) else "extra")
        | dict.fromkeys(verdict.extra, "extra")
        | dict.fromkeys(verdict.missed, "missed")
    )


def _cells(marks: Mapping[str, str], columns: Sequence[CaseInfo]) -> Iterator[Cell]:
    gap = 0
    for column in columns:
        if column.id in marks:
            yield from [Cell(span=gap)] * bool(gap)
            yield Cell(column.id, marks[column.id])
        gap = 0 if column.id in marks else gap + 1
    yield from [Cell(span=gap)] * bool(gap)


def _place(row: Row) -> tuple[bool, int, str]:
    """What went wrong comes first. The rest go by their first mark, so that the builds of one case are neighbours."""
    blanks_ahead = row.cells[0].span if row.cells and not row.cells[0].mark else 0
    return not row.verdict.outcome.is_bad, blanks_ahead, row.verdict.name
