"""What it takes to show a world's principals and their answers to the model."""

from typing import Any, cast

from conformance.protocol import shapes
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.model.state import Member, State, Team
from conformance.world.principal import Principal


def add_member(state: State, principal: Principal) -> Member:
    made = principal.team
    team = state.teams.setdefault(made.key, Team(made.ref, made.name, made.secret))
    team.ever_joined.add(principal.name)
    member = Member(principal.name, principal.ref, team, principal.label, has_past=principal.has_past)
    return state.members.setdefault(principal.name, member)


def content(answer: Success[Any] | Refusal) -> shapes.Shape | Refusal:
    return cast(shapes.Shape, answer.result) if isinstance(answer, Success) else answer
