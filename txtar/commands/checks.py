"""Commands that check output and files."""

import difflib
import os
import re
from collections.abc import Sequence
from itertools import zip_longest

from txtar.archive import to_bytes, to_text
from txtar.script import words
from txtar.script.errors import Failure
from txtar.script.patterns import Pattern
from txtar.script.state import Script

# difflib takes quadratic time, and no deadline interrupts it.
_DIFF_LINES = 1000


def search_output(stream: str, script: Script, *arguments: str, negated: bool) -> None:
    count, (pattern,) = _take_count(arguments, 1, f"{stream} [-count=N] PATTERN", negated)
    _search(pattern, stream, script.captured[stream], count, negated)


def grep(script: Script, *arguments: str, negated: bool) -> None:
    count, (pattern, file) = _take_count(arguments, 2, "grep [-count=N] PATTERN FILE", negated)
    data = script.read_file(file)
    try:
        _search(pattern, file, data, count, negated)
    except Failure:
        script.log(f"[{file}]\n{to_text(data)}")
        raise


def cmp(script: Script, source: str, file: str, *, negated: bool) -> None:
    actual, expected = _read_both(script, source, file)
    path = script.path(file).resolve()
    if path in script.updatable and not negated and actual != expected:
        script.updates[path] = actual
    else:
        _compare(script, (source, file), actual, expected, negated)


def cmpenv(script: Script, source: str, file: str, *, negated: bool) -> None:
    actual, template = _read_both(script, source, file)
    _compare(script, (source, file), actual, to_bytes(words.expand(to_text(template), script.env)), negated)


def exists(script: Script, *paths: str, negated: bool) -> None:
    readonly = paths[:1] == ("-readonly",)
    if not (names := paths[readonly:]):
        raise Failure("usage: exists [-readonly] PATH...")
    for name in names:
        if os.path.exists(script.absolute(name)) == negated:
            raise Failure(f"{name} unexpectedly exists" if negated else f"{name} does not exist")
        if readonly and not negated and script.path(name).stat().st_mode & 0o222:
            raise Failure(f"{name} exists but is writable")


def _take_count(arguments: Sequence[str], wanted: int, usage: str, negated: bool) -> tuple[int | None, Sequence[str]]:
    count = None
    if arguments and arguments[0].startswith("-count="):
        if negated:
            raise Failure("-count cannot be used with !")
        if not re.fullmatch(r"-count=\+?0*[1-9][0-9]*", arguments[0]):
            raise Failure(f"bad {arguments[0]}: it must be a whole number, at least 1")
        count, arguments = int(arguments[0].removeprefix("-count=")), arguments[1:]
    if len(arguments) != wanted:
        raise Failure(f"usage: {usage}")
    return count, arguments


def _search(source: str, where: str, data: bytes, count: int | None, negated: bool) -> None:
    pattern = Pattern(source)
    found = pattern.first(data)
    if negated and found is not None:
        raise Failure(f"unexpected match for `{source}` found in {where}: {found}")
    if not negated and found is None:
        raise Failure(f"no match for `{source}` found in {where}")
    if count and (actual := pattern.count(data)) != count:
        raise Failure(f"have {actual} matches for `{source}`, want {count}")


def _read_both(script: Script, source: str, file: str) -> tuple[bytes, bytes]:
    if source == file:
        raise Failure(f"cannot compare {source} with itself")
    return script.read(source), script.read_file(file)


def _compare(script: Script, names: tuple[str, str], actual: bytes, expected: bytes, negated: bool) -> None:
    if negated and actual == expected:
        raise Failure(f"{names[0]} and {names[1]} do not differ")
    if not negated and actual != expected:
        script.log(_diff(_lines(actual), _lines(expected), names))
        raise Failure(f"{names[0]} and {names[1]} differ")


def _diff(actual: list[str], expected: list[str], names: tuple[str, str]) -> str:
    same = next(index for index, (left, right) in enumerate(zip_longest(actual, expected)) if left != right)
    end = same + _DIFF_LINES
    diff = difflib.unified_diff(actual[:end], expected[:end], *names)
    text = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in diff)
    return text + (f"[the diff stops at line {end}]\n" if actual[end:] or expected[end:] else "")


def _lines(data: bytes) -> list[str]:
    return re.findall(r".*\n|.+", to_text(data))
