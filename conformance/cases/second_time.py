"""Each verb again after its inverse, and what must survive each round."""

from typing import Any

from conformance.checks.admission import OWN_TEAM, opened, own_team
from conformance.checks.gaps import can_join, can_try
from conformance.checks.listing import expect_on_roster, expect_unlisted, roster_of
from conformance.checks.secret_files import new_path, planted, planted_ticket
from conformance.lending.bounds import Share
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
from conformance.world.case import DEFAULT_LOG_LEVEL, Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_ROUNDS = ("first", "second", "third")
# With two members more, a team is just over a page of 20. Larger pages cost too many principals for a default run.
_CROWD = 20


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


@case(
    "X-172",
    rules=["4.4.10.o", "4.4.10.p", "4.4.10.r", "4.4.10.s", "4.4.10.t", "4.4.10.x"],
    needs=OWN_TEAM,
    env=DEFAULT_LOG_LEVEL,
    cost=Cost(commands=49, shares={"owner": Share(failed_joins=1), "member": Share(failed_joins=4)}),
)
def an_owner_undoes_and_does_again(world: World) -> None:
    """A ban, a sweep, a transfer, a move and a ticket each work as before once they have been undone.

    On a server: a ban, a sweep, a transfer and a ticket each work as before once they have been undone.
    """
    world.require_any("team.admin", "team.move", "team.take_in")
    owner, member = own_team(world)
    joining = join_team(owner.team.secret)

    def expect_result(rule: str, what: str, command: Command[Any], by: Principal = owner, **members: object) -> None:
        expect_members(rule, what, by.do(command, rule), **members)

    for nth in _ROUNDS[:2] if can_try(world, "team.admin", "4.4.10.o", "4.4.10.p", "4.4.10.r") else ():
        session = member.session()
        expect_result("4.4.10.o", f"the {nth} ban", administration.revoke(member.ref, ban=True), changed=True)
        member.refused("4.4.10.o", list_sessions(), "unauthorized")
        member.refused("4.4.10.o", joining, "unauthorized")
        owner.do(administration.revoke(member.ref), "4.4.10.o")
        member.do(joining, "4.4.10.o")
        member.refused("4.4.10.o", heartbeat(session), "conflict")
        expect_result("4.4.10.p", f"the {nth} sweep", administration.sweep(1), revoked=1)
        member.do(joining, "4.4.10.p")
        for giver, taker in ((owner, member), (member, owner)):
            giver.do(administration.transfer(taker.ref), "4.4.10.r")
        member.refused("4.4.10.r", administration.transfer(member.ref), "unauthorized")
    for nth in _ROUNDS[:2] if can_try(world, "team.move", "4.4.10.s", "4.4.10.t") else ():
        given = {"url": f"https://{nth}.example"} | ({"certificate": "sha256:" + "a" * 64} if nth == "first" else {})
        owner.do(administration.move(planted_ticket(owner)[0], **given), "4.4.10.s")
        record = member.do(administration.moved(), "4.4.10.t")
        expect_members("4.4.10.t", f"the {nth} move", record, moved=True, url=given["url"])
        expect("4.4.10.s", f"the {nth} move's certificate", record.certificate or None, given.get("certificate"))
        owner.do(administration.clear_move(), "4.4.10.t")
        expect_result("4.4.10.t", f"the {nth} move, once cleared", administration.moved(), member, moved=False)
    for nth in _ROUNDS[:2] if can_try(world, "team.take_in", "4.4.10.x") else ():
        member.do(ticketed := join_team(opened(owner)), "4.4.10.w")
        expect_result("4.4.10.x", f"the {nth} `team close-move`", administration.close_move(), closed=True)
        member.refused("4.4.10.x", ticketed, "unauthorized")
    # An adapter may decline to overwrite. If it does overwrite, the search of the files finds any copy that it kept.
    for capability, writing in (("team.take_in", administration.open_move), ("team.admin", administration.rotate)):
        for command in [writing(new_path(world))] * 2 if world.offers(capability) else ():
            owner.attempt(command)
    if world.offers("team.take_in") and world.offers("team.admin"):
        ticketed = join_team(opened(owner))
        owner.do(administration.rotate(new_path(world)))
        owner.refused("4.4.10.n", ticketed, "unauthorized")


@case(
    "X-173",
    rules=["4.5.4.d", "4.5.12.h", "4.5.12.g", "4.5.3.a", "4.5.9.a"],
    needs=["session.resume"],
    env=DEFAULT_LOG_LEVEL,
)
def a_session_comes_back_with_all_it_had(world: World, alice: Principal, bob: Principal) -> None:
    """However a session was closed, and whichever end, it comes back with its mail, acks, keys and hop counts."""
    peer, session = alice.session(), bob.session()
    first = bob.do(keyed := send(session, peer, idempotency_key="key")).message_id
    waiting = {alice.send(peer, session)}
    bob.do(ack(session, done := alice.send(peer, session)))
    ways: dict[str, list[tuple[Principal, Command[Any]]]] = {
        "a close": [(bob, close(session)), (alice, close(peer)), (alice, resume(peer))]
    }
    if can_join(world, bob.team, "4.5.4.d"):
        ways["a leave"] = [(bob, leave_team()), (bob, join_team(bob.team.secret))]
        if can_try(world, "team.admin", "4.5.4.d") and not world.adapter.setup:
            ways["a revocation"] = [(alice, administration.revoke(bob.ref)), (bob, join_team(bob.team.secret))]

    for way, steps in ways.items():
        for principal, command in (*steps, (bob, resume(session))):
            principal.do(command)
        expect("4.5.9.a", f"the inbox after {way}", bob.inbox(session), waiting)
        expect("4.5.4.d", f"the id of a repeat after {way}", bob.do(keyed, "4.5.4.d").message_id, first)
        expect("4.5.3.a", f"`acked` for an earlier message after {way}", bob.do(ack(session, done)).acked, [done])
        # Both messages from the peer answered the first send, so an answer to either is the second hop.
        expect("4.5.12.h", f"the hops of an answer after {way}", bob.do(send(session, peer)).hop_count, 2)
        expect(
            "4.5.12.g",
            f"the hops of a reply after {way}",
            bob.do(send(session, peer, reply_to=done), "4.5.12.g").hop_count,
            2,
        )
    bob.do(keyed)
    expect(
        "4.5.12.h", "the hops of an answer after a repeat of an old send", alice.do(send(peer, session)).hop_count, 3
    )


@case(
    "X-174",
    rules=["4.4.10.m", "4.4.10.r", "4.4.10.w", "4.4.10.t"],
    needs=[*OWN_TEAM, "team.admin"],
    env=DEFAULT_LOG_LEVEL,
)
def each_owners_command_spares_the_rest(world: World) -> None:
    """The secret, the ticket and the record of a move outlast every other command, and a refusal spares a file.

    On a server: the secret and the ticket outlast a transfer, a ban and a sweep.
    """
    owner, member = own_team(world)
    ticket = opened(owner) if can_try(world, "team.take_in", "4.4.10.w") else ""
    if has_move := can_try(world, "team.move", "4.4.10.t"):
        owner.do(administration.move(planted_ticket(owner)[0]))
    kept = planted(world, "kept")

    for command in [administration.rotate(kept)] + [administration.open_move(kept)] * bool(ticket):
        member.refused("4.4.10.m", command, "unauthorized", "config")
        expect("4.4.10.m", f"the file after a refused `{command.verb}`", kept.is_file() and kept.read_text(), "kept\n")
    for principal, each in [
        (owner, administration.transfer(owner.ref)),
        (owner, administration.transfer(member.ref)),
        (member, administration.revoke(owner.ref, ban=True)),
        (member, administration.revoke(owner.ref)),
        (member, administration.sweep(1)),
    ]:
        principal.do(each)

    owner.do(join_team(owner.team.secret), "4.4.10.r")
    if ticket:
        owner.do(leave_team())
        owner.do(join_team(ticket), "4.4.10.w")
    if has_move:
        member.do(administration.rotate(new_path(world)))
        expect("4.4.10.t", "`moved` after all that", owner.do(administration.moved()).moved, True)


@case(
    "X-187",
    rules=["4.5.2.a", "4.5.12.g", "4.4.10.h", "4.4.10.p", "4.4.10.v"],
    needs=OWN_TEAM,
    env=DEFAULT_LOG_LEVEL,
    cost=Cost(commands=49),
)
def what_others_hold_outlasts_a_membership(world: World) -> None:
    """However a membership ends, the member's messages stay and can be answered, and nobody inherits a team."""
    owner, member = own_team(world)
    inbox, third, sent, joining = owner.session(), owner.session(), set(), join_team(owner.team.secret)
    ways: dict[str, tuple[Principal, Command[Any]]] = {"a leave": (member, leave_team())}
    if administers := can_try(world, "team.admin", "4.5.2.a", "4.4.10.p"):
        ways |= {
            "a ban": (owner, administration.revoke(member.ref, ban=True)),
            "a sweep": (owner, administration.sweep(1)),
        }

    for way, (principal, ending) in ways.items():
        sent.add(message := member.send(member.session(), inbox))
        principal.do(ending)
        expect("4.5.2.a", f"the inbox after {way} of the sender", owner.inbox(inbox), sent)
        owner.do(send(inbox, third, reply_to=message), "4.5.12.g")
        if way == "a ban":
            owner.do(administration.revoke(member.ref))
        member.do(joining)

    has_roster = can_try(world, "team.roster", "4.4.10.h")
    crowd = 1
    if administers or has_roster:
        with world.part("a team of over a page", "4.4.10.h", "4.4.10.p"):
            world.require_principals(_CROWD + 2)
            crowd = _CROWD
    others = [world.joiner(f"member{n}", owner.team) for n in range(crowd)]
    if has_roster:
        expect_on_roster(owner, member, *others)
    if administers:
        expect("4.4.10.p", "`revoked` of a sweep", owner.do(administration.sweep(1)).revoked, len(others) + 1)
        others[0].do(joining)
    if can_try(world, "team.take_in", "4.4.10.v"):
        owner.do(leave_team())
        member.do(leave_team())
        back = member.do(administration.take_in(owner.team.secret), "4.4.10.v")
        expect_members("4.4.10.v", "a take-in of a team whose owner has left", back, taken_in=False, owner=False)
