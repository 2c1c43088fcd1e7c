"""The members of a request to a server, which no adapter has checked or mended."""

from collections.abc import Iterator, Mapping
from typing import Any

from conformance.checks.endpoints import MARK, every_endpoint, expect_no_echo, served_or_refused, to
from conformance.checks.gaps import can_try
from conformance.lending.bounds import Share
from conformance.processes.posts import Post, post
from conformance.protocol import rest
from conformance.protocol.commands import unique
from conformance.protocol.requests import Member, Request
from conformance.protocol.rest import Endpoint
from conformance.protocol.violation import expect, expect_members, expect_that, show
from conformance.text import cut
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_NAMING_NOTHING = {rest.TEAM: "unauthorized", rest.SESSION: "not_found"}


def _other_spellings(name: str) -> set[str]:
    first, *others = name.split("_")
    return {name.upper(), name.title(), first + "".join(map(str.title, others))} - {name}


def _expect_lacking(
    rule: str, principal: Principal, endpoint: Endpoint[Any], member: Member, body: Mapping[str, Any]
) -> None:
    """The body has no usable value for a required member."""
    request = post(endpoint.path, **body)
    if endpoint is rest.LEAVE or member.inner:
        served_or_refused(rule, principal, request, "invalid_input")
        return
    codes = ["invalid_input", *([_NAMING_NOTHING[member]] if member in _NAMING_NOTHING else [])]
    refusal = principal.refused(rule, request, *codes)
    if member in _NAMING_NOTHING and member.name not in body and refusal.error.code == "invalid_input":
        expect("4.3.f", "`details.field`", refusal.error.detail("field"), member.name)


def _expect_still_in(rule: str, member: Principal, team_ref: str) -> None:
    member.do(to(rest.MEMBERS, team_ref=team_ref), rule)


@case("S-06", rules=["R.1.i"], cost=Cost(commands=25, shares={"alice": Share(teams=1)}))
def every_endpoint_ignores_unknown_members(world: World, alice: Principal) -> None:
    """Every endpoint ignores unknown members: its own in another case, those of other endpoints, and `__proto__`."""
    unknown: dict[str, object] = {f"x_{MARK}": [{MARK: None}], "__proto__": {MARK: 1}, "constructor": {MARK: 1}}
    unknown |= {member.name: MARK for endpoint in rest.ENDPOINTS for member in endpoint.request}
    unknown |= {"credential": MARK, "backend": {}}

    for endpoint, request in every_endpoint(alice, "R.1.i"):
        forms = [each.request for each in rest.ENDPOINTS if each.path == endpoint.path]
        known = {name for form in forms for name in (*(member.name for member in form), *form.forbidden)}
        extra = {name: value for name, value in unknown.items() if name not in known}
        extra |= {spelling: [[MARK]] for name in known for spelling in _other_spellings(name)}
        with world.part(f"`{endpoint.path}`"):
            output = alice.accepted(request.with_members(**extra), "R.1.i").stdout
            expect_that("R.1.i", "the result", output, "no unknown member of the request", MARK.encode() not in output)


@case("S-07", rules=["R.1.i", "R.2.c"], cost=Cost(commands=45))
def a_member_counts_only_under_its_name_and_in_its_place(world: World, alice: Principal) -> None:
    """A name in another case does not stand for a required member, and a heartbeat's members count only inside it."""
    own, other = alice.session(session_name="own"), alice.session(session_name="other")
    nested = {"session_id": other, "session_name": "inside"}
    alice.do(to(rest.HEARTBEAT, session_id=own, heartbeat=nested, session_name="beside", activity="idle"), "R.1.i")
    expect_members("R.1.i", "the session of the heartbeat", alice.record(own), session_name="inside", activity="busy")
    expect_members("R.1.i", "the session named inside `heartbeat`", alice.record(other), session_name="other")

    for endpoint, request in every_endpoint(alice, "R.1.i"):
        for member in endpoint.request.required:
            respelt = dict.fromkeys(_other_spellings(member.name), request.document[member.name])
            with world.part(f"`{endpoint.path}` with `{member.name}` in other cases"):
                _expect_lacking("R.1.i", alice, endpoint, member, {**request.without(member.name).document, **respelt})
    _expect_still_in("R.1.i", alice, alice.team.ref)


@case("S-08", rules=["R.2.b", "R.2.c", "4.3.f"], cost=Cost(commands=120))
def a_required_member_has_a_value(world: World, alice: Principal) -> None:
    """Every endpoint refuses a required member that is missing, null or empty, and bears `null` in an optional one."""
    for endpoint, request in every_endpoint(alice, "R.2.b"):
        for member in endpoint.request.required:
            bodies = {"missing": request.without(member.name), "null": request.with_members(**{member.name: None})}
            bodies |= {"empty": request.with_members(**{member.name: ""})} if member.kind is str else {}
            for what, each in bodies.items():
                with world.part(f"`{endpoint.path}` with `{member.name}` {what}"):
                    _expect_lacking("R.2.b", alice, endpoint, member, each.document)
        if optional := [member.name for member in endpoint.request.optional if not endpoint.signs_up]:
            with world.part(f"`{endpoint.path}` with `null` in its optional members"):
                served_or_refused("R.2.b", alice, request.with_members(**dict.fromkeys(optional)), "invalid_input")
    _expect_still_in("R.2.b", alice, alice.team.ref)


def _of_other_types(member: Member, valid: Any) -> list[object]:
    """Each is one that some language or validator turns into a valid value, or that a database takes for a query."""
    if member.kind is int:
        number = max(member.least, 1)
        return [str(number), number + 0.5, True, [number]]
    text = valid or (member.choices[0] if member.choices else unique(f"{MARK}-of-some-length"))
    table: dict[type, list[object]] = {
        str: [7, False, [text], {"$ne": MARK}],
        bool: ["true", "false", 1, 0],
        dict: [MARK, [], 7],
        list: [text[0] if isinstance(text, list) else text, {"0": MARK}, [7], [text], [None]],
    }
    return table[member.kind]


def _mistyped(request: Request, body: Mapping[str, Any]) -> Iterator[tuple[str, object, dict[str, Any]]]:
    """The name of each member, nested ones too, with a value of a wrong type and the body that has it."""
    for member in request:
        for value in _of_other_types(member, body.get(member.name)):
            yield member.name, value, {**body, member.name: value}
        for name, value, inner in _mistyped(member.inner, body.get(member.name, {})) if member.inner else ():
            yield f"{member.name}.{name}", value, {**body, member.name: inner}


@case("S-09", rules=["R.2.b", "R.1.d"], cost=Cost(commands=270))
def no_value_is_converted(world: World, alice: Principal) -> None:
    """Every member of every endpoint refuses a value of another JSON type, and the error does not quote it."""
    for endpoint, request in every_endpoint(alice, "R.2.b"):
        for name, value, body in _mistyped(endpoint.request, request.document):
            mistyped: Post[Any] = post(endpoint.path, **body)
            with world.part(f"`{endpoint.path}` with {cut(show(value), 40)} as `{name}`"):
                # Whatever is no cursor may count as one that the server does not recognise.
                answer = (
                    served_or_refused("R.2.b", alice, mistyped, "invalid_input")
                    if name == "after"
                    else alice.refused("R.2.b", mistyped, "invalid_input")
                )
                expect_no_echo(answer)


@case("S-14", rules=["4.4.3.c", "4.4.10.o"])
def false_is_not_true(world: World, alice: Principal, bob: Principal) -> None:
    """`include_offline: false` and `ban: false`, which no flag can say, count as if they were left out."""
    team, closed = {"team_ref": alice.team.ref}, alice.closed_session()

    listed = alice.do(to(rest.LIST, **team, include_offline=False), "4.4.3.c").find(closed)
    expect("4.4.3.c", "the closed session in a list with `include_offline: false`", listed, None)
    if can_try(world, "team.admin", "4.4.10.o"):
        status = alice.do(to(rest.REVOKE, **team, principal_ref=bob.ref, ban=False), "4.4.10.o").status
        expect("4.4.10.o", "`status` of a revocation with `ban: false`", status, "revoked")
