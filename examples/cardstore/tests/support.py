"""What several test modules share."""

import json
import multiprocessing

from cardstore import Agent, Human

ME = Human("me")
OLD = Agent("old")
HOUR_MS = 3_600_000

# A fork runs a test's closures, and imports nothing.
FORKS = multiprocessing.get_context("fork")


def move(store, card, to, **options):
    return store.transition(card.id, to, **{"expected_revision": card.revision, "by": ME, **options}).card


def finish(store, card):
    for stage in ("designing", "ready", "developing", "reviewing", "testing", "done"):
        card = move(store, card, stage)
    return card


def beside(card, name):
    return card.path.with_name(name)


def plant_stale_claim(card):
    long_ago = "2020-01-01T00:00:00.000Z"
    claim = {"owner": {"kind": "agent", "session": "old"}, "at": long_ago, "heartbeatAt": long_ago}
    beside(card, "claim.json").write_text(json.dumps(claim))


def snapshot(store):
    return {path: path.read_bytes() if path.is_file() else None for path in store.root.rglob("*")}
