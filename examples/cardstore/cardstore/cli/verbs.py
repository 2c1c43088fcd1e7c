"""What each verb does. It gives the members of its JSON answer, and the lines of its plain one."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import to_builtins

from cardstore import entries
from cardstore.claims import ClaimRefused
from cardstore.cli import views
from cardstore.errors import BadArgument
from cardstore.gates import Allow, Move, Veto
from cardstore.store import CardStore

Answer = tuple[dict[str, Any], list[str]]
Verb = Callable[[CardStore, Namespace], Answer]


def children_done(store: CardStore, move: Move) -> Veto | None:
    children = store.list(parent=move.id, root=move.root) if move.to == "done" else []
    still_open = [child.id for child in children if child.stage != "done"]
    return Veto(f"these children are not done: {', '.join(still_open)}") if still_open else None


def holder_only(store: CardStore, move: Move) -> Veto | None:
    claim = store.holder(move.id, root=move.root)
    return Veto(f"{move.id} is held by {claim.owner}") if claim and claim.owner != move.by else None


GATES = {"children-done": children_done, "holder-only": holder_only}


def create(store: CardStore, options: Namespace) -> Answer:
    card = store.create(options.title, options.body or "", by=options.by, slug=options.slug, parent=options.parent)
    return {"card": views.card_members(card)}, [card.id]


def show(store: CardStore, options: Namespace) -> Answer:
    card = store.read(options.id)
    return {"card": views.card_members(card)}, views.card_lines(card)


def history(store: CardStore, options: Namespace) -> Answer:
    found = store.history(options.id)
    return {"entries": [entries.members(entry) for entry in found]}, [views.entry_line(entry) for entry in found]


def list_cards(store: CardStore, options: Namespace) -> Answer:
    cards = store.list(stage=options.stage, parent=options.parent)
    return {"cards": [views.card_members(card) for card in cards]}, views.list_lines(cards)


def board(store: CardStore, options: Namespace) -> Answer:
    cards = store.list()
    holders = {card.id: store.holder(card.id) for card in cards}
    columns = {
        location: [{**views.card_members(card), "holder": to_builtins(holders[card.id])} for card in column]
        for location, column in views.by_location(cards).items()
    }
    return {"board": columns}, views.board_lines(cards, holders)


def move(store: CardStore, options: Namespace) -> Answer:
    store.gates += [partial(GATES[name], store) for name in options.gate]
    store.gates.append(lambda _: Allow(options.approved_by))
    change = store.transition(
        options.id, options.to, expected_revision=_revision(store, options), by=options.by, reason=options.reason
    )
    card = change.card
    line = f"{card.id}: {change.origin} -> {card.stage}, revision {card.revision}"
    return {"card": views.card_members(card), "from": change.origin}, [line]


def attach(store: CardStore, options: Namespace) -> Answer:
    match options.path, options.kind, options.content:
        case str(path), None, None:
            write = partial(store.attach_path, options.id, path)
        case None, str(kind), str(content):
            write = partial(store.attach_content, options.id, kind, content)
        case _:
            raise BadArgument("attach takes either --path, or both --kind and --content")
    card = write(expected_revision=_revision(store, options), by=options.by)
    record = card.artifacts[-1]
    line = f"{card.id}: {record.path}, revision {card.revision}"
    return {"card": views.card_members(card), "record": to_builtins(record)}, [line]


def claim(store: CardStore, options: Namespace) -> Answer:
    lease = store.claim(options.id, by=options.by, stale_after_ms=options.stale_after_ms)
    return {"owner": to_builtins(lease.owner), "at": lease.at}, [f"{options.id}: claimed at {lease.at}"]


def heartbeat(store: CardStore, options: Namespace) -> Answer:
    return {"holder": to_builtins(store.lease(options.id, by=options.by, at=options.at).heartbeat())}, []


def release(store: CardStore, options: Namespace) -> Answer:
    released = store.lease(options.id, by=options.by, at=options.at).release()
    if not released and (other := store.holder(options.id)):
        raise ClaimRefused(options.id, other)
    return {"released": released}, []


def holder(store: CardStore, options: Namespace) -> Answer:
    found = store.holder(options.id)
    line = f"{found.owner}, last seen {found.heartbeat_at or 'never'}" if found else "nobody"
    return {"holder": to_builtins(found)}, [line]


def archive(store: CardStore, options: Namespace) -> Answer:
    moved = list(store.archive_done())
    return {"archived": moved}, moved


def _revision(store: CardStore, options: Namespace) -> int:
    return store.history(options.id)[-1].rev if options.rev is None else int(options.rev)
