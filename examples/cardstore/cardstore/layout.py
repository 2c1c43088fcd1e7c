"""The names and the directories under a root."""

import re
from pathlib import Path

from cardstore.errors import UnknownCard

SLUG = re.compile(r"[a-z0-9][a-z0-9-]*")
SLUG_RULE = "lower-case letters, digits and dashes, with no dash first"
_ID = re.compile(rf"[0-9]+-{SLUG.pattern}")
_LONGEST_DERIVED_SLUG = 48


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def slug_of(title: str) -> str:
    return re.sub("[^a-z0-9]+", "-", title.lower()).strip("-")[:_LONGEST_DERIVED_SLUG].rstrip("-") or "card"


def directory_of(root: Path, card_id: str) -> Path:
    if not is_id(card_id):
        raise UnknownCard(f"{card_id!r} is not a card's id, which looks like 0001-fix-login")
    return root / "tasks" / card_id


def active(root: Path) -> list[Path]:
    """Sorted as text."""
    return [directory for directory in _directories(root / "tasks") if is_id(directory.name)]


def archived(root: Path) -> list[Path]:
    return [directory for month in _directories(root / "archive") for directory in _directories(month)]


def next_number(root: Path) -> int:
    # In this order, a card that is archived meanwhile is seen at least once.
    names = [directory.name for directory in (*_directories(root / "tasks"), *archived(root))]
    return 1 + max((int(match[1]) for name in names if (match := re.match("([0-9]+)-", name))), default=0)


def _directories(parent: Path) -> list[Path]:
    try:
        return sorted(path for path in parent.iterdir() if path.is_dir())
    except FileNotFoundError:
        return []
