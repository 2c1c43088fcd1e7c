"""What the contract adds to the owner's commands and to a take-in."""

from __future__ import annotations

from typing import Any

from mutants.server_catalogue import fs, mutant, variant
from mutants.toolkit import Original

Json = dict[str, Any]


@mutant(
    "rotated-secret-is-short",
    replaces="adapter_fs.rules.join_secrets:mint",
    only="team rotate-secret",
    breaks="R.3a.a",
    fails={"S-40": "It measures a new secret."},
)
def mint_64_bits(original: Original[str], team_ref: str) -> str:
    """Rotates to a secret of 16 hexadecimal digits."""
    return original(team_ref)[:-16]


@mutant(
    "roster-lacks-the-version",
    replaces="adapter_fs.verbs.team:shown_version",
    breaks="R.3a.c",
    fails={"S-40": "It looks for the version in each entry of the roster."},
)
def show_no_version(member: Json) -> Json:
    """Leaves `joined_secret_version` out of the roster, as an adapter may."""
    return {}


@mutant(
    "ticket-ends-within-a-second",
    replaces="server_fs.endpoints.take_in:whole_second",
    breaks="R.3b.d",
    fails={"S-41": "It reads `ends_at`."},
)
def keep_a_fraction(original: Original[int], instant: int) -> int:
    """Ends a ticket in the middle of a second."""
    return original(instant) + fs.clock.SECOND // 2


@mutant(
    "any-text-is-a-retry-key",
    replaces="server_fs.fields:retry_key",
    pure=True,
    breaks="R.3b.a",
    fails={"S-42": "It tries keys that are too short, too long or of other characters."},
)
def take_any_key(document: Json) -> str | None:
    """Does not check a retry key's form."""
    return fs.wire.requests.optional_text(document, "retry_key")


@mutant(
    "retry-keeps-the-lost-credential",
    replaces="server_fs.credentials:forget_all",
    breaks="R.3b.b",
    fails={("S-43", "S-67"): "It makes a take-in again, and expects the earlier credential to be refused."},
)
def forget_none(store: object, principal_ref: str) -> None:
    """Goes on knowing the credential of the answer that was lost."""


@mutant(
    "any-key-is-the-owners",
    replaces="server_fs.retry_keys:is_the_key",
    pure=True,
    breaks="R.3b.c",
    fails={"S-44": "It brings the team's secret with another key."},
)
def match_any_key(kept: Json, key: str) -> bool:
    """Gives the owner's place to anybody who has the secret and some key."""
    return True


@mutant(
    "key-goes-with-any-secret",
    replaces="server_fs.retry_keys:is_the_secret",
    pure=True,
    breaks="R.3b.c",
    fails={"S-44": "It brings the key with a ticket.", "S-45": "It brings the key after a rotation."},
)
def match_any_secret(kept: Json, secret: str) -> bool:
    """Honours the key with whatever admits to the team."""
    return True


@mutant(
    "known-principal-keeps-a-key",
    replaces="server_fs.endpoints.take_in:keeps_key",
    pure=True,
    breaks="R.3b.c",
    fails={"S-45": "It takes a team in with a known credential, and then brings that key without it."},
)
def keep_any_owners_key(result: Json, issued: Json) -> bool:
    """Keeps the key of a take-in that made no principal."""
    return bool(result["owner"])


@mutant(
    "team-ref-has-no-dot",
    replaces="adapter_fs.verbs.take_in:check_storable",
    when=lambda team_ref: "." in team_ref,
    breaks="4.4.10.u",
    fails={"S-46": "It takes in a team whose ref has a dot."},
)
def split_in_three(team_ref: str) -> None:
    """Takes in no team whose ref has a dot, as it splits a secret into three parts."""
    raise fs.errors.invalid("join_secret", "invalid_value", "is not well formed")


@variant("long-team-refs-are-refused", replaces="adapter_fs.verbs.take_in:check_storable", pure=True, covers="R.3b.e")
def cap_the_ref(original: Original[None], team_ref: str) -> None:
    """Takes in no `team_ref` of more than 64 code points."""
    if len(team_ref) > 64:
        raise fs.errors.invalid("join_secret", "invalid_value", "names a team whose ref is too long")
    original(team_ref)
