"""Lists, and writes that touch many records, past the sizes at which backends page or give up."""

from conformance.checks.admission import OWN_TEAM
from conformance.checks.channels import ByCommand, ByWatch, Channel
from conformance.checks.gaps import can_try
from conformance.checks.listing import expect_on_roster, roster_of
from conformance.checks.requests import STDIN_COMMANDS
from conformance.lending.bounds import Share
from conformance.protocol import administration
from conformance.protocol.commands import ack, join_team, leave_team, send
from conformance.protocol.shapes import SessionList
from conformance.protocol.violation import expect
from conformance.world.case import DEFAULT_LOG_LEVEL, Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_PAGES = (20, 50, 100, 1000)
# A real backend gives one principal 120 sessions an hour.
_SESSIONS_EACH = 112
_SENDS_A_SESSION = 13


@case("X-175", rules=["4.4.8.b", "4.5.3.b", "4.4.9.h"], env=DEFAULT_LOG_LEVEL)
def a_long_ack_sorts_every_id(world: World, alice: Principal) -> None:
    """An ack of over a thousand ids sorts them all, and acknowledges those just past each size of a page."""
    sender, inbox = alice.session(), alice.session()
    channels: list[Channel] = [ByCommand(alice, inbox)]
    if can_try(world, STDIN_COMMANDS, "4.4.9.h"):
        channels.append(ByWatch(alice, inbox))

    for channel in channels:
        real = [alice.send(sender, inbox) for _ in _PAGES]
        ids = list({world.unknown_like(real[0]) for _ in range(_PAGES[-1] + 200)})
        unknown = set(ids)
        for position, message in zip(_PAGES, real, strict=True):
            ids.insert(position, message)
        answer = channel.ack(*ids)
        expect("4.4.8.b", f"`acked` of {len(ids)} ids", set(answer.acked), set(real))
        expect(
            "4.4.8.b",
            f"how many of {len(ids)} ids are wrongly in or not in `unknown`",
            len(unknown ^ set(answer.unknown)),
            0,
        )
    expect("4.5.3.b", "the inbox after those acks", alice.inbox(inbox), set())


def _live_among(listing: SessionList, sessions: set[str]) -> int:
    return sum(record.session_id in sessions and record.state != "offline" for record in listing.sessions)


@case("X-176", rules=["4.4.10.h", "4.4.10.p"], needs=OWN_TEAM, waits=30, env=DEFAULT_LOG_LEVEL)
def a_large_team_is_listed_and_swept_whole(world: World) -> None:
    """The roster of a team of over a hundred has them all, and a sweep revokes them all."""
    world.require_principals(_PAGES[2] + 2)
    owner = world.founder("owner")
    members = [world.joiner(f"member{number}", owner.team) for number in range(_PAGES[2] + 1)]

    if has_roster := can_try(world, "team.roster", "4.4.10.h"):
        expect_on_roster(owner, *members)
    if can_try(world, "team.admin", "4.4.10.p"):
        expect("4.4.10.p", "`revoked` of a sweep", owner.do(administration.sweep(1), "4.4.10.p").revoked, len(members))
        if has_roster:
            expect("4.4.10.p", "the roster after the sweep", set(roster_of(owner)), {owner.ref})


@case(
    "X-177",
    rules=["4.4.3.c", "4.4.10.f", "4.4.10.o"],
    needs=OWN_TEAM,
    waits=100,
    env=DEFAULT_LOG_LEVEL,
    cost=Cost(shares={"member": Share(sessions=_SESSIONS_EACH)}),
)
def a_thousand_sessions_are_listed_and_closed(world: World) -> None:
    """A list of over a thousand sessions is whole or says so, and a leave or a revocation closes over a hundred."""
    world.require_principals(_PAGES[-1] // _SESSIONS_EACH + 2)
    owner = world.founder("owner")
    members = [world.joiner(f"member{number}", owner.team) for number in range(_PAGES[-1] // _SESSIONS_EACH + 1)]
    sessions = {member: {member.session() for _ in range(_SESSIONS_EACH)} for member in members}

    listing = owner.sessions("--include-offline")
    missing = set().union(*sessions.values()) - {record.session_id for record in listing.sessions}
    expect("4.4.3.c", f"`truncated` of a list that lacks {len(missing)} sessions", listing.truncated, bool(missing))

    leaver, revoked, *others = members
    for member in (leaver, *others):  # The others make room, in case the list is cut short.
        member.do(leave_team())
    leaver.do(join_team(owner.team.secret))
    expect("4.4.10.f", "how many sessions outlived a leave", _live_among(owner.sessions(), sessions[leaver]), 0)
    if can_try(world, "team.admin", "4.4.10.o"):
        owner.do(administration.revoke(revoked.ref))
        revoked.do(join_team(owner.team.secret))
        expect("4.4.10.o", "how many outlived a revocation", _live_among(owner.sessions(), sessions[revoked]), 0)


@case(
    "X-178",
    rules=["4.4.9.d", "4.5.4.d", "4.5.3.a", "4.5.12.g"],
    waits=60,
    env=DEFAULT_LOG_LEVEL,
    cost=Cost(shares={"bob": Share(sends=60), "dave": Share(sends=60)}),
)
def a_hundred_messages_push_nothing_out(world: World, alice: Principal, bob: Principal, dave: Principal) -> None:
    """After over a hundred messages a watch still emits, and the first one's key, ack and `reply_to` still work.

    On a server: after over a hundred messages, the first one's key, ack and `reply_to` still work.
    """
    inbox, first_sender = alice.session(), alice.session()
    watches = alice.any_watch(inbox)
    first = alice.do(keyed := send(first_sender, inbox, idempotency_key="key")).message_id
    alice.do(ack(inbox, first))
    straggler = alice.send(first_sender, inbox)

    for principal in (bob, dave) * (_PAGES[2] // _SENDS_A_SESSION // 2 + 1):
        sender = principal.session()
        sent = [principal.send(sender, inbox, idempotency_key=f"key {n}") for n in range(_SENDS_A_SESSION)]
        for watch in watches:
            watch.delivers(*sent, rule="4.4.9.d")
        alice.do(ack(inbox, *sent))

    expect("4.5.2.a", "the inbox", alice.inbox(inbox), {straggler})
    expect("4.5.4.d", "the id of the first send's repeat", alice.do(keyed, "4.5.4.d").message_id, first)
    expect("4.5.3.a", "`acked` for the first message again", alice.do(ack(inbox, first)).acked, [first])
    alice.do(send(inbox, first_sender, reply_to=first), "4.5.12.g")
