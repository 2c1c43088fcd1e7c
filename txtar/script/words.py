"""Splitting a line into words, and expanding variables."""

import json
import re
from collections.abc import Callable, Mapping

from txtar.script.errors import Failure

_PIECE = re.compile(r"'(?P<quoted>(?:[^']|'')*+)'|(?P<bare>[^ \t\r#']+)|(?P<gap>[ \t\r]+|#.*)|'")
_VARIABLE = re.compile(r"\$(?:\{(?P<braced>[^}]*)\}|\{|(?P<plain>[-*#$@!?0-9]|\w+))", re.ASCII)


def split(line: str, env: Mapping[str, str]) -> list[str]:
    words: list[str] = []
    in_word = False
    for piece in _PIECE.finditer(line):
        if piece.lastgroup is None:
            raise Failure("unterminated quoted argument")
        if piece["gap"] is None:
            text = expand(piece["bare"], env) if piece["bare"] else piece["quoted"].replace("''", "'")
            words.append(words.pop() + text if in_word else text)
        in_word = piece["gap"] is None
    return words


def quote_word(text: str) -> str:
    """The text as one word of a script, with nothing in it expanded."""
    if "\n" in text:
        raise ValueError("a word cannot hold a newline: put the text in a file")
    return text if re.fullmatch(r"[^ \t\r#'$]+", text) else "'" + text.replace("'", "''") + "'"


def expand(text: str, env: Mapping[str, str]) -> str:
    """An unset variable is empty."""

    def value(name: str) -> str:
        if name.endswith("@R"):
            return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", env.get(name.removesuffix("@R"), ""))
        return env.get(name, "")

    return _substitute(text, value)


def expand_strictly(text: str, env: Mapping[str, str]) -> str:
    """An unset or empty variable fails, and `@R` is not special."""

    def value(name: str) -> str:
        if not env.get(name):
            raise Failure(f"the variable {name} is unset or empty")
        return env[name]

    return _substitute(text, value)


def _substitute(text: str, value: Callable[[str], str]) -> str:
    def replacement(reference: re.Match[str]) -> str:
        name = reference["braced"] or reference["plain"]
        if name and name.endswith("@J"):
            return json.dumps(value(name.removesuffix("@J")), ensure_ascii=False)[1:-1]
        return value(name) if name else ""

    return _VARIABLE.sub(replacement, text)
