"""Advice on the members of a session whose capability an adapter does not advertise."""

from conformance.checks.texts import NARROW
from conformance.protocol import shapes
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command, register
from conformance.protocol.constants import MAX_TOKEN_COUNT
from conformance.world.base import BaseWorld
from conformance.world.principal import Principal

_UPSTREAM_ASKS = "the upstream's documents forbid this"


def advise_on_caps(owner: Principal) -> None:
    """Call it last: an adapter that takes such a value may go on to list it, which is no valid record."""
    world = owner.world
    over_their_caps = [
        ("model", NARROW * (world.limits.max_model_chars + 1)),
        ("human_label", NARROW * (world.limits.max_human_label_chars + 1)),
        ("context_used_tokens", -1),
        ("context_used_tokens", MAX_TOKEN_COUNT + 1),
    ]
    for member, value in over_their_caps:
        if not world.advertises(f"session.{member}"):
            # With any result, as a record that holds the value would be out of shape.
            document = register(**{member: value}).document
            answer = owner.attempt_patiently(
                Command("session register", shapes.AnyResult, (), document, takes_input=True)
            )
            is_refused = isinstance(answer, Refusal) and answer.error.code == "invalid_input"
            world.advise("4.4.2.h", is_refused, f"a `{member}` beyond its cap was not refused; {_UPSTREAM_ASKS}")


def advise_on_record(world: BaseWorld, record: shapes.Session) -> None:
    """The session must have been registered with every optional member."""
    for member in ("model", "context_used_tokens", "brigade_version", "sync_peer"):
        is_in_order = world.advertises(f"session.{member}") or getattr(record, member) is None
        world.advise("4.4.3.d", is_in_order, f"a record holds `{member}` without its capability; {_UPSTREAM_ASKS}")
