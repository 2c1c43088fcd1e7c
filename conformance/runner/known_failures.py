"""The known-failures file: one case id a line, and `#` comments. It is strict, so that it cannot go stale."""

import codecs
import difflib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from conformance.runner.catalogue import all_cases
from conformance.runner.result import CaseResult

_HEADER = "# Cases that this adapter is known to fail, for --bap-known-failures. One that passes fails the run."
# No status at all, or a shell's for a program that it could not find or run.
_DID_NOT_START = (None, 126, 127)


class BadFile(ValueError):
    pass


def read(path: str) -> frozenset[str]:
    return frozenset(case_id for _, case_id in _entries(path) if case_id)


def apply(known: Collection[str], result: CaseResult) -> CaseResult:
    if result.id not in known or result.status == "skip":
        return result
    if result.status == "pass":
        return replace(result, status="fail", reason=f"{result.id} passes now: take it out of the known failures")
    return replace(result, known=_is_excusable(result))


def write(path: str, results: Sequence[CaseResult]) -> int:
    """Brings the file up to date, and returns how many cases it lists.

    Comments stay, and so does a case that this run did not judge.
    """
    failing = {result.id: result for result in results if _is_excusable(result)}
    passing = {result.id for result in results if result.status != "skip" and not result.failures}
    kept = [entry for entry in _entries(path) if entry[1] not in passing] if Path(path).is_file() else [(_HEADER, None)]
    listed = {case_id for _, case_id in kept if case_id}
    added = [f"{id_:<6} # {each.failures[0].rule}: {each.title}" for id_, each in failing.items() if id_ not in listed]
    Path(path).write_text("".join(f"{line}\n" for line in (*(line for line, _ in kept), *added)), encoding="utf-8")
    return len(listed) + len(added)


def _is_excusable(result: CaseResult) -> bool:
    """A broken rule is, and an adapter that did not start is not."""
    offending = [result.transcript[failure.exchange] for failure in result.failures if failure.exchange is not None]
    return bool(result.failures) and not any(each.exit in _DID_NOT_START and not each.ended_by for each in offending)


def _entries(path: str) -> Iterator[tuple[str, str | None]]:
    """Each line as written, with the case that it names."""
    ids = {case_id.upper(): case_id for case_id in all_cases()}
    for number, line in enumerate(_text(path).splitlines(), 1):
        word = line.partition("#")[0].strip()
        if word and word.upper() not in ids:
            nearest = difflib.get_close_matches(word.upper(), ids, n=1)
            is_list = len(word.replace(",", " ").split()) > 1
            advice = (
                "write one id a line"
                if is_list
                else f"did you mean {ids[nearest[0]]}?"
                if nearest
                else "ids look like C-12"
            )
            raise BadFile(f"{path}, line {number}: no case has the id {word[:80]!r}; {advice}")
        yield line, ids.get(word.upper())


def _text(path: str) -> str:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise BadFile(f"{path} cannot be read: {error.strerror}") from None
    # Windows PowerShell saves as UTF-16.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        # Ids are ASCII, so only a comment can be in some other encoding.
        return data.decode("cp1252", errors="replace")
