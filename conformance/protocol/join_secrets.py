"""Join secrets and tickets: their form, and how to spot one where it must not be."""

import base64
import copy
import json
import os
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import quote

PREFIX = "brg1."
# A last part is the adapter's own. A short one could stand anywhere by chance, so it counts only in the whole secret.
_MIN_MATCH_LENGTH = 12
# A credential or a token that is shorter than the contract allows is masked, but could come back by chance.
_SHORTEST_CREDENTIAL, _LEGAL_CREDENTIAL = 8, 16
# A command that hangs, or a hook that fails, may have printed one that was never learned.
_ANY_SECRET = re.compile(rf"brg1\.[\w.:-]+\.[\w+/=~-]{{{_MIN_MATCH_LENGTH},}}")
# Some JSON writers escape `+`, `=` or `/`, which a secret in base64 has.
_NEEDLESS_ESCAPE = re.compile(rb"\\\\|\\(/)|\\u00((?!22|5[cC])[2-7][0-9a-fA-F])")
_ESCAPED_WORD = re.compile(rb'(?:[^\s"\\]|\\/|\\u00[2-7][0-9a-fA-F])++')


def unescaped(data: bytes) -> bytes:
    """JSON without the escapes that it does not need."""

    def plain(escape: re.Match[bytes]) -> bytes:
        return escape[1] or (bytes.fromhex(escape[2].decode()) if escape[2] else escape[0])

    return _NEEDLESS_ESCAPE.sub(plain, data) if b"\\" in data else data


def team_ref_of(secret: str) -> str | None:
    """The team that a well-formed secret names, else None."""
    team_ref, _, tail = secret.removeprefix(PREFIX).rpartition(".")
    clean = not any(char.isspace() or unicodedata.category(char) in ("Cc", "Cf") for char in set(secret))
    return team_ref if secret.startswith(PREFIX) and team_ref and tail and clean else None


def made_up(team_ref: str) -> str:
    return f"{PREFIX}{team_ref}.{os.urandom(16).hex()}"


class SecretFinder:
    """Knows the secrets of one world, in the spellings that a log or a store gives them."""

    def __init__(self) -> None:
        self._spellings: set[bytes] = set()
        self._team_prefixes: set[bytes] = set()
        self.credentials: list[str] = []
        self._masks: dict[bytes, bytes] = {}
        self._credential_spellings: set[bytes] = set()

    def learn(self, secret: str) -> None:
        whole = secret.encode()
        self._spellings |= {whole, json.dumps(secret)[1:-1].encode(), whole.hex().encode()}
        # Inside a longer base64 text a secret has one of three spellings, by its offset.
        for skipped in range(3):
            rest = whole[skipped:]
            aligned = rest[: len(rest) // 3 * 3]
            if len(aligned) > len(PREFIX) + len(team_ref_of(secret) or "") + _MIN_MATCH_LENGTH:
                self._spellings |= {base64.b64encode(aligned), base64.urlsafe_b64encode(aligned)}
        tail = secret.rpartition(".")[2]
        if len(tail) >= _MIN_MATCH_LENGTH:
            self._spellings.add(tail.encode())

    def learn_from(self, output: bytes) -> None:
        """Learns the secret in output that may hold one, even if that output is malformed."""
        for secret in re.findall(rb'"join_secret"\s*:\s*"(brg1\.[^"\\\s]+\.[^"\\\s]+)"', unescaped(output)):
            self.learn(secret.decode(errors="replace"))

    def learn_credential(self, credential: str) -> None:
        """A server's. Each is masked under a number of its own, so that a transcript still shows which is which."""
        if len(credential) >= _SHORTEST_CREDENTIAL and credential not in self.credentials:
            self.credentials.append(credential)
            texts = (credential, credential.replace("/", "\\/"), quote(credential, safe="", errors="replace"))
            spellings = {each.encode(errors="replace") for each in texts}
            self._masks |= dict.fromkeys(spellings, b"[credential %d]" % len(self.credentials))
            self._credential_spellings |= spellings if len(credential) >= _LEGAL_CREDENTIAL else set()

    def learn_if_changed(self, offered: str) -> None:
        """What a case has made of a credential, by cutting or changing it, is masked too."""
        size = _SHORTEST_CREDENTIAL
        pieces = [offered[start : start + size].lower() for start in range(len(offered) - size + 1)]
        likeness = [sum(piece in each.lower() for piece in pieces) for each in self.credentials]
        if any(likeness) and not any(each in offered for each in self.credentials):
            number = likeness.index(max(likeness)) + 1
            self._masks[offered.encode(errors="replace")] = b"[credential %d, changed]" % number

    def learn_team(self, team_ref: str) -> None:
        """For a team whose secret the suite was never told."""
        self._team_prefixes.add(f"{PREFIX}{team_ref}.".encode())

    def apart_from(self, secrets: Iterable[str]) -> "SecretFinder":
        spared, others = SecretFinder(), copy.copy(self)
        for secret in secrets:
            spared.learn(secret)
        others._spellings = self._spellings - spared._spellings
        return others

    def find(self, data: bytes) -> bytes | None:
        return (
            self._find_as_written(data) or ((plain := unescaped(data)) != data and self._find_as_written(plain)) or None
        )

    def _find_as_written(self, data: bytes) -> bytes | None:
        for spelling in self._spellings:
            if spelling in data:
                return spelling
        for prefix in self._team_prefixes:
            for match in re.finditer(re.escape(prefix) + rb"([\w-]{16,})", data) if prefix in data else ():
                # A placeholder such as `xxxxxxxxxxxxxxxx` or `REDACTED_BY_THE_LOGGER` is no secret.
                if len(set(match[1])) >= 8 and re.search(rb"\d", match[1]):
                    return match[0]
        return None

    def find_credential(self, data: bytes) -> bytes | None:
        return next((each for each in self._credential_spellings if each in data), None)

    def find_private(self, data: bytes) -> bytes | None:
        """Most of a credential counts too. Half may be a `principal_ref`, or a prefix that all have."""
        for credential in (each.encode(errors="replace") for each in self.credentials):
            size = max(-(-3 * len(credential) // 4), _LEGAL_CREDENTIAL)
            if found := next((piece for piece in _pieces(credential, size) if piece in data), None):
                return found
        return self.find(data) or self.find_credential(data)

    def mask(self, text: str) -> str:
        def word_masked(word: re.Match[bytes]) -> bytes:
            if (plain := unescaped(word[0])) == word[0]:
                return word[0]
            return masked if (masked := self._masked(plain)) != plain else word[0]

        data = text.encode(errors="backslashreplace")
        return self._masked(_ESCAPED_WORD.sub(word_masked, data) if b"\\" in data else data).decode(errors="replace")

    def _masked(self, data: bytes) -> bytes:
        for spelling in sorted(self._masks, key=len, reverse=True):
            data = data.replace(spelling, self._masks[spelling])
        for spelling in sorted(self._spellings, key=len, reverse=True):
            data = data.replace(spelling, b"[secret]")
        while found := self._find_as_written(data):
            data = data.replace(found, b"[secret]")
        for number, credential in enumerate(self.credentials, 1):
            data = _without_parts_of(credential.encode(errors="replace"), data, b"[credential %d, in part]" % number)
        return _ANY_SECRET.sub("[secret]", data.decode(errors="replace")).encode()


def _pieces(whole: bytes, size: int) -> list[bytes]:
    return [whole[start : start + size] for start in range(len(whole) - size + 1)]


def _without_parts_of(credential: bytes, data: bytes, mask: bytes) -> bytes:
    for start, piece in enumerate(_pieces(credential, _LEGAL_CREDENTIAL)):
        while (found := data.find(piece)) >= 0:
            end = next(end for end in range(len(credential), 0, -1) if data.startswith(credential[start:end], found))
            data = data.replace(credential[start:end], mask)
    return data
