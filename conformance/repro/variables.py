"""Finds the ids and secrets that went from an answer into a request, and puts variables in their place."""

import json
import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar

from msgspec import Struct

from conformance.repro.quoting import Template, Variable

_KINDS = {"session_id": "SESSION", "message_id": "MESSAGE", "team_ref": "TEAM", "principal_ref": "PRINCIPAL"}
_KINDS["join_secret"] = "SECRET"
# What an answer may repeat of a hook's or the adapter's own options, and a later request of the answer.
_NAMES = ("team_name", "human_label")
# A shorter id, such as a counter's, could stand anywhere by chance, so it is carried only from a place for an id.
_MIN_MATCH_LENGTH = 8
_STRING = rb'"(?:[^"\\]|\\.)*+"'
_ID_MEMBER = re.compile(
    rb'"\w*?(session_id|message_id|reply_to|team_ref|principal_ref|after)s?"\s*:\s*(%s|\[(?:\s*%s\s*,?)*+)'
    % (_STRING, _STRING)
)
_TEAM_IN_SECRET = re.compile(rb'brg1\.([^"\s]+?)(?:\.x)?\.[^".\s]*(?:"|\s|$)')
_ISSUED_SECRET = re.compile(rb'"join_secret"\s*:\s*"([^"\\]+)"')
_TEAM_NAME_SUFFIX = re.compile(rb'"team_name":"[^"]*-([0-9a-f]{12})"')
_FOREIGN_TEAM_SUFFIX = re.compile(rb"brg1\.[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-([0-9a-f]{12})\.")
_CLASS_OF = str.maketrans(string.digits + string.ascii_letters, "0" * 10 + "a" * 6 + "g" * 20 + "A" * 6 + "G" * 20)

Span = tuple[int, int, str]


class Source(Struct):
    """Where a replay gets a value from."""

    kind: str
    text: str
    lines: list[str]
    """The place in the script that gets the definition, once the value is used."""
    definition: list[str]
    """Its last line lacks only the variable's name."""
    name: str = ""


class Variables:
    kinds: ClassVar[dict[str, str]] = _KINDS
    """What a variable is called, by the member that it is taken from."""

    def __init__(self, root: str, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self.secrets: set[str] = set()
        self.has_crossed_out = False
        self._sources = [Source("WORK", root, [], [], "WORK")]
        self._counts: Counter[str] = Counter()

    def guard(self, output: bytes) -> None:
        """Notes the secrets in output that may be malformed, or that the script may leave out."""
        self.secrets.update(secret.decode(errors="replace") for secret in _ISSUED_SECRET.findall(output))

    def learn(self, answer: bytes, file: str, lines: list[str]) -> None:
        """`lines` is the place in the script just after the answer, which `file` holds there."""
        for path, member, text in _ids_in(_document(answer), "", (*self.kinds, *_NAMES)):
            if member in self.kinds or self._mask(text) != text:
                self.add(self.kinds.get(member, "NAME"), text, lines, self._taken(file, path))

    def add(self, kind: str, text: str, lines: list[str], definition: list[str]) -> Source:
        if known := self._find(kind, text):
            return known
        if kind == "SECRET":
            self.secrets.add(text)
        self._sources.append(Source(kind, text, lines, definition))
        return self._sources[-1]

    def in_json(self, data: bytes, lines: list[str]) -> Template:
        """`lines` is the place just before the request, for the values that are derived from others."""
        for suffix in _TEAM_NAME_SUFFIX.findall(data) + _FOREIGN_TEAM_SUFFIX.findall(data):
            # A backend that outlives the run knows its teams' names, and the teams that it took in.
            self.add("FRESH", suffix.decode(), lines, self._computed("fresh"))
        return self._carry(data, list(_places_in(data)), lines, in_json=True)

    def in_word(self, data: bytes, lines: list[str], kind: str = "", *, in_json: bool = False) -> Template:
        start = len(b"--session=") if data.startswith(b"--session=") else 0
        places = [(start, len(data), kind or "SESSION")] if kind or start else []
        return self._carry(data, places, lines, in_json)

    def _carry(self, data: bytes, places: list[Span], lines: list[str], in_json: bool) -> Template:
        def spelled(text: str) -> bytes:
            return (json.dumps(text, ensure_ascii=False)[1:-1] if in_json else text).encode(errors="surrogateescape")

        places = places + [(*found.span(1), "TEAM") for found in _TEAM_IN_SECRET.finditer(data)]
        for secret in self.secrets.copy():
            tail, whole = secret.rpartition(".")[2], self._find("SECRET", secret)
            if whole and len(tail) >= _MIN_MATCH_LENGTH and spelled(tail) in data.replace(spelled(secret), b""):
                self.add("LAST_PART", tail, lines, self._computed("last_part", Variable(self._name(whole), True)))
        found = [
            (*match.span(), source)
            for source in self._sources
            if len(source.text) >= _MIN_MATCH_LENGTH or source.kind in ("WORK", "SECRET", "NAME")
            if spelled(source.text) in data
            for match in re.finditer(re.escape(spelled(source.text)), data)
        ]
        for start, end, kind in places:
            text = _document(b'"%s"' % data[start:end]) if in_json else data[start:end].decode(errors="replace")
            if isinstance(text, str) and (source := self._source_of(kind, text, lines)):
                found.insert(0, (start, end, source))

        template: list[bytes | Variable] = []
        done = 0
        for start, end, source in sorted(found, key=lambda each: (each[0], -each[1])):
            if start >= done:
                template += [self._literal(data[done:start]), Variable(self._name(source), in_json)]
                done = end
        return [*template, self._literal(data[done:])]

    def _source_of(self, kind: str, text: str, lines: list[str]) -> Source | None:
        for each_kind in (kind, *_KINDS.values()):
            if source := self._find(each_kind, text):
                return source
        issued = [source for source in self._sources if source.kind in _KINDS.values() and source.kind != "SECRET"]
        for real in sorted(issued, key=lambda source: source.kind != kind):
            if _looks_like(text, real.text):
                step = self._computed("unlike", Variable(self._name(real), True), self._counts["UNKNOWN"])
                return self._find("UNKNOWN", text) or self.add("UNKNOWN", text, lines, step)
        return None

    def _find(self, kind: str, text: str) -> Source | None:
        return next((source for source in self._sources if (source.kind, source.text) == (kind, text)), None)

    def _name(self, source: Source) -> str:
        if not source.name:
            self._counts[source.kind] += 1
            source.name = f"{source.kind}_{self._counts[source.kind]}"
            source.lines += self._definition(source)
        return source.name

    def _taken(self, file: str, path: str) -> list[str]:
        return [f"jsonenv {file} {path}"]

    def _computed(self, step: str, *operands: Variable | int) -> list[str]:
        return computed(" ".join([step, *map(str, operands)]))

    def _definition(self, source: Source) -> list[str]:
        return [*source.definition[:-1], f"{source.definition[-1]} {source.name}"]

    def _literal(self, data: bytes) -> bytes:
        crossed_out = cross_out(data, self.secrets)
        self.has_crossed_out |= crossed_out != data
        return crossed_out


def cross_out(data: bytes, secrets: Iterable[str]) -> bytes:
    """Overwrites what is left of a secret that a case cut short or changed, in either case of letters."""
    crossed_out, lowered = bytearray(data), data.lower()
    for secret in secrets:
        tail = secret.rpartition(".")[2].encode().lower()
        for start in range(len(tail) - _MIN_MATCH_LENGTH + 1):
            for found in re.finditer(re.escape(tail[start : start + _MIN_MATCH_LENGTH]), lowered):
                crossed_out[found.start() : found.end()] = b"x" * _MIN_MATCH_LENGTH
    return bytes(crossed_out)


def computed(step: str) -> list[str]:
    return [f"exec sh replay {step}", "jsonenv stdout .value"]


def _looks_like(unknown: str, real: str) -> bool:
    """Whether `IdBook.unknown_like` could have made the one from the other."""
    if re.fullmatch(r"\D*\d{1,4}", real):
        return bool(re.fullmatch(re.escape(real) + r"\d{4}", unknown))
    head = max(len(real) - _MIN_MATCH_LENGTH, 0)
    return unknown[:head] == real[:head] and unknown.translate(_CLASS_OF) == real.translate(_CLASS_OF)


def _document(data: bytes) -> object:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _ids_in(value: object, path: str, wanted: tuple[str, ...]) -> Iterator[tuple[str, str, str]]:
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        if key in wanted and isinstance(member, str) and member:
            yield f"{path}.{key}", key, member
        elif re.fullmatch(r"\w+", str(key), re.ASCII) and path.count(".") < 5:
            yield from _ids_in(member, f"{path}.{key}", wanted)


def _places_in(data: bytes) -> Iterator[Span]:
    for member in _ID_MEMBER.finditer(data):
        kind = (_KINDS | {"after": "CURSOR"}).get(member[1].decode(), "MESSAGE")
        for text in re.finditer(_STRING, member[2]):
            yield member.start(2) + text.start() + 1, member.start(2) + text.end() - 1, kind
