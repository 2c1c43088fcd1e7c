"""What a store tells its listeners about its own writes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from cardstore.cards import Card, Warn
from cardstore.stages import Location


@dataclass(frozen=True)
class CardCreated:
    card: Card


@dataclass(frozen=True)
class StageChanged:
    card: Card
    origin: Location


Event = CardCreated | StageChanged
Listener = Callable[[Event], object]


def emit(listeners: Iterable[Listener], event: Event, warn: Warn) -> None:
    for listener in listeners:
        try:
            listener(event)
        except Exception as error:  # The write is committed, and must not look as if it had failed.
            warn(f"a listener failed on {type(event).__name__} of {event.card.id}: {error!r}")
