"""The members that a registration has gained since the first revision."""

from conformance.checks.gaps import can_try
from conformance.checks.invalid import Cap
from conformance.checks.listing import roster_of, row_of
from conformance.checks.texts import ASTRAL, WIDE
from conformance.lending.bounds import NEW
from conformance.obstacles import Unchecked
from conformance.protocol.commands import close, heartbeat, join_team, register, resume
from conformance.protocol.constants import UNPUBLISHED_CAPS
from conformance.protocol.violation import expect
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


def _join_without_a_label(stranger: Principal, owner: Principal) -> str:
    """Returns the label that the adapter gave it all the same, if any."""
    if stranger.has_past:
        why = "it needs a principal that has never had a label; run the case without --adapter-accounts"
        raise Unchecked("option", why)
    stranger.team, stranger.ref = owner.team, stranger.do(join_team(owner.team.secret)).principal_ref
    return stranger.profile().human_label or ""


@case(
    "C-45",
    rules=["4.4.2.f"],
    needs=["session.human_label", "team.roster", "team.join"],
    cost=Cost(shares={"stranger": NEW}),
)
def a_registration_fills_an_empty_label(world: World, stranger: Principal) -> None:
    """A registration's `human_label` becomes the member's label if it has none, and never replaces one."""
    label = _join_without_a_label(stranger, world.founder("owner")) or "first@example.com"

    for given in ({"human_label": "first@example.com"}, {"human_label": "second@example.com"}, {}):
        session = stranger.do(register(**given), "4.4.2.f")
        expect("4.4.2.f", "`human_label` in the result", session.human_label, label)
        expect("4.4.2.f", "`human_label` in the roster", row_of(stranger, roster_of(stranger)).human_label, label)


def _expect_round_trip(owner: Principal, member: str, first: str, second: str) -> None:
    def expect_listed(rule: str, when: str, value: str) -> None:
        expect(rule, f"`{member}` in the list {when}", getattr(owner.record(session.session_id), member), value)

    session = owner.register(**{member: first})
    expect("4.4.2.g", f"`{member}` in the result", getattr(session, member), first)
    expect_listed("4.4.2.g", "after the registration", first)
    owner.do(heartbeat(session.session_id, **{member: second}))
    expect_listed("4.4.4.a", "after a heartbeat", second)
    owner.do(heartbeat(session.session_id))
    expect_listed("4.4.4.b", "after an empty heartbeat", second)

    longest = WIDE * UNPUBLISHED_CAPS[member]
    owner.refused("4.4.2.g", register(**{member: longest + WIDE}), "invalid_input", field=member)
    at_cap = owner.do(register(**{member: longest}), "4.4.2.g")
    expect("4.4.2.g", f"a `{member}` at its cap", getattr(at_cap, member), longest)


@case("C-46", rules=["4.4.2.g", "4.4.4.a", "4.4.4.b"], needs=["session.brigade_version"])
def the_brigade_version_is_stored(alice: Principal) -> None:
    """`brigade_version` is stored, changed by a heartbeat, and capped."""
    _expect_round_trip(alice, "brigade_version", "0.10.0", "0.10.1")


@case("C-47", rules=["4.4.2.g", "4.4.4.a", "4.4.4.b"], needs=["session.sync_peer"])
def the_sync_peer_is_stored(alice: Principal) -> None:
    """`sync_peer` is stored, changed by a heartbeat, and capped."""
    _expect_round_trip(alice, "sync_peer", "syncthing:" + "-".join(["AAAAAAA"] * 8), "syncthing:BBBBBBB-CCCCCCC")


@case(
    "X-90",
    rules=["4.4.2.f", "4.5.11.a", "J.e", "J.f"],
    needs=["session.human_label", "team.join"],
    cost=Cost(shares={"stranger": NEW}),
)
def only_an_accepted_registration_sets_a_label(world: World, stranger: Principal) -> None:
    """A refused, empty or heartbeat's label is not kept. One that is kept shows on that session and later ones."""
    owner, cap = world.founder("owner"), Cap("human_label", world.limits.max_human_label_chars)
    own_label = _join_without_a_label(stranger, owner)
    inbox, earlier = owner.session(human_label="another@example.com"), stranger.session(human_label=None)

    for name, text in cap.over():
        with world.part(name):
            too_long = register(human_label=text)
            cap.expect_details(stranger.refused("4.5.11.a", too_long, "invalid_input", field="human_label"))
    stranger.do(close(stranger.do(register(human_label=""), "4.4.2.f").session_id))
    stranger.do(heartbeat(earlier, human_label="from a heartbeat"), "4.4.2.f")
    if can_try(world, "session.resume", "4.4.2.f"):
        stranger.refused("4.5.8.g", resume(earlier, human_label="from a refused resume"), "conflict")
    expect("4.4.2.f", "the label so far", owner.record(earlier).human_label or "", own_label)

    label = own_label or cap.at(ASTRAL)
    labelling = stranger.do(register(human_label=cap.at(ASTRAL)), "4.4.1.e").session_id
    stranger.do(close(labelling))
    for which, session in (("the session that gave it", labelling), ("a later session", stranger.session())):
        expect("4.4.2.f", f"the label of {which}", owner.record(session).human_label, label)
    # An earlier session, and what it sends, may lack the label.
    expect("4.4.2.f", "the label of an earlier session", owner.record(earlier).human_label or label, label)
    stranger.send(earlier, inbox)
    for message in owner.receive(inbox).values():
        expect("4.4.2.f", "`sender.human_label`", message.sender.human_label or label, label)
    if owner.label:
        expect("4.4.2.f", "a label that the member had before", stranger.record(inbox).human_label, owner.label)
