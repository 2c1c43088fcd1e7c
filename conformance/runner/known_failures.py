"""The known-failures file: one case id a line, with the rules that it breaks. It is strict, so it cannot go stale."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from conformance.files import is_stream, write_whole
from conformance.protocol.rules import RULES
from conformance.runner.catalogue import all_cases
from conformance.runner.result import CaseResult

KnownFailures = Mapping[str, frozenset[str]]
"""For each case, the rules that it may break."""

_HEADER = "# Cases that are known to fail, for --bap-known-failures. One that passes fails the run."
_RULE = r"(?:J|R\.\d[ab]?|\d+(?:\.\d+)+)\.[a-z]+\b"
_LEADING_RULES = re.compile(rf"#\s*(?:rules?\s+)?({_RULE}(?:(?:[\s,]|and)+{_RULE})*)", re.IGNORECASE)
# No status at all, or a shell's for a program that it could not find or run.
_DID_NOT_START = (None, 126, 127)


class BadFile(ValueError):
    pass


class _Line(NamedTuple):
    text: str
    case: str = ""
    rules: frozenset[str] = frozenset()


def read(path: str) -> KnownFailures:
    known: dict[str, frozenset[str]] = {}
    for line in _lines(path):
        if line.case:
            known[line.case] = known.get(line.case, frozenset()) | (line.rules or frozenset(RULES))
    return known


def apply(known: KnownFailures, result: CaseResult) -> CaseResult:
    if result.id not in known or not _is_excusable(result):
        return result
    if others := [rule for rule in _broken(result) if rule not in known[result.id]]:
        listed = ", ".join(sorted(known[result.id]))
        note = f"It is a known failure for {listed} only, and now breaks {', '.join(others)}"
        return replace(result, notes=(*result.notes, note))
    return replace(result, known=True)


def is_mended(known: KnownFailures, result: CaseResult) -> bool:
    """A listed case passed, and left out no part that could break a listed rule."""
    return result.status == "pass" and not known[result.id] & _untried(result)


def write(path: str, results: Sequence[CaseResult]) -> int:
    """Brings the file up to date, and returns how many cases it lists.

    Comments stay, and so does a case or a rule that this run did not judge.
    """
    failing = {result.id: result for result in results if _is_excusable(result)}
    by_id = {result.id: result for result in results}
    lines = list(_lines(path)) if Path(path).is_file() and not is_stream(path) else [_Line(_HEADER)]
    kept = [
        line
        for line in lines
        if line.case not in by_id or not is_mended({line.case: line.rules or frozenset(RULES)}, by_id[line.case])
    ]
    listed = {line.case for line in kept if line.case}
    texts = [_updated(line, failing[line.case]) if line.case in failing else line.text for line in kept]
    new = [result for result in failing.values() if result.id not in listed]
    texts += [f"{result.id:<6} # {', '.join(_broken(result))}: {result.title}" for result in new]
    write_whole(path, "".join(f"{text}\n" for text in texts).encode(errors="surrogateescape"))
    return len(listed | failing.keys())


def _updated(line: _Line, result: CaseResult) -> str:
    rules = dict.fromkeys([*_broken(result), *sorted(line.rules & _untried(result))])
    return _LEADING_RULES.sub(f"# {', '.join(rules)}", line.text, count=1) if line.rules else line.text


def _untried(result: CaseResult) -> set[str]:
    """A part that was left out could break its own rules, and any that is checked in every exchange."""
    gaps = [gap for gap in result.unchecked if gap.cause != "capability"]
    own = {rule for gap in gaps for rule in gap.rules or result.rules}
    return own | (RULES.keys() - result.rules) if gaps else own


def _broken(result: CaseResult) -> list[str]:
    return list(dict.fromkeys(failure.rule for failure in result.failures))


def _is_excusable(result: CaseResult) -> bool:
    """A broken rule is. An adapter that did not start is not, and nor is a case that could not be set up."""
    if any(gap.cause == "not_set_up" for gap in result.unchecked):
        return False
    offending = [result.transcript[failure.exchange] for failure in result.failures if failure.exchange is not None]
    return bool(result.failures) and not any(each.exit in _DID_NOT_START and not each.ended_by for each in offending)


def _lines(path: str) -> Iterator[_Line]:
    rule_ids = {rule.upper(): rule for rule in RULES}
    ids = {case_id.upper(): case_id for case_id in all_cases()}
    for number, line in enumerate(_text(path).splitlines(), 1):
        word = line.partition("#")[0].strip()
        if word and word.upper() not in ids:
            nearest = difflib.get_close_matches(word.upper(), ids, n=1)
            advice = f"did you mean {ids[nearest[0]]}?" if nearest else "ids look like C-12"
            if len(word.replace(",", " ").split()) > 1:
                advice = "write one id a line"
            raise BadFile(f"{path}, line {number}: no case has the id {word[:80]!r}; {advice}")
        beside = _LEADING_RULES.match(line, line.find("#")) if word else None
        rules = re.findall(_RULE, beside[1], re.IGNORECASE) if beside else []
        if unknown := [rule for rule in rules if rule.upper() not in rule_ids]:
            raise BadFile(f"{path}, line {number}: no rule has the id {unknown[0][:80]!r}")
        yield _Line(line, ids.get(word.upper(), ""), frozenset(rule_ids[rule.upper()] for rule in rules))


def _text(path: str) -> str:
    try:
        data = Path(path).read_bytes()
        # Windows PowerShell saves as UTF-16. Ids are ASCII, so a comment in another encoding can stay as it is.
        return data.decode(json.detect_encoding(data), "surrogateescape")
    except OSError as error:
        raise BadFile(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise BadFile(f"{path} is not text: save it as UTF-8") from None
