"""A caller's private values, and texts without them."""

import functools
import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence

from bap_masking.search import SHORTEST_VALUE, Search, Span, merged, occurrences
from bap_masking.vocabulary import PROTOCOL_WORDS
from bap_masking.words import MASK, Word, divide, is_path, is_plain

_WORD = re.compile(r"\w+")
_LONGEST_PROTOCOL_WORD = max(map(len, PROTOCOL_WORDS))
_JOINS: tuple[Callable[[Sequence[str]], str], ...] = (
    " ".join,
    shlex.join,
    lambda words: json.dumps(words, ensure_ascii=False)[1:-1],
)


class Credentials:
    def __init__(
        self,
        cwd: str,
        *,
        commands: Iterable[Sequence[str]] = (),
        arguments: Iterable[Sequence[str]] = (),
        variables: Iterable[str] = (),
        public: Iterable[str] = (),
    ) -> None:
        """A command starts with a program, and `arguments` do not. `variables` are values.

        A `public` text, such as a placeholder, is shown even inside a private value.
        """
        self._kept = sorted(filter(None, public), key=len, reverse=True)
        divided = {tuple(words): list(divide(words, cwd, has_program=True)) for words in commands}
        divided |= {tuple(words): list(divide(words, cwd, has_program=False)) for words in arguments}
        values = {word.private for words in divided.values() for word in words}
        values |= {value.strip() for value in variables if not is_path(value, cwd)}
        self._values = {part for value in values - {"", *self._kept} for part in _with_inner_value(value)}
        self._shown = {typed: tuple(map(self._show, words)) for typed, words in divided.items()}
        shown = {word for words in self._shown.values() for word in words if word and MASK not in word}
        self._public = {MASK, cwd, *self._kept, *shown}

    def shown(self, words: Sequence[str]) -> tuple[str, ...]:
        """One of the caller's commands without its private values, however short. Other words are masked."""
        return self._shown.get(tuple(words)) or tuple(map(self.mask, words))

    def mask(self, text: str) -> str:
        """For what an adapter or a hook printed."""
        if not self._values:
            return text
        text = self._with_commands_shown(text)
        return self._without(self._search.spans(text), text)

    def mask_own(self, text: str) -> str:
        """For our own sentences, which can hold a value only whole. A plain word among them is there by chance."""
        text = self._with_commands_shown(text)
        values = [value for value in self._values if len(value) >= SHORTEST_VALUE and not is_plain(value)]
        return self._without(occurrences(values, text), text)

    def mask_quoted(self, text: str) -> str:
        """For an error that quotes a command line: every value goes, however short or plain."""
        spellings = {spelling for value in self._values for spelling in (value, repr(value)[1:-1])}
        alone = (rf"(?<![^\s='\"]){re.escape(each)}(?![^\s'\"])" for each in spellings)
        return _masked(text, merged(found.span() for pattern in alone for found in re.finditer(pattern, text)))

    @functools.cached_property
    def _search(self) -> Search:
        return Search(self._values)

    def _show(self, word: Word) -> str:
        if not word.private:
            is_also_a_value = is_plain(word.public) and word.public in self._values - PROTOCOL_WORDS
            return MASK if is_also_a_value and len(word.public) >= SHORTEST_VALUE else word.public
        return word.public + _masked(word.private, self._around_kept((0, len(word.private)), word.private))

    def _with_commands_shown(self, text: str) -> str:
        for typed, shown in self._shown.items():
            for join in _JOINS if typed != shown else ():
                if len(line := join(typed)) >= SHORTEST_VALUE and line in text:
                    text = join(shown).join(re.split(rf"{re.escape(line)}(?![^\s'\"`\],])", text))
        return text

    def _without(self, spans: Iterable[Span], text: str) -> str:
        if not (found := merged(spans)):
            return text
        public = list(occurrences(self._public, text))
        private = [
            (start, end)
            for start, end in found
            if not any(first <= start and end <= last for first, last in public)
            if not _is_protocol(text, start, end)
        ]
        return _masked(text, [part for span in private for part in self._around_kept(span, text)])

    def _around_kept(self, span: Span, text: str) -> Iterator[Span]:
        start, end = span
        for first, last in merged(occurrences(self._kept, text[start:end])):
            if span[0] + first > start:
                yield start, span[0] + first
            start = span[0] + last
        if start < end:
            yield start, end


def _with_inner_value(word: str) -> set[str]:
    """The value in `NAME=value` or `-pvalue` is a whole one too."""
    inner = re.fullmatch(r"(?:[\w.-]+=|-\w)([^=].*)", word, re.DOTALL)
    return {word, inner[1]} if inner else {word}


def _is_protocol(text: str, start: int, end: int) -> bool:
    near = _WORD.finditer(text, max(start - _LONGEST_PROTOCOL_WORD - 1, 0), end + _LONGEST_PROTOCOL_WORD + 1)
    touched = {word[0] for word in near if word.start() < end and word.end() > start}
    return bool(touched) and touched <= PROTOCOL_WORDS


def _masked(text: str, spans: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], MASK]
        done = end
    return "".join([*parts, text[done:]])
