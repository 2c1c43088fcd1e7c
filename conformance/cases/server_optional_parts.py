"""What the REST contract adds to the owner's commands and to a take-in: secrets in results, and the retry key."""

import math
import os
import re
from typing import Any

from msgspec import UNSET

from conformance.checks.admission import foreign_team
from conformance.checks.endpoints import served_or_refused, to
from conformance.checks.gaps import can_try
from conformance.checks.sign_ups import SignUp, expect_unknown, sign_up, unknown_credential
from conformance.checks.uniformity import expect_identical
from conformance.lending.bounds import Share
from conformance.processes.posts import Post
from conformance.protocol import rest
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import leave_team, unique
from conformance.protocol.join_secrets import made_up, team_ref_of
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_DAY = 86400
_PRINTABLE_CHARACTERS = 94


def _expect_strong(rule: str, member: str, secret: str, team_ref: str) -> None:
    """Randomness cannot be seen, but a text that is too short to hold it can."""
    expect(rule, f"the team that `{member}` names", team_ref_of(secret), team_ref)
    last = secret.rpartition(".")[2]
    is_hex = re.fullmatch(r"[0-9a-f]+|[0-9A-F]+", last)
    bits = int(len(last.encode()) * math.log2(16 if is_hex else _PRINTABLE_CHARACTERS))
    subject = f"the bits that the last part of `{member}` can hold"
    expect_that(rule, subject, bits, f"{rest.SECRET_BITS} or more", bits >= rest.SECRET_BITS)


def _key(length: int = 32) -> str:
    return ("._~+/=-" + os.urandom(length).hex())[:length]


def _taking(secret: str, **members: object) -> Post[Any]:
    return to(rest.TAKE_IN, **{"join_secret": secret, "team_name": unique("team"), **members})


@case("S-40", rules=["R.3a.a", "R.3a.c"], needs=["team.admin"])
def a_rotation_gives_the_secret_itself(world: World, alice: Principal, bob: Principal) -> None:
    """A rotation's result has a long new secret of the same team, and the roster says who joined with which."""
    team_ref = alice.team.ref

    secret = alice.do(to(rest.ROTATE, team_ref=team_ref)).join_secret

    _expect_strong("R.3a.a", "join_secret", secret, team_ref)
    expect("R.3a.a", "whether the secret is a new one", secret != alice.team.secret, True)
    bob.do(leave_team())
    bob.do(to(rest.JOIN, join_secret=secret), "R.3a.a")
    for reader in (alice, bob):
        roster = reader.do(to(rest.MEMBERS, team_ref=team_ref)).members
        without = [each.principal_ref for each in roster if each.joined_secret_version is UNSET]
        expect("R.3a.c", f"the members without `joined_secret_version` in {reader.name}'s roster", without, [])


@case("S-41", rules=["R.3b.d"], needs=["team.take_in"])
def an_open_move_gives_the_ticket_itself(world: World, alice: Principal) -> None:
    """An open move's result has a long ticket, which ends on a whole second, 1 to 365 days ahead and 30 by default."""
    opening = to(rest.OPEN_MOVE, team_ref=alice.team.ref)

    for days in (None, 1, 365):
        before = alice.sessions().server_time
        opened = alice.do(opening.with_members(ticket_days=days) if days else opening, "R.3b.d")
        began = opened.ends_at - (days or 30) * _DAY
        _expect_strong("R.3b.d", "ticket", opened.ticket, alice.team.ref)
        expect_that("R.3b.d", "`ends_at`", opened.ends_at, "a whole second", opened.ends_at.is_integer())
        is_near = before - 2 <= began <= alice.sessions().server_time + 2
        expect_that("R.3b.d", "`ends_at`", opened.ends_at, f"{days or 30} days after {before!r}", is_near)
    for days in (0, -1, 366):
        alice.refused("R.3b.d", opening.with_members(ticket_days=days), "invalid_input", field="ticket_days")
    alice.do(to(rest.JOIN, join_secret=opened.ticket), "R.3b.d")


@case(
    "S-42", rules=["R.3b.a", "R.3b.e"], needs=["team.take_in"], cost=Cost(commands=25, shares={"alice": Share(teams=1)})
)
def a_take_in_is_checked_in_order(world: World, alice: Principal) -> None:
    """A take-in's name is checked, then its secret, then its retry key, whether or not the server holds the team."""
    foreign = foreign_team(world)
    bad_keys = ("", _key(21), _key(129), _key() + " ", _key() + "\n", _key() + "!", _key() + "\u00e9")

    alice.refused("R.3b.a", _taking("none", team_name="", retry_key="!"), "invalid_input", field="team_name")
    alice.refused("R.3b.a", _taking("none", retry_key="!"), "invalid_input", field="join_secret")
    alice.refused("R.3b.a", _taking(alice.team.secret, team_name=""), "invalid_input", field="team_name")
    alice.refused("R.3b.a", _taking(made_up(alice.team.ref), retry_key="!"), "invalid_input", field="retry_key")
    for secret in (alice.team.secret, foreign.secret):
        for key in bad_keys:
            with world.part(f"a key of {len(key)} characters that ends in {key[-1:]!r}"):
                alice.refused("R.3b.a", _taking(secret, retry_key=key), "invalid_input", field="retry_key")
    for length in (22, 128):
        alice.do(_taking(alice.team.secret, retry_key=_key(length)), "R.3b.a")

    alice.do(leave_team())
    long_ref = unique("team") + "a" * 300
    answer = served_or_refused("R.3b.a", alice, _taking(made_up(long_ref)), "invalid_input")
    if isinstance(answer, Refusal):
        expect("4.3.f", "`details.field` for a long `team_ref`", answer.error.detail("field"), "join_secret")
    else:
        expect("4.4.10.u", "a long `team_ref` that was taken in", answer.result.team_ref, long_ref)


@case("S-43", rules=["R.3b.b", "R.3.a"], needs=["team.take_in"], cost=Cost(spent_accounts=4))
def a_take_in_can_be_made_again(world: World, stranger: Principal) -> None:
    """With its retry key, a take-in gives the same owner a new credential each time, and ends the one before."""
    team = foreign_team(world)
    taking = _taking(team.secret, team_name=team.name, retry_key=_key())
    owner = latest = sign_up(stranger, taking)
    session = owner.session("R.3.a")

    for presenting in (None, unknown_credential(), owner.credential):
        earlier, latest = latest, sign_up(stranger, taking.with_members(team_name="other"), "R.3b.b", presenting)
        same = {"principal_ref": owner.ref, "team_name": team.name, "taken_in": False, "owner": True}
        expect_members("R.3b.b", "a take-in made again", latest.result, **same)
        expect_unknown("R.3b.b", stranger, earlier.credential, team.ref)
        stranger.do(latest.signed(to(rest.HEARTBEAT, session_id=session, heartbeat={})), "R.3b.b")

    roster = stranger.do(latest.signed(to(rest.MEMBERS, team_ref=team.ref))).members
    expect("R.3b.b", "the roster", [each.principal_ref for each in roster], [owner.ref])


def _expect_plain_join(what: str, owner: SignUp, request: Post[Any], *others: str) -> SignUp:
    """`others` are further principals that it must not be taken for."""
    joined = sign_up(owner.caller, request, "R.3b.c")
    is_new = joined.ref not in (owner.ref, *others)
    expect_that("R.3b.c", f"who came in with {what}", joined.ref, "a new principal", is_new)
    expect_members("R.3b.c", f"a take-in with {what}", joined.result, taken_in=False, owner=False)
    owner.caller.do(joined.signed(to(rest.LEAVE, team_ref=joined.result.team_ref)))
    owner.session("R.3b.c")
    return joined


@case("S-44", rules=["R.3b.c"], needs=["team.take_in"], cost=Cost(commands=25, spent_accounts=5))
def a_retry_key_is_for_one_take_in(world: World, alice: Principal, stranger: Principal) -> None:
    """Another key, or the key with a ticket, a wrong secret or a known credential, gets nobody the owner's place."""
    team, key, other = foreign_team(world), _key(), _key()
    owner = sign_up(stranger, _taking(team.secret, retry_key=key))

    joined = _expect_plain_join("another key", owner, _taking(team.secret, retry_key=other))
    _expect_plain_join("that other key again", owner, _taking(team.secret, retry_key=other), joined.ref)
    ticket = stranger.do(owner.signed(to(rest.OPEN_MOVE, team_ref=team.ref))).ticket
    _expect_plain_join("the key and a ticket", owner, _taking(ticket, retry_key=key))
    wrong = _taking(made_up(team.ref), retry_key=key).with_credential(None)
    stranger.refused("R.3b.c", wrong, "conflict", reason="other_join_secret")

    alice.do(leave_team())
    known = alice.do(_taking(team.secret, retry_key=key), "R.3b.c")
    expect_members(
        "R.3b.c", "a take-in with the key and a known credential", known, principal_ref=alice.ref, owner=False
    )
    owner.session("R.3b.c")
    again = sign_up(stranger, _taking(team.secret, retry_key=key), "R.3b.b")
    expect_members("R.3b.c", "the take-in made again, after those", again.result, principal_ref=owner.ref)


@case(
    "S-45",
    rules=["R.3b.c", "R.3b.b"],
    needs=["team.take_in"],
    cost=Cost(spent_accounts=4, shares={"alice": Share(teams=1)}),
)
def a_retry_key_has_its_bounds(world: World, alice: Principal, stranger: Principal) -> None:
    """A known principal's take-in keeps no key. A key outlasts a transfer, but not a ban or a rotation."""
    alice.do(leave_team())
    alices = _taking(foreign_team(world, "alices").secret, retry_key=_key())
    alice.do(alices)
    came_in = sign_up(stranger, alices, "R.3b.c").ref
    expect_that("R.3b.c", "who came in with a known principal's key", came_in, "a new principal", came_in != alice.ref)
    if not can_try(world, "team.admin", "R.3b.c"):
        return

    team, key = foreign_team(world), _key()
    taking = _taking(team.secret, retry_key=key)
    first, heir = sign_up(stranger, taking), sign_up(stranger, _taking(team.secret))
    stranger.do(first.signed(to(rest.TRANSFER, team_ref=team.ref, principal_ref=heir.ref)))
    again = sign_up(stranger, taking, "R.3b.b").result
    expect_members("R.3b.b", "a take-in made again after a transfer", again, principal_ref=first.ref, owner=False)

    revoking = heir.signed(to(rest.REVOKE, team_ref=team.ref, principal_ref=first.ref))
    stranger.do(revoking.with_members(ban=True))
    banned, wrong = (
        stranger.refused("R.3b.c", each.with_credential(None), "conflict")
        for each in (taking, _taking(made_up(team.ref)))
    )
    expect_identical("R.3b.c", "the refusals of a banned principal's key and of a wrong secret", banned, wrong)
    stranger.do(revoking)
    secret = stranger.do(heir.signed(to(rest.ROTATE, team_ref=team.ref))).join_secret
    _expect_plain_join("the key after a rotation", heir, _taking(secret, retry_key=key), first.ref)


@case("S-46", rules=["4.4.10.u", "4.4.10.a"], needs=["team.take_in"], cost=Cost(shares={"alice": Share(teams=3)}))
def a_team_keeps_whatever_ref_it_comes_with(world: World, alice: Principal) -> None:
    """A team is taken in under the ref in its secret, even one that this server would never have issued."""
    name, team_ref = unique("a"), alice.team.ref

    for ref in (f"{name}.example", f"{name}.EXAMPLE", f"{name}/%41\u00e9"):
        alice.do(to(rest.LEAVE, team_ref=team_ref))
        taken = alice.do(_taking(secret := made_up(team_ref := ref)), "4.4.10.u")
        expect_members("4.4.10.u", "`team/take-in`", taken, team_ref=ref, taken_in=True)
        expect_members("4.4.10.u", "the roster", alice.do(to(rest.MEMBERS, team_ref=ref), "4.4.10.u"), team_ref=ref)
        joined = alice.do(to(rest.JOIN, join_secret=secret), "4.4.10.a")
        expect_members("4.4.10.a", "a join with that secret", joined, team_ref=ref)
        alice.send(alice.session(), inbox := alice.session())
        expect("4.4.10.u", "`team_ref` of a message", [each.team_ref for each in alice.receive(inbox).values()], [ref])
