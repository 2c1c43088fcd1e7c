"""Every move, and its share of the commands."""

from collections.abc import Callable

from msgspec import Struct

from conformance.explorer.moves import limits, messages, refusals, sessions, teams, watching
from conformance.explorer.moves.dealer import Dealer, Steps, full_listing, on
from conformance.protocol.commands import receive
from conformance.protocol.constants import MAX_RECEIVE_LIMIT
from conformance.protocol.model.state import State


class Move(Struct, frozen=True):
    steps: Callable[[Dealer], Steps]
    share: float
    """Roughly its percentage of the commands."""
    needs: str = "message.receive"
    head_start: int = 0
    """Commands that it is charged in advance, so that a long move does not take up the start of a search."""
    needs_a_watch: bool = False


MOVES = (
    Move(sessions.register, 3),
    Move(sessions.beat, 5),
    Move(sessions.look, 1),
    Move(sessions.end, 6),
    Move(sessions.cycle, 1.5, needs="session.resume", head_start=3),
    Move(sessions.lapse, 4),
    Move(sessions.resume_live, 1, needs="session.resume"),
    Move(messages.send, 4),
    Move(messages.converse, 7),
    Move(messages.repeat, 7),
    Move(messages.acknowledge, 5),
    Move(messages.acknowledge_many, 0.5),
    Move(messages.page, 1),
    Move(messages.race, 3),
    Move(refusals.bad_registrations, 5),
    Move(refusals.bad_heartbeats, 3.5),
    Move(refusals.bad_sends, 4.5),
    Move(refusals.bad_acks, 1.2),
    Move(refusals.trespass, 9),
    Move(limits.burst, 5, head_start=10),
    Move(limits.chain, 5, head_start=15),
    Move(limits.flood, 6, head_start=35),
    Move(teams.leave, 8, needs="team.join", head_start=5),
    Move(teams.come_and_go, 1.5, needs="team.join", head_start=3),
    Move(teams.join_again, 0.5, needs="team.join"),
    Move(teams.read_roster, 0.7, needs="team.roster"),
    Move(watching.follow, 6, needs_a_watch=True),
    Move(watching.meddle, 1.5, head_start=2, needs_a_watch=True),
)


def sweep(state: State) -> Steps:
    """Reads back all that can be read, for damage that no move looked for."""
    for team in state.teams.values():
        yield from [full_listing(member.name) for member in state.active_members(team)[:1]]
    for session in state.sessions.values():
        if session.reachable and session.pending:
            yield on(session, receive, "--limit", str(MAX_RECEIVE_LIMIT))
