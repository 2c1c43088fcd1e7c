"""Join secrets and tickets, `brg1.<team_ref>.<secret>` (4.4.10.a). The store checks them by their digest."""

from __future__ import annotations

import hmac
import unicodedata

from adapter_fs import errors, ids

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call

PREFIX = "brg1."


def mint(team_ref: str) -> str:
    return f"{PREFIX}{team_ref}.{ids.mint()}"


def issue(call: Call, team_ref: str) -> str:
    """A new secret or ticket, which no log line will show."""
    secret = mint(team_ref)
    call.log.hide(split(secret)[1])
    return secret


def split(secret: str) -> tuple[str, str]:
    team_ref, _, tail = secret.removeprefix(PREFIX).rpartition(".")
    return team_ref, tail


def is_forbidden(character: str) -> bool:
    return character.isspace() or unicodedata.category(character) in ("Cc", "Cf")


def is_well_formed(secret: str) -> bool:
    return secret.startswith(PREFIX) and all(split(secret)) and not any(map(is_forbidden, set(secret)))


def team_ref_of(secret: str) -> str:
    if not is_well_formed(secret):
        raise errors.invalid("join_secret", "invalid_value", "is not well formed")
    return split(secret)[0]


def digest(secret: str) -> str:
    return ids.sha256_hex(secret)


def matches(secret: str, team_record: Json) -> bool:
    return has_digest(secret, team_record["join_secret_sha256"])


def has_digest(secret: str, stored: str) -> bool:
    return hmac.compare_digest(digest(secret).encode(), stored.encode(errors="replace"))
