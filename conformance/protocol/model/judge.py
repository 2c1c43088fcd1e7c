"""The model's entry point: one exchange in, and either a violation or the next state."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from conformance.protocol import shapes
from conformance.protocol.answers import Refusal
from conformance.protocol.model import inboxes, sending, sessions, teams
from conformance.protocol.model.faults import Fault, judge_acceptance, judge_refusal, standing_faults
from conformance.protocol.model.state import Call, State
from conformance.protocol.violation import Violation, expect_members, show

Exchange = tuple[Call, shapes.Shape | Refusal]


class VerbModel(NamedTuple):
    faults: Callable[[State, Call], Iterable[Fault]]
    on_success: Callable[[State, Call, Any], None]
    success_rule: str = "4.1.m"
    """The rule that a refusal breaks, if the request has no fault."""
    needs_membership: bool = True


def _no_faults(_state: State, _call: Call) -> Iterable[Fault]:
    return ()


def _watching(state: State, call: Call, ready: shapes.ReadyEvent) -> None:
    expect_members("4.2.d", "`ready`", ready, session_id=call.flag("--session"))
    state.sessions[ready.session_id].has_worked = True


_VERBS = {
    "session register": VerbModel(sessions.register_faults, sessions.registered),
    "session heartbeat": VerbModel(sessions.heartbeat_faults, sessions.heartbeaten),
    "session close": VerbModel(sessions.owner_faults, sessions.closed, "4.5.8.b"),
    "session list": VerbModel(_no_faults, sessions.listed),
    "message send": VerbModel(sending.send_faults, sending.sent),
    "message receive": VerbModel(sessions.owner_faults, inboxes.received),
    "message ack": VerbModel(inboxes.ack_faults, inboxes.acknowledged, "4.4.8.b"),
    "message watch": VerbModel(sessions.owner_faults, _watching),
    "team members": VerbModel(_no_faults, teams.roster_read),
    "team leave": VerbModel(_no_faults, teams.left, "4.4.10.f", needs_membership=False),
    "team join": VerbModel(teams.join_faults, teams.joined, "4.4.10.g", needs_membership=False),
}


def faults_of(state: State, call: Call) -> list[Fault]:
    verb = _VERBS[call.command.verb]
    return [*(standing_faults(state, call) if verb.needs_membership else ()), *verb.faults(state, call)]


def judge(state: State, call: Call, answer: shapes.Shape | Refusal) -> None:
    """Raises Violation for an answer that the contract does not allow. A refusal never changes what is stored."""
    verb, faults = _VERBS[call.command.verb], faults_of(state, call)
    if isinstance(answer, Refusal):
        judge_refusal(state, call, faults, answer, "4.5.8.f" if call.document.get("resume") else verb.success_rule)
    else:
        judge_acceptance(call, faults, f"success: {show(answer)}")
        verb.on_success(state, call, answer)


def judge_race(state: State, racers: Sequence[Exchange], afterwards: Sequence[Exchange] = ()) -> None:
    """Commands that ran at once must have answered, and have left the state, as they would have in some order."""
    # If no order fits, this one names the fault best.
    winners_first = sorted(racers, key=lambda each: _has_lost(each[1]))
    orders = itertools.permutations(winners_first)
    fitting = next((order for order in orders if not objection(state, [*order, *afterwards])), winners_first)
    for call, answer in (*fitting, *afterwards):
        judge(state, call, answer)


def objection(state: State, order: Sequence[Exchange]) -> Violation | None:
    """Why the exchanges cannot have happened in this order. It leaves the state as it is."""
    trial = state.copy()
    try:
        for call, answer in order:
            judge(trial, replace(call, actor=trial.members[call.actor.name]), answer)
    except Violation as violation:
        return violation
    return None


def _has_lost(answer: shapes.Shape | Refusal) -> bool:
    return isinstance(answer, Refusal) or (isinstance(answer, shapes.Sent) and answer.duplicate)
