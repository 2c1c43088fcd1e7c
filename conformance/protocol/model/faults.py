"""A reason to refuse a request. Where there are several, the error of any one will do."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct, field

from conformance.protocol.answers import Refusal
from conformance.protocol.model.state import Call, State
from conformance.protocol.violation import Violation, expect, show

RESUMED_ID = "resume.session_id"
_RULE_OF_DETAIL = {"field": "4.3.f", "limit": "4.3.g", "actual": "4.3.g", "unit": "4.3.g"}


class Fault(Struct, frozen=True):
    rule: str
    code: str
    why: str
    details: Mapping[str, str] = field(default_factory=dict)
    certain: bool = True
    """False where the adapter may as well accept the request."""
    uniform: str = ""
    """Errors for faults with the same word here must not differ by a byte."""

    def __str__(self) -> str:
        return f"`{self.code}`, as {self.why}"


def standing_faults(state: State, call: Call) -> Iterator[Fault]:
    name = call.actor.name
    if call.actor.standing == "left":
        yield Fault("4.6.b", "unauthorized" if state.advertised.is_server else "config", f"{name} has left the team")
        if call.span.overlaps(call.actor.leaving):
            # A leave closes the sessions, ends the membership and unbinds the profile, and a racer may see any step.
            yield from (Fault("4.6.b", code, f"{name} is leaving") for code in ("unauthorized", "conflict"))
    if call.actor.standing == "revoked":
        yield Fault("4.5.7.b", "unauthorized", f"{name} is no longer a member")


def ownership_faults(state: State, call: Call, session_id: object, place: str = "--session") -> Iterator[Fault]:
    actor, session = call.actor, state.sessions.get(str(session_id))
    is_its_own = session is not None and session.owner is actor
    why = f"`{place}` is no session of {actor.name}'s"
    # A backend may look the session up first, and then judge by that session's team.
    is_server = state.advertised.is_server
    if (
        (actor.standing == "revoked" or (is_server and actor.standing == "left"))
        and not is_its_own
        and place != RESUMED_ID
    ):
        yield Fault("4.5.7.a", "not_found", why)
    if actor.standing == "active" and not state.owned(actor, session_id):
        rule = "4.5.6.a" if session and session.team is not actor.team else "4.5.7.a"
        yield Fault(rule, "not_found", why, uniform=place)
        if is_its_own and place != RESUMED_ID:
            yield Fault(rule, "unauthorized", f"{actor.name} has left that session's team")
        elif is_server and rule == "4.5.6.a":
            yield Fault(rule, "unauthorized", f"{actor.name} is not in that session's team")


def judge_acceptance(call: Call, faults: Sequence[Fault], actual: str) -> None:
    for fault in faults:
        if fault.certain:
            raise Violation(fault.rule, call.subject, expected=str(fault), actual=actual)


def judge_refusal(state: State, call: Call, faults: Sequence[Fault], refusal: Refusal, success_rule: str) -> None:
    """`success_rule` is the one that is broken by refusing a request that has no fault."""
    if refusal.is_throttle:
        return
    matching = [fault for fault in faults if fault.code == refusal.error.code]
    if not matching:
        certain = [fault for fault in faults if fault.certain]
        expected = " or ".join(map(str, certain)) or "success"
        rule = certain[0].rule if certain else "4.1.m" if refusal.error.code == "internal" else success_rule
        raise Violation(rule, call.subject, expected=expected, actual=str(refusal))
    if not any(all(refusal.error.detail(key) == value for key, value in each.details.items()) for each in matching):
        for key, value in matching[0].details.items():
            rule = _RULE_OF_DETAIL.get(key, matching[0].rule)
            expect(rule, f"`details.{key}` from {call.subject}", refusal.error.detail(key), value)
    if len(matching) == 1 and matching[0].uniform:
        _judge_uniformity(state, call, matching[0], refusal)


def _judge_uniformity(state: State, call: Call, fault: Fault, refusal: Refusal) -> None:
    kind = (call.actor.name, call.command.verb, fault.uniform)
    first_rule, first = state.uniform_errors.setdefault(kind, (fault.rule, refusal.stdout))
    if first != refusal.stdout:
        rule = "4.5.6.b" if "4.5.6.a" in (first_rule, fault.rule) else fault.rule
        expected = f"the same bytes as for an earlier such request: {show(first)}"
        raise Violation(rule, call.subject, expected=expected, actual=show(refusal.stdout))
