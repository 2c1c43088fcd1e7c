"""A server's credentials, from their issue to their revocation, and the token that guards a new team."""

import hashlib
from typing import Any

from msgspec import UNSET

from conformance.checks.endpoints import every_endpoint, served_or_refused, to
from conformance.checks.gaps import can_try
from conformance.checks.sign_ups import expect_unknown, members_of, sign_up, unknown_credential
from conformance.checks.uniformity import expect_identical
from conformance.lending.bounds import Share
from conformance.obstacles import Unchecked
from conformance.processes.posts import Post
from conformance.protocol import rest
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import create_team, leave_team, unique
from conformance.protocol.join_secrets import made_up
from conformance.protocol.violation import Violation, expect, expect_members, expect_that
from conformance.world.calls import credential_of
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("S-20", rules=["R.3.a", "R.3.k"], cost=Cost(spent_accounts=4))
def a_newcomer_gets_a_credential(world: World, stranger: Principal) -> None:
    """A create or a join with no credential, or an unknown one, makes a principal and gives it a credential."""
    unknown, label = unknown_credential(), "same@example.com"
    creating = to(rest.CREATE, team_name=unique("team"), human_label=label)
    founder = sign_up(stranger, creating)
    joining = to(rest.JOIN, join_secret=founder.result.join_secret, human_label=label)
    everyone = [founder, sign_up(stranger, joining)]
    everyone += [sign_up(stranger, request, presenting=unknown) for request in (creating, joining)]

    expect("R.3.a", "how many principals four sign-ups made", len({each.ref for each in everyone}), 4)
    expect("R.3.a", "how many credentials they were given", len({each.credential for each in everyone}), 4)
    for each in everyone:
        each.session("R.3.a")
    expect_unknown("R.3.a", stranger, unknown, founder.result.team_ref)


@case("S-21", rules=["R.3.b", "R.3.k"], cost=Cost(commands=30, shares={"alice": Share(teams=1)}))
def a_known_credential_keeps_its_principal(world: World, alice: Principal) -> None:
    """A way into a team acts for a known credential's principal, and no result shows that credential again."""
    team_ref = alice.team.ref
    for endpoint, request in every_endpoint(alice, "R.3.b"):
        before = credential_of(alice)
        with world.part(f"`{endpoint.path}`"):
            answer = alice.accepted(request, "R.3.b" if endpoint.signs_up else None)
            is_shown = before.encode() in answer.stdout
            expect_that("R.3.b", "the result", answer.stdout, "no credential that was issued earlier", not is_shown)
            if endpoint.signs_up:
                expect_members("R.3.b", "the result", answer.result, principal_ref=alice.ref)
                alice.do(to(rest.MEMBERS, team_ref=answer.result.team_ref), "R.3.b")
                if answer.result.credential is not UNSET:
                    expect_unknown("R.3.b", alice, before, team_ref)


@case("S-22", rules=["R.3.c", "4.5.7.c"], cost=Cost(shares={"carol": Share(failed_joins=2)}))
def a_refused_join_creates_nothing(world: World, alice: Principal, carol: Principal) -> None:
    """With any credential or none, a wrong secret and an unknown team are refused alike, and nothing is made."""
    team_ref, unknown = alice.team.ref, unknown_credential()
    secrets = made_up(team_ref), made_up(world.unknown_like(team_ref))

    for what, credential in {"no": None, "an unknown": unknown, "a known": credential_of(carol)}.items():
        with world.part(f"{what} credential"):
            joins = [to(rest.JOIN, join_secret=secret).with_credential(credential) for secret in secrets]
            refusals = [carol.refused("R.3.c", each, "unauthorized") for each in joins]
            expect_identical("R.3.c", "the refusals of a wrong secret and of an unknown team", *refusals)

    expect("R.3.c", "the roster after refused joins", members_of(alice, team_ref), {alice.ref})
    expect_unknown("R.3.c", carol, unknown, team_ref)
    carol.do(to(rest.MEMBERS, team_ref=carol.team.ref), "R.3.c")


@case("S-23", rules=["R.3.d", "R.3.a"], cost=Cost(commands=30, spent_accounts=2))
def revoking_forgets_the_credential_alone(world: World, alice: Principal, stranger: Principal) -> None:
    """A revoked credential is unknown on every endpoint, while its principal stays a member, with its sessions."""
    team_ref, joining = alice.team.ref, to(rest.JOIN, join_secret=alice.team.secret)
    member = sign_up(stranger, joining)
    session = member.session()
    # A server may remember a credential that it has just looked up, on each endpoint.
    uses: list[Post[Any]] = [to(rest.MEMBERS, team_ref=team_ref), to(rest.RECEIVE, session_id=session)]
    for request in uses:
        stranger.do(member.signed(request))

    revoking = member.signed(to(rest.REVOKE_CREDENTIAL))
    expect("R.3.d", "`revoked`", stranger.do(revoking, "R.3.d").revoked, True)

    uses += [request for endpoint, request in every_endpoint(alice, "R.3.d") if endpoint.needs_credential]
    for request in uses:
        with world.part(f"`{request.verb}`"):
            stranger.refused("R.3.d", member.signed(request), "unauthenticated")
    served_or_refused("R.3.d", stranger, revoking, "unauthenticated")
    roster = alice.do(to(rest.MEMBERS, team_ref=team_ref), "R.3.d")
    expect("R.3.d", "the roster", {each.principal_ref for each in roster.members}, {alice.ref, member.ref})
    alice.record(session, "R.3.d")

    again = sign_up(stranger, joining, presenting=member.credential)
    expect_that("R.3.d", "who joined with a revoked credential", again.ref, "a new principal", again.ref != member.ref)
    expect_unknown("R.3.d", stranger, member.credential, team_ref)


@case("S-24", rules=["R.3.e"], cost=Cost(commands=40))
def every_endpoint_needs_a_known_credential(world: World, alice: Principal) -> None:
    """Without a credential, or with an unknown one, each endpoint that needs one is `unauthenticated`."""
    for credential in (None, unknown_credential()):
        served_or_refused("R.3.e", alice, to(rest.REVOKE_CREDENTIAL).with_credential(credential), "unauthenticated")
    for endpoint, request in every_endpoint(alice, "R.3.e"):
        for credential in (None, unknown_credential()) if endpoint.needs_credential else ():
            with world.part(f"`{endpoint.path}` with {'an unknown' if credential else 'no'} credential"):
                alice.refused("R.3.e", request.with_credential(credential), "unauthenticated")
    alice.do(to(rest.MEMBERS, team_ref=alice.team.ref), "R.3.e")


def _near_misses(text: str) -> dict[str, str]:
    def changed(at: int) -> str:
        return text[:at] + ("2" if text[at] == "1" else "1") + text[at + 1 :]

    # The very last character of base64 may have bits that count for nothing.
    near = {
        "without its end": text.rstrip("=")[:-1],
        "cut in half": text[: len(text) // 2],
        "with more behind it": text + "1111",
        "in another case": text.swapcase(),
        "changed in the middle": changed(len(text) // 2),
        "changed near its end": changed(max(len(text.rstrip("=")) - 2, 0)),
    }
    return {what: each for what, each in near.items() if each != text}


@case("S-25", rules=["R.3.e"], cost=Cost(commands=25))
def nothing_else_is_a_credential(world: World, alice: Principal, bob: Principal, dave: Principal) -> None:
    """Neither a credential that is nearly right, nor its hash, nor anything that a teammate knows is accepted."""
    real, request = credential_of(alice), to(rest.MEMBERS, team_ref=alice.team.ref)
    others = {f"the credential {what}": text for what, text in _near_misses(real).items()}
    others["the credential's hash"] = hashlib.sha256(real.encode()).hexdigest()
    known = {"`principal_ref`": alice.ref, "`session_id`": alice.session(), "the join secret": alice.team.secret}
    # An id may hold characters that a header cannot.
    others |= {what: text for what, text in known.items() if text.isascii() and text.isprintable()}
    others |= {f"`{text}`": text for text in ("undefined", "null", "__proto__", "constructor", "%", "_" * len(real))}
    if len(bob.ref) >= 8 and bob.ref in credential_of(bob):
        others["a credential with a teammate's ref in place of its own"] = credential_of(bob).replace(bob.ref, dave.ref)
    others["600 characters"] = "a" * 600

    for what, text in others.items():
        with world.part(what):
            alice.refused("R.3.e", request.with_credential(text.strip()), "unauthenticated")
    for header in ("Bearer", "Basic Og=="):
        with world.part(f"the header `{header}`"):
            alice.refused("R.3.e", request.with_header("Authorization", header), "unauthenticated")


def _expect_token_refusal(answer: Success[Any] | Refusal, what: str) -> Refusal:
    if isinstance(answer, Success) or answer.error.code != "unauthorized":
        raise Violation("R.3.i", f"`team/create` with {what}", expected="`unauthorized`", actual=str(answer))
    return answer


@case("S-26", rules=["R.3.i"])
def a_new_team_needs_the_token(world: World, alice: Principal, stranger: Principal) -> None:
    """Where a create token is demanded, a create or a take-in without the right one is refused, and a join is not."""
    token = world.adapter.server.create_token if world.adapter.server else ""
    creating = to(rest.CREATE, team_name=unique("team")).with_credential(None)
    if not token:
        raise Unchecked("capability", "the server demands no create token")
    tried = {"no token": None, "a wrong token": unique("no-such-token")}
    answers = {what: stranger.attempt(creating.with_header(rest.TOKEN_HEADER, text)) for what, text in tried.items()}
    if all(isinstance(answer, Success) for answer in answers.values()):
        raise Unchecked("capability", "the server creates a team without the token that --bap-server-token gives")

    for what, answer in answers.items():
        refusal = _expect_token_refusal(answer, what)
        if can_try(world, "team.take_in", "R.3.i"):
            fresh = {"join_secret": made_up(world.unknown_like(alice.team.ref)), "team_name": unique("team")}
            for body in (fresh, {**fresh, "join_secret": alice.team.secret}, {}):
                taking = to(rest.TAKE_IN, **body).with_credential(None).with_header(rest.TOKEN_HEADER, tried[what])
                subject = f"the refusals of a create and of a take-in with {what}"
                expect_identical("R.3.i", subject, refusal, stranger.refused("R.3.i", taking, "unauthorized"))
    for what, text in _near_misses(token).items():
        with world.part(f"the token {what}"):
            stranger.refused("R.3.i", creating.with_header(rest.TOKEN_HEADER, text.strip()), "unauthorized")

    alice.do(to(rest.JOIN, join_secret=alice.team.secret).with_header(rest.TOKEN_HEADER, None), "R.3.i")
    alice.do(leave_team())
    alice.refused(
        "R.3.i", to(rest.CREATE, **create_team().document).with_header(rest.TOKEN_HEADER, None), "unauthorized"
    )
