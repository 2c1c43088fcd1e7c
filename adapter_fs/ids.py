"""Identifiers: minting them, and telling which may become part of a path."""

from __future__ import annotations

import os


def mint() -> str:
    return os.urandom(16).hex()


def new_team_ref() -> str:
    return mint()


def new_principal_ref() -> str:
    return mint()


def new_session_id() -> str:
    return mint()


def new_message_id() -> str:
    return mint()


def is_path_safe(identifier: str) -> bool:
    """Anything but 1 to 64 ASCII letters, digits, `-` and `_` names nothing in the store."""
    return len(identifier) <= 64 and identifier.isascii() and identifier.replace("-", "a").replace("_", "a").isalnum()


def sha256_hex(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode()).hexdigest()
