"""Each verb again after its inverse, and what must survive each round."""

from typing import Any

from conformance.checks.admission import OWN_TEAM, opened, own_team
from conformance.checks.gaps import can_try
from conformance.checks.listing import expect_unlisted, roster_of
from conformance.checks.secret_files import planted_ticket
from conformance.protocol import administration
from conformance.protocol.commands import (
    Command,
    ack,
    close,
    heartbeat,
    join_team,
    leave_team,
    list_sessions,
    resume,
    send,
)
from conformance.protocol.violation import expect, expect_members
from conformance.world.case import DEFAULT_LOG_LEVEL, case
from conformance.world.principal import Principal
from conformance.world.world import World

_ROUNDS = ("first", "second", "third")


@case("X-170", rules=["4.5.8.f", "4.5.8.c", "4.5.8.g", "4.5.4.d"], needs=["session.resume"], env=DEFAULT_LOG_LEVEL)
def a_session_closes_and_resumes_again(alice: Principal) -> None:
    """Each close of a resumed session closes it, and each resume keeps its mail, its acks and its keys."""
    peer, session = alice.session(), alice.session()
    alice.do(ack(session, done := alice.send(peer, session)))
    first = alice.do(keyed := send(session, peer, idempotency_key="key"))
    waiting = set()

    for nth in _ROUNDS:
        alice.do(close(session))
        alice.refused("4.5.8.c", heartbeat(session), "conflict")
        waiting.add(alice.send(peer, session))
        expect_members(
            "4.5.8.f", f"the {nth} resume", alice.do(resume(session), "4.5.8.f"), session_id=session, resumed=True
        )
        expect("4.5.8.f", f"the inbox after the {nth} resume", alice.inbox(session), waiting)

    alice.refused("4.5.8.g", resume(session), "conflict")
    expect("4.5.4.d", "the id of a repeat after three resumes", alice.do(keyed, "4.5.8.f").message_id, first.message_id)
    alice.do(send(session, peer, reply_to=done), "4.5.12.g")
    alice.do(close(session))
    expect("4.5.8.c", "`state` after the last close", alice.record(session).state, "offline")


@case("X-171", rules=["4.4.10.f", "4.4.10.g", "4.4.10.h", "4.5.7.b"], needs=["team.join"], env=DEFAULT_LOG_LEVEL)
def a_member_leaves_and_rejoins_again(world: World) -> None:
    """Each leave of a returned member ends its membership and its sessions, and each return is the same principal's."""
    owner = world.founder("owner")
    leaver, inbox, sent = world.joiner("leaver", owner.team), owner.session(), set()
    has_roster = can_try(world, "team.roster", "4.4.10.h")

    for nth in _ROUNDS:
        sent.add(leaver.send(session := leaver.session(), inbox))
        leaver.do(leave_team(), "4.4.10.f")
        expect("4.4.10.f", f"the profile after the {nth} leave", leaver.profile().state, "not_member")
        expect_unlisted("4.5.7.b", owner, session, f"was its owner's at the {nth} leave", "--include-offline")

        back = leaver.do(join_team(owner.team.secret), "4.4.10.g")
        expect_members("4.4.10.g", f"the {nth} return", back, rejoined=True, principal_ref=leaver.ref)
        leaver.refused("4.4.10.f", heartbeat(session), "conflict")

    expect("4.5.2.a", "the inbox that the leaver sent to", owner.inbox(inbox), sent)
    if has_roster:
        expect("4.4.10.h", "the roster after three returns", set(roster_of(owner)), {owner.ref, leaver.ref})


@case("X-172", rules=["4.4.10.o", "4.4.10.r", "4.4.10.t", "4.4.10.x"], needs=OWN_TEAM, env=DEFAULT_LOG_LEVEL)
def an_owner_undoes_and_does_again(world: World) -> None:
    """A revocation, a ban, a transfer, a move and a ticket each work as before once they have been undone."""
    world.require_any("team.admin", "team.move", "team.take_in")
    owner, member = own_team(world)
    joining = join_team(owner.team.secret)

    def expect_result(rule: str, what: str, command: Command[Any], by: Principal = owner, **members: object) -> None:
        expect_members(rule, what, by.do(command, rule), **members)

    for nth in _ROUNDS[:2] if can_try(world, "team.admin", "4.4.10.o", "4.4.10.r") else ():
        session = member.session()
        expect_result("4.4.10.o", f"the {nth} ban", administration.revoke(member.ref, ban=True), changed=True)
        member.refused("4.4.10.o", list_sessions(), "unauthorized")
        member.refused("4.4.10.o", joining, "unauthorized")
        owner.do(administration.revoke(member.ref), "4.4.10.o")
        member.do(joining, "4.4.10.o")
        member.refused("4.4.10.o", heartbeat(session), "conflict")
        for giver, taker in ((owner, member), (member, owner)):
            giver.do(administration.transfer(taker.ref), "4.4.10.r")
        member.refused("4.4.10.r", administration.transfer(member.ref), "unauthorized")
    for nth in _ROUNDS[:2] if can_try(world, "team.move", "4.4.10.t") else ():
        owner.do(administration.move(planted_ticket(owner)[0], url=(url := f"https://{nth}.example")), "4.4.10.s")
        expect_result("4.4.10.t", f"the {nth} move", administration.moved(), member, moved=True, url=url)
        owner.do(administration.clear_move(), "4.4.10.t")
        expect_result("4.4.10.t", f"the {nth} move, once cleared", administration.moved(), member, moved=False)
    for nth in _ROUNDS[:2] if can_try(world, "team.take_in", "4.4.10.x") else ():
        member.do(ticketed := join_team(opened(owner)), "4.4.10.w")
        expect_result("4.4.10.x", f"the {nth} `team close-move`", administration.close_move(), closed=True)
        member.refused("4.4.10.x", ticketed, "unauthorized")
