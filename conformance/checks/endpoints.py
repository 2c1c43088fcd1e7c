"""A valid request for each endpoint of a server, for the rules that range over endpoints."""

from collections.abc import Iterator
from typing import Any

from conformance.checks.gaps import can_try
from conformance.processes.posts import Post, post
from conformance.protocol import commands, rest
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import unique
from conformance.protocol.rest import Endpoint
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import Violation, expect_that
from conformance.world.principal import Principal

MARK = "zqxj"
"""Put in a request, to be looked for in the answer. A parser's message quotes only a few characters."""

Row = tuple[Endpoint[Any], Post[Any]]


def to(endpoint: Endpoint[R_co], /, **members: object) -> Post[R_co]:
    """A request whose body is exactly these members."""
    return post(endpoint.path, **members).answering(endpoint.result, endpoint.rule)


def valid_bodies(member: Principal) -> dict[Endpoint[Any], dict[str, Any]]:
    """For every endpoint, whether or not the server has it. Sent in this order by the team's owner, all succeed.

    The receive has a message to give, so that no value of `wait_seconds` holds it.
    """
    own, inbox = member.session(), member.session()
    member.send(own, inbox)
    team, secret = {"team_ref": member.team.ref}, {"join_secret": member.team.secret}
    return {
        rest.INFO: {},
        rest.MEMBERS: team,
        rest.REGISTER: {**team, **commands.register().document},
        rest.HEARTBEAT: {"session_id": own, "heartbeat": {"activity": "idle"}},
        rest.LIST: {**team, "session_id": own},
        rest.SEND: dict(commands.send(own, inbox).document),
        rest.RECEIVE: {"session_id": inbox},
        rest.ACK: {"session_id": own, "message_ids": [member.send(inbox, own)]},
        rest.CLOSE: {"session_id": member.session()},
        rest.REVOKE: {**team, "principal_ref": member.world.unknown_like(member.ref)},
        rest.SWEEP: {**team, "joined_secret_version_lte": 0},
        rest.TRANSFER: {**team, "principal_ref": member.ref},
        rest.OPEN_MOVE: team,
        rest.CLOSE_MOVE: team,
        rest.JOIN: secret,
        rest.TAKE_IN: {**secret, "team_name": unique("team")},
        rest.ROTATE: team,
        rest.LEAVE: team,
        rest.CREATE: {"team_name": unique("team")},
        rest.REVOKE_CREDENTIAL: {},
    }


def every_endpoint(member: Principal, *rules: str) -> Iterator[Row]:
    """Those that the server has, but for `credential/revoke`, which would cost a principal.

    `rules` are those that go unchecked for an endpoint that has to be left out.
    """
    has = {name: can_try(member.world, name, *rules) for name in rest.OPTIONAL_CAPABILITIES}
    for endpoint, body in valid_bodies(member).items():
        if has.get(endpoint.capability, True) and endpoint is not rest.REVOKE_CREDENTIAL:
            yield endpoint, to(endpoint, **body)


def served_or_refused(rule: str, principal: Principal, request: Post[R_co], *codes: str) -> Success[R_co] | Refusal:
    """For a request that a server may carry out, or refuse with one of these codes."""
    answer = principal.attempt_patiently(request)
    if isinstance(answer, Refusal) and answer.error.code not in codes:
        expected = " or ".join(["success", *(f"`{code}`" for code in codes)])
        raise Violation(rule, f"{principal.name}'s `{request.verb}`", expected=expected, actual=str(answer))
    return answer


def expect_no_echo(answer: Success[Any] | Refusal) -> None:
    if isinstance(answer, Refusal):
        expect_that("R.1.d", "the error", answer.stdout, "no piece of the request", MARK.encode() not in answer.stdout)
