"""Register, resume, heartbeat, close and list."""

from collections.abc import Iterator

from msgspec import UNSET

from conformance.protocol import shapes
from conformance.protocol.model import validation
from conformance.protocol.model.faults import RESUMED_ID, Fault, ownership_faults
from conformance.protocol.model.state import Call, Session, State, blur
from conformance.protocol.violation import Violation, expect, expect_members, expect_that, show

_REPORTED = (*validation.REQUIRED_TO_REGISTER, *validation.NULLABLE)
_STATE_OF_ACTIVITY: dict[object, str] = {"busy": "active", "idle": "idle"}


def register_faults(state: State, call: Call) -> Iterator[Fault]:
    yield from validation.registration_faults(state.advertised, call.document)
    if (resume := call.document.get("resume")) is not None:
        yield from ownership_faults(state, call, resume.get("session_id"), RESUMED_ID)
        session = state.owned(call.actor, resume.get("session_id"))
        if session and (live := session.is_live(call.span)) is not False:
            yield Fault("4.5.8.g", "conflict", f"{session.name} is live", {"reason": "session_live"}, bool(live))


def registered(state: State, call: Call, result: shapes.Registration) -> None:
    if resume := call.document.get("resume"):
        session = state.sessions[resume["session_id"]]
        expect_members("4.5.8.f", call.subject, result, session_id=session.id, resumed=True)
        session.closed = session.has_worked = False
        session.created_at = result.created_at
    else:
        is_new = result.session_id not in state.sessions
        expect_that("4.5.8.e", f"`session_id` of {call.subject}", result.session_id, "a new id", is_new)
        expect_members("4.2.d", call.subject, result, resumed=False)
        session = Session(call.names, result.session_id, call.actor, call.actor.team, result.created_at)
        state.sessions[session.id] = session
    for name in validation.NULLABLE:
        # What a resume leaves out may be kept or erased.
        session.values.setdefault(name, set()).add(None)
    session.lease_seconds = state.advertised.lease.default_seconds
    session.value_rules = dict.fromkeys(_REPORTED, "4.5.8.f" if resume else "4.4.2.c")
    _apply(state, call, session, validation.IN_REGISTRATION)
    expect_members("4.4.2.b", call.subject, result, lease_seconds=session.lease_seconds)
    _renew("4.4.2.b", call, session, result)
    _judge_record(call, session, result, result.server_time)


def heartbeat_faults(state: State, call: Call) -> Iterator[Fault]:
    yield from validation.heartbeat_faults(state.advertised, call.document)
    yield from owner_faults(state, call)
    if (session := state.owned(call.actor, call.flag("--session"))) and session.closed:
        yield Fault("4.5.8.c", "conflict", f"{session.name} is closed")


def heartbeaten(state: State, call: Call, result: shapes.Heartbeat) -> None:
    session = state.sessions[call.flag("--session")]
    expect_members("4.2.d", call.subject, result, session_id=session.id)
    session.value_rules = {name: "4.4.4.b" if call.document.get(name) is None else "4.4.4.a" for name in _REPORTED}
    _apply(state, call, session, validation.IN_HEARTBEAT)
    _renew("4.4.4.c", call, session, result)
    _judge_state(call, session, result, result.server_time)


def owner_faults(state: State, call: Call) -> Iterator[Fault]:
    return ownership_faults(state, call, call.flag("--session"))


def closed(state: State, call: Call, result: shapes.Closed) -> None:
    expect_members("4.2.d", call.subject, result, session_id=call.flag("--session"))
    state.sessions[result.session_id].closed = True


def listed(state: State, call: Call, result: shapes.SessionList) -> None:
    team, with_offline = call.actor.team, "--include-offline" in call.command.flags
    expect_members("4.2.d", call.subject, result, team_ref=team.ref, team_name=team.name)
    if own := state.owned(call.actor, call.flag("--session")):
        own.has_worked = True
    for record in result.sessions:
        session = state.sessions.get(record.session_id)
        if session is None or not state.visible(call.actor, session.id):
            rule = "4.5.11.a" if session is None else "4.5.7.b" if session.team is team else "4.5.6.a"
            actual = f"{session.name} of {session.owner.name}" if session else show(record)
            raise Violation(rule, call.subject, expected="what the team's members registered", actual=actual)
        _judge_record(call, session, record, result.server_time)
        belongs = with_offline or record.state != "offline"
        expect_that("4.4.3.c", f"`state` of {session.name} in {call.subject}", record.state, "a live one", belongs)
    for session in () if result.truncated else state.sessions.values():
        is_due = state.visible(call.actor, session.id) and (with_offline or session.is_live(call.span))
        if is_due and not result.find(session.id):
            raise Violation("4.4.3.c", call.subject, expected=f"a list with {session.name}", actual="one without it")


def _apply(state: State, call: Call, session: Session, members: tuple[str, ...]) -> None:
    given = {name: call.document[name] for name in members if call.document.get(name) is not None}
    session.lease_seconds = given.pop("lease_seconds", session.lease_seconds)
    if "session_name" in given:
        session.session_names.append(given["session_name"])
    session.values |= {name: {value, None} if value == "" else {value} for name, value in given.items()}
    session.values = {name: may for name, may in session.values.items() if validation.is_stored(state.advertised, name)}


def _renew(rule: str, call: Call, session: Session, result: shapes.Registration | shapes.Heartbeat) -> None:
    runs_for = round(result.lease_until - result.server_time, 3)
    fits = abs(runs_for - session.lease_seconds) <= blur(result.lease_until) + call.span.end - call.span.start
    subject = f"`lease_until` less `server_time` of {call.subject}"
    expect_that(rule, subject, runs_for, f"about {session.lease_seconds} s", fits)
    session.lease_until, session.renewed = result.lease_until, call.span


def _judge_record(call: Call, session: Session, record: shapes.Session, now: float) -> None:
    subject = f"{session.name} in {call.subject}"
    for name in _REPORTED:
        value, allowed = getattr(record, name), session.values.get(name)
        is_free = name == "activity" and session.closed
        if allowed and not is_free and value is not UNSET and value not in allowed:
            expected = " or ".join(sorted(map(show, allowed)))
            raise Violation(session.value_rules[name], f"`{name}` of {subject}", expected=expected, actual=show(value))
    expect_members("4.4.3.a", subject, record, principal_ref=session.owner.ref)
    expect_members("4.4.3.b", subject, record, is_self=call.flag("--session") == session.id)
    if session.owner.label and record.human_label is not UNSET:
        expect("4.4.3.a", f"`human_label` of {subject}", record.human_label, session.owner.label)
    is_same = abs(record.created_at - session.created_at) <= blur(record.created_at)
    expect_that("4.4.3.a", f"`created_at` of {subject}", record.created_at, show(session.created_at), is_same)
    if not session.closed:
        moved, slack = record.lease_until - session.lease_until, blur(record.lease_until)
        is_kept = moved >= -slack and (moved <= slack or session.has_worked)
        expect_that("4.4.4.c", f"`lease_until` of {subject}", record.lease_until, show(session.lease_until), is_kept)
    _judge_state(call, session, record, now)


def _judge_state(call: Call, session: Session, record: shapes.Session | shapes.Heartbeat, now: float) -> None:
    overdue, slack = now - record.lease_until, blur(now) + call.span.end - call.span.start
    allowed = ["offline"] if session.closed or overdue >= -slack else []
    if not session.closed and overdue <= slack and session.is_live(call.span) is not False:
        allowed += [_STATE_OF_ACTIVITY[activity] for activity in session.values["activity"]]
    subject = f"`state` of {session.name} in {call.subject}"
    expect_that("4.5.8.a", subject, record.state, " or ".join(map(show, allowed)), record.state in allowed)
