"""Which words of a command may be shown. Every other is private, whatever it looks like."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MASK = "[secret]"

# After one dash, a longer word may be a letter with its value, as in `-ppassword`.
_FLAG = re.compile(r"(--[a-z]+(?:[-_.][a-z]+|[A-Z][a-z]{2,})*\d?|-[a-z][a-z-]*(?==)|-[a-z]{2,4}|-[A-Za-z])(?:=|\Z)")
_PROGRAM = re.compile(r"[^\s=:]+")
_OPERATORS = ("", "-", "--", "&&", "||", "|", ";")


class Word(NamedTuple):
    public: str
    private: str = ""
    """The rest of the word."""


def flag_name(word: str) -> str:
    """Empty if the word is no flag."""
    found = _FLAG.match(word)
    return found[1] if found else ""


def is_plain(word: str) -> bool:
    return bool(re.fullmatch("[a-z]+", word))


def is_path(word: str, cwd: str) -> bool:
    return os.path.exists(os.path.join(cwd, word))


def divide(words: Sequence[str], cwd: str, *, has_program: bool) -> Iterator[Word]:
    for index, word in enumerate(words):
        is_program = has_program and index == 0 and _PROGRAM.fullmatch(word)
        follows_flag = index > 0 and words[index - 1].startswith("-")
        if flag := flag_name(word):
            value = word[len(flag) + 1 :]
            yield Word(word) if not value or is_path(value, cwd) else Word(f"{flag}=", value)
        elif is_program or word in _OPERATORS or is_path(word, cwd) or (is_plain(word) and not follows_flag):
            yield Word(word)
        else:
            yield Word("", word)
