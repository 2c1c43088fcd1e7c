"""Finds the credentials in what the user gave the suite, and masks them in any text."""

import base64
import contextlib
import copy
import functools
import html.entities
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import unquote, unquote_plus

MASK = "[secret]"

# A shorter text could be a part of any word by chance.
_MIN_MATCH_LENGTH = 6
_NO_CREDENTIAL = re.compile(r"\s*(.?|\d{,3}|true|false|yes|no|on|off|none|null)\s*", re.IGNORECASE | re.DOTALL)
_SECRET_NAME = re.compile(r"SECRET|TOKEN|KEY|PASS|PWD|(\b|_)PW\b|CREDENTIAL|AUTH|DSN|JWT|(\b|_)PAT\b", re.IGNORECASE)
_KEY = (
    r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|credentials?|auth(?:orization)?|sig(?:nature)?|cookie|jwt"
    r"|(?<![a-z])pat)"
)
_KEYED_NAME = rf"[\w.-]*{_KEY}(?:[_-](?:id|base|test|prod|dev|\d+))?"
_IS = rf"""{_KEY}\\?["']?\s*(?:=>?|:)\s*"""
_SHORT_FLAG = r"(?:redis|valkey)-cli\s(?:.*\s)?-a|(?:mongosh?|sshpass|login)\s(?:.*\s)?-p"
_FLAG = rf"(?:^|\s)(?:--?[\w-]*{_KEY}|{_SHORT_FLAG}|set\s+{_KEY})\s+"
# Each takes one guess at where a password starts and ends. A wrong guess only masks a little more.
_PASSWORDS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^/\s:]*:(\S+)@",
        r"://[^/\s:]*:([^@]+)@",
        r"://([^/\s:@]{16,})(?::[^/\s@]*)?@",  # A token in the place of the user.
        r"nats://([^/\s:@]+)@",
        r"(?:^|[\s=])[\w.-]+:(?!//)(.+)@(?:\w+\(|/|[\w.-]+(?:[:/\s]|$))",  # Go's MySQL driver, and a bare URL.
        r"(?:^|[\s=:])\w+/(\S+)@",  # Oracle.
        r"\b(?:bearer|basic|token)\s+([^\s\"']+)",
        r"(?:^|\s)(?:-u|--user)[\s=]*[\"']?[^\s:]+:([^\s\"']+)",
        r"(?:mysql|mariadb)\w*\s(?:.*\s)?(?-i:-p)(\S+)",
        *(rf"{_IS}([^{end}]+)" for end in (r"\s", r"\s&", ";", r"\s,\"'")),
        rf"{_FLAG}([^-\s]\S*)",
        *(
            rf"(?:{_IS}|{_FLAG}){value}"
            for value in (r"'((?:[^'\\]|\\.|'')+)'", r'"((?:[^"\\]|\\.|"")+)"', r"\{((?:[^}]|\}\})+)\}")
        ),
    )
]
_SECRET_FLAG = re.compile(rf"--?{_KEYED_NAME}", re.IGNORECASE)
_ANY_URL_PASSWORD = re.compile(
    r"(:\\?/\\?/[^/\s:@\"]{,200}:)(?!\d+/)[^\s\"]{1,200}(?=@)|([?&](?:password|pwd|token|secret)=)[^\s&\"]{1,200}"
)
_CUT = re.compile(r"(\s\[\.\.\. \d+ (?:characters|bytes cut) \.\.\.\]\s)")
_UNLIKE_A_WORD = re.compile(rf"(?![a-z]+$).{{{_MIN_MATCH_LENGTH},}}")
_SHORTEST_PIECE = 3
_PLUS = re.escape("+")


class Credentials:
    """Those in the user's variables and commands."""

    def __init__(self, env: Mapping[str, str] = {}, commands: Iterable[Sequence[str]] = ()) -> None:
        self._known: set[str] = set()
        for name, value in env.items():
            inside = set(_passwords_in(value))
            if inside or _SECRET_NAME.search(name):
                self._known |= {value.strip(), *inside}
            if _SECRET_NAME.search(name):
                # The adapter may take the value apart: `user:password`, a list of keys, or the lines of a PEM file.
                pieces = re.split(r"""[,:\n'"]|\\n""", value) if "://" not in value else []
                self._known.update(piece for piece in map(str.strip, pieces) if len(piece) >= _MIN_MATCH_LENGTH)
        for argv in commands:
            self._known.update(_passwords_in_command(argv))
            words = {part for word in argv[1:] for part in (word, word.partition("=")[2])}
            # The user may pass a bare password as a variable too, to have it masked. A plain word is left alone.
            self._known |= {value for value in words.intersection(env.values()) if _UNLIKE_A_WORD.fullmatch(value)}
        self._known = {text for text in self._known if not _NO_CREDENTIAL.fullmatch(text)}
        self._possible = {value.strip() for value in env.values() if len(value.strip()) >= _MIN_MATCH_LENGTH}

    def __or__(self, other: "Credentials") -> "Credentials":
        both = copy.copy(self)
        both._known, both._possible = self._known | other._known, self._possible | other._possible
        return both

    def mask(self, text: str) -> str:
        """For text from an adapter or a hook. Any variable's value may be a credential, and so may any URL's."""
        return _ANY_URL_PASSWORD.sub(rf"\1\2{MASK}", _mask(text, frozenset(self._known | self._possible)))

    def mask_own(self, text: str) -> str:
        """For the suite's and the user's own words, which a plain value such as `default` must not garble."""
        return _mask(text, frozenset(self._known))


def _passwords_in_command(argv: Sequence[str]) -> Iterator[str]:
    for previous, word in zip(["", *argv], argv, strict=False):
        name, equals, value = word.partition("=")
        if equals and re.fullmatch(_KEYED_NAME, name, re.IGNORECASE):
            yield value
        if _SECRET_FLAG.fullmatch(previous) and not re.fullmatch(r"-.|--[a-z].*", word):
            yield word
        yield from _passwords_in(word)
    yield from _passwords_in(" ".join(word for word in argv if not re.search(r"[\s=]", word)))


def _passwords_in(text: str) -> Iterator[str]:
    """Each as it is written, and as the adapter has it once it is decoded."""
    for pattern in _PASSWORDS:
        for found in pattern.findall(text):
            unescaped = re.sub(r"""\\(.)|(['"}])\2""", r"\1\2", found)
            yield from (found.strip(), found.strip("'\""), unquote(found), unquote_plus(found), unescaped)
    for encoded in re.findall(r"\bbasic\s+([\w+/=]+)", text, re.IGNORECASE):
        with contextlib.suppress(ValueError):
            yield base64.b64decode(encoded).decode().partition(":")[2]


def _mask(text: str, secrets: frozenset[str]) -> str:
    if not secrets:
        return text
    # Two that overlap become one mask, so that neither is left in part.
    spans = [found.span() for pattern in _patterns(secrets) for found in pattern.finditer(text)]
    pieces: list[str] = []
    done = 0
    for start, end in sorted([*spans, *_beside_cuts(text, secrets)]):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _beside_cuts(text: str, secrets: Iterable[str]) -> Iterator[tuple[int, int]]:
    """What is left of one where the middle of a long text was dropped."""
    for cut in _CUT.finditer(text):
        for secret in secrets:
            for size in range(_SHORTEST_PIECE, len(secret)):
                if text.endswith(secret[:size], 0, cut.start()):
                    yield cut.start() - size, cut.start()
                if text.startswith(secret[-size:], cut.end()):
                    yield cut.end(), cut.end() + size


@functools.lru_cache(maxsize=16)
def _patterns(secrets: frozenset[str]) -> list[re.Pattern[str]]:
    # The mask itself comes out as it went in, even if the password is `secret`.
    patterns = [re.escape(MASK)]
    for secret in secrets:
        spelled = "".join(map(_spellings, secret))
        is_short = len(secret) < _MIN_MATCH_LENGTH
        patterns.append(rf"(?:(?<![^\W_])|(?<=%3[AaDd])|(?<=-p)){spelled}(?![^\W_])" if is_short else spelled)
        # Inside a longer base64 text it has one of three spellings, by its offset.
        for rest in (secret.encode(errors="surrogateescape")[skipped:] for skipped in range(3)):
            if len(rest) >= _MIN_MATCH_LENGTH - 2 and not is_short:
                encoded = re.escape(base64.b64encode(rest[: len(rest) // 3 * 3]).decode())
                patterns.append(rf"(?:[\w+/]{{,3}}){encoded.replace(_PLUS, '[+-]').replace('/', '[/_]')}[\w+/]{{,3}}")
    return [re.compile(pattern) for pattern in patterns]


def _spellings(char: str) -> str:
    """A pattern for one character as it is, and as a URL, JSON, HTML, a shell or a `repr` writes it."""
    if char.isascii() and char.isalnum():
        return char
    data, units = char.encode(errors="surrogateescape"), char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escapes = [
        "".join(rf"(?:%(?:25)?|\\{{1,4}}x){byte:02x}" for byte in data),
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        rf"\\{{,4}}{re.escape(ascii(char)[1:-1])}",
        rf"&(?:#0*{ord(char)}|#x0*{ord(char):x}|{html.entities.codepoint2name.get(ord(char), 'apos')});",
    ]
    escapes += {" ": [_PLUS], "'": ["'\"'\"'", r"'\\''", "''"], '"': ['""']}.get(char, [])
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{,7}}{re.escape(char)})"
