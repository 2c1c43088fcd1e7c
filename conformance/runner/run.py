"""Runs one case in a world of its own."""

import contextlib
import inspect
import time
import traceback
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from bap_masking import MASK
from conformance.checks.refusals import judge_refusals
from conformance.obstacles import BorrowAgain, NotSetUp, SignUpQuota, StartAgain, Unchecked, in_full
from conformance.processes.adapter import Adapter, Tier
from conformance.processes.transcript import Exchange, verb_in
from conformance.protocol.advertised import Advertised
from conformance.protocol.rest import TOKEN_HEADER
from conformance.protocol.verbs import CAPABILITY_OF
from conformance.protocol.violation import Violation
from conformance.runner.quota import quota_message
from conformance.runner.result import Busy, CaseResult, ExchangeRecord, Noted, RequestRecord, Status, Usage
from conformance.text import cut
from conformance.world.base import EnoughSeen
from conformance.world.case import Case
from conformance.world.database_hints import database_hint
from conformance.world.excuses import BUSY_HINT, StaysUnavailable
from conformance.world.findings import Failure, Gap
from conformance.world.hints import private_variable_hint
from conformance.world.world import World

FIXTURES: dict[str, Callable[[World], object]] = {
    "world": lambda world: world,
    # Three teammates, a member of another team, and someone with no profile at all.
    "alice": lambda world: world.member("alice"),
    "bob": lambda world: world.member("bob"),
    "dave": lambda world: world.member("dave"),
    "carol": lambda world: world.member("carol", team="labs"),
    "stranger": lambda world: world.blank("stranger"),
}

_ABOUT_ACKED = ("4.4.8.b", "4.5.3.a", "4.5.4.", "4.5.12.g", "4.5.12.h")
_ABOUT_STATE = (*_ABOUT_ACKED, "4.4.3.c", "4.5.1.", "4.5.2.", "4.5.8.")
_OLDER_ADMIN_HINT = (
    "If your `team.admin` is the older kind, whose commands each adapter defined for itself, "
    "pass --bap-without team.admin."
)
_TEXTS = ("part", "subject", "expected", "actual", "hint")
_MOST_RESTARTS = 2
_LONGEST_VALUE, _LONGEST_STREAM = 900, 4000


AfterFailure = Callable[[CaseResult, World], CaseResult]
"""May add to a failed case's result, from what its world recorded."""


def run_case(
    case: Case, adapter: Adapter, advertised: Advertised, tier: Tier, after_failure: AfterFailure | None = None
) -> CaseResult:
    """An attempt that a busy backend has spoilt is thrown away, and the case starts again in a new world."""
    case = case.on(adapter.subject)
    started, restarts = time.monotonic(), 0
    attempts = list[CaseResult]()
    with _worlds(case, adapter, advertised, tier) as new_world:
        while True:
            result, world, stop = _attempt(case, new_world())
            attempts.append(result)
            if result.failures or not isinstance(stop, _Spoilt | BorrowAgain):
                break
            if isinstance(stop, _Spoilt):
                if restarts == _MOST_RESTARTS:
                    break
                restarts += 1
    result = replace(
        result,
        duration_ms=round((time.monotonic() - started) * 1000),
        usage=Usage.total(each.usage for each in attempts),
        busy=Busy.total([each.busy for each in attempts], restarts=restarts),
    )
    return after_failure(result, world) if after_failure and result.failures else result


@contextlib.contextmanager
def _worlds(case: Case, adapter: Adapter, advertised: Advertised, tier: Tier) -> Iterator[Callable[[], World]]:
    if adapter.pool is None:
        yield lambda: World(adapter, advertised, tier)
        return
    from conformance.borrowing.loan import Loan  # A run without accounts does not load these.
    from conformance.borrowing.world import BorrowingWorld

    with contextlib.closing(Loan(adapter.pool, case)) as loan:
        yield lambda: BorrowingWorld(adapter, advertised, tier, loan)


def _attempt(case: Case, world: World) -> tuple[CaseResult, World, Unchecked | NotSetUp | None]:
    """Also says what kept the case from its end."""
    started, adapter = time.monotonic(), world.adapter
    with world:
        failures = world.findings.failures
        stop = _past_doubt(world, world.reconsider(_stopped_by(case, world)))
        left_out = _never_connected(case, world) or _outlasted(case, world, time.monotonic() - started)
        left_out = left_out or (_gap(case, stop) if stop else None)
        if not left_out and not failures:
            left_out = _missed_conditions(case, world)
        world.conclude()
    result = _result(case, world, left_out, stop.trace if isinstance(stop, _SuiteError) else "")
    if isinstance(stop, SignUpQuota):
        result = replace(result, stops_run=quota_message(cut(_masked(str(stop), world), _LONGEST_VALUE), adapter))
    return result, world, stop


class _SuiteError(NotSetUp):
    def __init__(self, error: Exception) -> None:
        super().__init__(f"the suite itself failed: {error!r}")
        self.trace = "".join(traceback.format_exception(error))


class _Spoilt(NotSetUp):
    def __init__(self, why: str, particulars: str = "") -> None:
        """The text is shown only for the last attempt."""
        super().__init__(f"{why}. No attempt of {_MOST_RESTARTS + 1} got through. {BUSY_HINT}", particulars)


def _stopped_by(case: Case, world: World) -> Unchecked | NotSetUp | None:
    """Plays the case, and returns what kept it from its end."""
    try:
        _play(case, world)
    except (Unchecked, NotSetUp) as obstacle:
        return obstacle
    except Exception as error:
        # After a broken rule, the rest of a case may find less than it was promised.
        return None if world.findings.failures else _SuiteError(error)
    return None


def _past_doubt(world: World, stop: Unchecked | NotSetUp | None) -> Unchecked | NotSetUp | None:
    """Withdraws the failures that a busy or an unreachable backend may have caused. Returns what stopped the case."""
    failures = world.findings.failures
    if isinstance(stop, StartAgain) and not failures:
        return stop if isinstance(stop, BorrowAgain) else _Spoilt(stop.why, stop.particulars)
    unreachable = world.relay.backend_error if world.relay else ""
    is_blamed = failures or (isinstance(stop, Unchecked) and stop.cause == "other_fault")
    if is_blamed and (doubt := unreachable or world.runner.busy.doubt):
        del failures[0 if unreachable else world.findings.beyond_doubt :]
        if not failures and not isinstance(stop, SignUpQuota):
            return _Spoilt(doubt)
    if unreachable and isinstance(stop, NotSetUp) and not isinstance(stop, _SuiteError | SignUpQuota):
        return NotSetUp(unreachable)
    return stop


def _gap(case: Case, stop: Unchecked | NotSetUp) -> Gap:
    if isinstance(stop, Unchecked):
        return Gap("", case.rules, stop.cause, str(stop), stop.area)
    return Gap("", case.rules, "not_set_up", stop.why, particulars=stop.particulars)


def _play(case: Case, world: World) -> None:
    world.require(*case.needs)
    world.require_time(case.waits)
    world.dirs.overrides = case.env
    try:
        case.body(*[FIXTURES[name](world) for name in inspect.signature(case.body).parameters])
    except StaysUnavailable as stuck:
        world.record(judge_refusals(world, stuck))
    except Violation as violation:
        world.record(violation)
    except EnoughSeen:
        pass


def _never_connected(case: Case, world: World) -> Gap | None:
    """Withdraws what a case found, if its faults cannot have reached the adapter."""
    if not world.relay or world.relay.connections or not world.runner.busy.has_served:
        return None
    world.findings.failures.clear()
    places = " or ".join(each.placeholder for each in world.adapter.backends)
    why = f"the adapter worked without ever connecting to {places}. Does it take its address from somewhere else?"
    return Gap("", case.rules, "not_set_up", why)


def _missed_conditions(case: Case, world: World) -> Gap | None:
    """Records what the case meant to bring about and did not. If that is all of it, the case has checked nothing."""
    gaps = list(world.evidence.gaps(case.rules))
    if gaps and not world.evidence.has_any and gaps[0].rules == case.rules:
        return replace(gaps[0], part="")
    world.findings.gaps += gaps
    return None


def _outlasted(case: Case, world: World, seconds: float) -> Gap | None:
    """Withdraws what a case found about stored state, if the adapter may have let that state go by then."""
    retention, failures = world.advertised.retention, world.findings.failures
    lifetime = min(world.lease.max_seconds, retention.unacked_message_seconds, retention.closed_session_seconds)
    if any(failure.rule.startswith(_ABOUT_ACKED) for failure in failures):
        lifetime = min(lifetime, retention.acked_message_seconds)
    if seconds - case.waits < lifetime or not any(failure.rule.startswith(_ABOUT_STATE) for failure in failures):
        return None
    failures[:] = [failure for failure in failures if not failure.rule.startswith(_ABOUT_STATE)]
    who = world.adapter.subject
    why = f"the case took longer than the {lifetime} s for which the {who} keeps a lease, a session or a message"
    return Gap("", case.rules, "not_set_up", why)


def _result(case: Case, world: World, left_out: Gap | None, suite_error: str) -> CaseResult:
    def mask(text: str) -> str:
        return cut(_masked(text, world), _LONGEST_VALUE)

    findings, exchanges = world.findings, world.runner.transcript.exchanges
    hinted = [replace(each, hint=_hint(each, world)) for each in findings.failures]
    failures = tuple(replace(each, **{name: mask(getattr(each, name)) for name in _TEXTS}) for each in hinted)
    is_stuck = left_out is not None and left_out.cause == "not_set_up"
    unmasked = [*findings.gaps, left_out] if left_out and (not failures or is_stuck) else findings.gaps
    gaps = tuple(replace(gap, why=mask(gap.why), particulars=mask(gap.particulars)) for gap in unmasked)
    status: Status = "fail" if failures else "skip" if left_out else "pass"
    skipped_for = gaps[-1].cause if status == "skip" else None
    unchecked = [f"Not checked: {gap.part or 'the rest'}: {gap.why}" for gap in gaps if gap.part or failures]
    keeps_transcript = bool(failures) or skipped_for in ("not_set_up", "other_fault")
    refused = world.runner.busy.refused
    commands = [exchange for exchange in exchanges if exchange.is_adapter]
    return CaseResult(
        id=case.id,
        title=case.title,
        rule=case.rules[0],
        rules=case.rules,
        status=status,
        reason=in_full(gaps[-1].why, gaps[-1].particulars) if skipped_for else "; ".join(map(str, failures)),
        notes=(*map(mask, findings.notes), *dict.fromkeys(unchecked)),
        noted=tuple(Noted(mask(note), _record(each, world)) for note, each in findings.notes.items() if each),
        busy=Busy(len(refused), 0, _record(refused[0], world) if refused else None),
        skipped_for=skipped_for,
        failures=failures,
        unchecked=gaps,
        suite_error=_masked(suite_error, world),
        verbs=tuple(sorted({_verb(exchange, world) for exchange in commands})),
        usage=Usage(*world.usage()),
        transcript=tuple(_record(each, world) for each in exchanges if keeps_transcript),
    )


def _verb(exchange: Exchange, world: World) -> str:
    is_the_callers = exchange.words == world.adapter.init
    return verb_in(world.adapter.credentials.shown(exchange.words)) if is_the_callers else exchange.verb


def _hint(failure: Failure, world: World) -> str:
    if world.is_server:
        return failure.hint
    exchanges = world.runner.transcript.exchanges
    if failure.exchange is not None and (exchange := exchanges[failure.exchange]).status:
        passed = world.principals[exchange.principal].environment.variables
        if hint := private_variable_hint(exchange.stdout.data + exchange.stderr.data, passed):
            return hint
    if hint := database_hint(failure, exchanges):
        return hint
    if any(CAPABILITY_OF.get(each.verb) == "team.admin" for each in exchanges) and world.offers("team.admin"):
        return f"{failure.hint} {_OLDER_ADMIN_HINT}".lstrip()
    return failure.hint


def _masked(text: str, world: World) -> str:
    """Every text of a result passes through here, so no report can hold a join secret or a credential."""
    return world.runner.secrets.mask(world.adapter.credentials.mask(text))


def _record(exchange: Exchange, world: World) -> ExchangeRecord:
    def mask(text: str) -> str:
        return _masked(text, world)

    def text(data: bytes) -> str:
        return cut(mask(data.decode(errors="backslashreplace")), _LONGEST_STREAM)

    record = ExchangeRecord(
        principal=exchange.principal,
        argv=tuple(map(world.runner.secrets.mask, world.adapter.credentials.shown(exchange.words))),
        env={name: value and mask(value) for name, value in exchange.env.items()},
        stdin=text(exchange.stdin),
        stdout=text(exchange.stdout.data),
        stderr=text(exchange.stderr.data),
        exit=exchange.status,
        ended_by=mask(exchange.ended_by) if exchange.http else exchange.ended_by,
        fault="\n".join(dict.fromkeys(exchange.faults)),
        duration_ms=round(((exchange.ended or exchange.started) - exchange.started) * 1000),
    )
    if not (http := exchange.http):
        return record

    def headers(given: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        return tuple((mask(name), cut(mask(value), _LONGEST_VALUE)) for name, value in given)

    chunked = {"Transfer-Encoding": "chunked"} if http.is_chunked else {}
    # By its name, as a token may be too short to be found.
    sent = {name: MASK if name == TOKEN_HEADER else value for name, value in http.request_headers.items()} | chunked
    request = RequestRecord(
        principal=exchange.principal,
        method=http.method,
        url=mask(http.url),
        request_headers=headers(sent.items()),
        request_body=record.stdin,
        status=http.status,
        response_headers=headers(http.headers),
        response_body=record.stdout,
        ended_by=record.ended_by,
        duration_ms=record.duration_ms,
    )
    return replace(record, http=request)
