"""Checks that the cost of a card grows in step with its journal, and exits with 1 if it grows faster."""

import json
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

from cardstore import CardStore, Human
from cardstore.cli import views

SMALL, LARGE = 4_000, 40_000
MAX_RATIO = 30  # Ten times the size costs 10 times as much if the work is linear, and up to 100 if it is quadratic.
ME = Human("me")

Action = Callable[[], object]


def card_with_artifacts(store: CardStore, count: int) -> str:
    card = store.create("Many artifacts", by=ME)
    with card.path.with_name("journal.jsonl").open("a") as journal:
        for rev in range(2, count + 2):
            entry = {"rev": rev, "at": "t", "type": "artifact", "path": f"p{rev}", "stage": "draft", "kind": f"k{rev}"}
            print(json.dumps(entry), file=journal)
    return card.id


def replay(store: CardStore, count: int) -> Action:
    card_id = card_with_artifacts(store, count)
    return lambda: store.read(card_id)


def show(store: CardStore, count: int) -> Action:
    card = store.read(card_with_artifacts(store, count))
    return lambda: views.card_lines(card)


def cpu_seconds(prepare: Callable[[CardStore, int], Action], count: int) -> float:
    with tempfile.TemporaryDirectory() as root:
        action = prepare(CardStore(Path(root), warn=lambda _: None), count)
        return min(timeit.repeat(action, timer=time.process_time, number=1, repeat=3))


def main() -> int:
    ratios = []
    for prepare in (replay, show):
        small, large = cpu_seconds(prepare, SMALL), cpu_seconds(prepare, LARGE)
        ratios.append(large / small)
        print(
            f"{prepare.__name__:6}  {SMALL}: {small:.4f} s  {LARGE}: {large:.4f} s  ratio {ratios[-1]:.1f}", flush=True
        )
    return int(max(ratios) > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
