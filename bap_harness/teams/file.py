"""`.brigade.json`, the one file that a repository may commit. Nothing in it is trusted."""

import ipaddress
import json
import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from bap_harness import files
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import sanitise

NAME = ".brigade.json"
MOST_BYTES = 32768
NAME_CHARS = 32
IDENTITY = ("adapter", "url", "publishable_key", "team_ref", "certificate")
KEYLESS_ADAPTER = "rest"
LEAKS = ("secret_shaped", "secret_key")

_SECRET_SHAPE = r"brg1\.[A-Za-z0-9_-]+\.[A-Za-z0-9_-]{8,}"


class TeamFile(NamedTuple):
    directory: str
    adapter: str
    url: str
    publishable_key: str
    team_ref: str
    team_name: str
    certificate: str = ""

    @property
    def identity(self) -> dict[str, str]:
        """What a pin and a binding must repeat."""
        return {name: getattr(self, name) for name in IDENTITY}

    def encode(self) -> bytes:
        members = {**self.identity, "team_name": self.team_name}
        return (
            json.dumps({"version": 1} | {name: value for name, value in members.items() if value}, indent=2).encode()
            + b"\n"
        )


def ancestors(directory: str) -> Iterator[str]:
    directory = os.path.realpath(directory)
    yield directory
    while directory != (directory := os.path.dirname(directory)):
        yield directory


def toplevel(cwd: str) -> str | None:
    return next((directory for directory in ancestors(cwd) if os.path.exists(os.path.join(directory, ".git"))), None)


def find(cwd: str) -> str | None:
    """The directory of the nearest team file in this checkout."""
    if (top := toplevel(cwd)) is not None:
        for directory in ancestors(cwd):
            if os.path.lexists(os.path.join(directory, NAME)):
                return directory
            if directory == top:
                break
    return None


def read(directory: str) -> TeamFile:
    try:
        found = files.read_regular(os.path.join(directory, NAME), MOST_BYTES, follow=False)
    except files.UnusableFile as error:
        if error.reason == "too_large":
            raise _refusal(f"is over {MOST_BYTES} bytes", "too_large") from None
        found = None
    if found is None:
        raise _refusal("is not a regular file that can be read", "not_regular_file")
    if found[1].st_mode & stat.S_IWOTH:
        raise _refusal("can be written by anyone", "world_writable")
    return parse(found[0], directory)


def parse(data: bytes, directory: str) -> TeamFile:
    if len(data) > MOST_BYTES:
        raise _refusal(f"is over {MOST_BYTES} bytes", "too_large")
    _refuse_secrets([data.decode(errors="replace")], whole=False)
    try:
        document = json.loads(data.decode("utf-8-sig"), object_pairs_hook=_checked_object)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise _refusal("is not a JSON object", "malformed")
    if type(document.get("version")) is not int or document["version"] != 1:
        raise _refusal("must have version 1", "unsupported_version" if "version" in document else "malformed")
    adapter, url, key, team_ref, certificate = identity = [document.get(name, "") for name in IDENTITY]
    team_name = document.get("team_name", "")
    if not (all(isinstance(each, str) and each.isprintable() for each in identity) and isinstance(team_name, str)):
        raise _refusal(f"must have {', '.join(IDENTITY)} and team_name as lines of text", "malformed")
    if not (adapter and url and team_ref and (key or adapter == KEYLESS_ADAPTER)):
        raise _refusal(f"needs adapter, url and team_ref, and publishable_key but for {KEYLESS_ADAPTER}", "malformed")
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", adapter):
        raise _refusal("must give its adapter as a name: up to 32 of a-z 0-9 _ -", "adapter_unknown")
    if not _is_secure(url):
        raise _refusal("needs a url that is https, or http on loopback", "url_not_https")
    if certificate and not (re.fullmatch("sha256:[0-9a-fA-F]{64}", certificate) and urlsplit(url).scheme == "https"):
        raise _refusal("may have a certificate only as sha256: and 64 hex digits, with an https url", "malformed")
    return TeamFile(directory, adapter, url, key, team_ref, shown_name(team_name), certificate)


def shown_name(team_name: str) -> str:
    return sanitise.attribute(team_name)[:NAME_CHARS]


def team_ref_of(secret: str) -> str | None:
    """None unless this is a well-formed join secret."""
    team_ref, _, tail = secret.removeprefix("brg1.").rpartition(".")
    blank = any(each.isspace() or unicodedata.category(each) in ("Cc", "Cf") for each in secret)
    return team_ref if secret.startswith("brg1.") and team_ref and tail and not blank else None


def _checked_object(members: list[tuple[str, object]]) -> Json:
    """Sees each member after its escapes are undone, even one that a later member hides."""
    for member in members:
        _refuse_secrets(list(member), whole=True)
    return dict(members)


def _refuse_secrets(values: list[object], *, whole: bool) -> None:
    for value in values:
        if isinstance(value, list):
            _refuse_secrets(value, whole=whole)
        elif isinstance(value, str) and (re.search(_SECRET_SHAPE, value) or (whole and team_ref_of(value.strip()))):
            raise _refusal("holds what looks like a join secret", "secret_shaped")
        elif isinstance(value, str) and "sb_secret_" in value:
            raise _refusal("holds a secret key", "secret_key")


def _is_secure(url: str) -> bool:
    try:
        parts = urlsplit(url)
        if parts.scheme == "http" and parts.hostname:
            return parts.hostname == "localhost" or ipaddress.ip_address(parts.hostname).is_loopback
    except ValueError:
        return False
    return parts.scheme == "https" and bool(parts.hostname)


def _refusal(complaint: str, reason: str) -> HarnessError:
    advice = ": remove it, and rotate the secret, since others may have read it" if reason in LEAKS else ""
    return HarnessError("config", f"{NAME} {complaint}{advice}", reason)
