"""Moves done cards off the board, a family at a time."""

import re
from collections.abc import Mapping
from pathlib import Path

from cardstore import journal, layout, times
from cardstore.errors import UnknownCard
from cardstore.journal import Journal
from cardstore.locks import turn

Board = Mapping[str, Journal]


def sweep(root: Path) -> list[str]:
    board = _read_board(root)
    going = {card_id: each for card_id, each in board.items() if is_settled(each, board)}
    # Children first: after a kill, the next sweep still finds their parent and so its month.
    children_first = sorted(going, key=lambda card_id: going[card_id].state.parent is None)
    moved = {card_id for card_id in children_first if _move(root, card_id, month_of(going[card_id], going))}
    return sorted(moved)


def is_settled(card: Journal, board: Board) -> bool:
    parent = board.get(card.state.parent or "", card)
    return card.state.location == parent.state.location == "done"


def month_of(card: Journal, going: Board) -> str:
    at = going.get(card.state.parent or "", card).entries[-1].at
    return (at if re.match("[0-9]{4}-[0-9]{2}", at) else times.now())[:7]


def _read_board(root: Path) -> Board:
    board = {}
    for directory in layout.active(root):
        try:
            board[directory.name] = journal.read(directory)
        except UnknownCard:
            continue  # Another sweep has taken it.
    return board


def _move(root: Path, card_id: str, month: str) -> bool:
    source, bucket = layout.directory_of(root, card_id), root / "archive" / month
    bucket.mkdir(parents=True, exist_ok=True)
    with turn(source):
        try:
            source.rename(bucket / card_id)
        except FileNotFoundError:
            return False  # Another sweep has taken it.
    return True
