"""The key with which the owner that a take-in made can ask again, if the answer was lost (§3b)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adapter_fs.rules import join_secrets
from adapter_fs.store import transaction

if TYPE_CHECKING:
    from adapter_fs.aliases import Json, Shape
    from adapter_fs.store.teams import Team

RECORD: Shape = dict.fromkeys(["principal_ref", "retry_key_sha256", "join_secret_sha256"], str)


def path_of(team: Team) -> str:
    return f"{team.directory}/take-in.json"


def keep(team: Team, principal_ref: str, key: str, secret: str) -> None:
    digests = {"retry_key_sha256": join_secrets.digest(key), "join_secret_sha256": join_secrets.digest(secret)}
    team.store.write(path_of(team), {"principal_ref": principal_ref, **digests})


def principal_of(team: Team, key: str, secret: str) -> str | None:
    """The principal that this key made, if the key is still good."""
    kept = team.store.read(path_of(team), lambda record: transaction.check_shape(record, RECORD))
    if kept and is_the_key(kept, key) and is_the_secret(kept, secret):
        return str(kept["principal_ref"])
    return None


def is_the_key(kept: Json, key: str) -> bool:
    return join_secrets.has_digest(key, kept["retry_key_sha256"])


def is_the_secret(kept: Json, secret: str) -> bool:
    """That of the first request, and not a later one or a ticket. After a rotation, the take-in itself refuses it."""
    return join_secrets.has_digest(secret, kept["join_secret_sha256"])
