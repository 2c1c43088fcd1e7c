"""`session register`, and the members that it stores."""

from msgspec import UNSET

from conformance.checks.invalid import Bad, bad_choices, bad_numbers
from conformance.checks.leases import expect_lease
from conformance.checks.listing import found_in
from conformance.checks.records import FIRST_VALUES, NULLABLE, SECOND_VALUES, expect_stored
from conformance.checks.requests import supported
from conformance.checks.texts import WIDE
from conformance.checks.unadvertised import advise_on_record
from conformance.protocol.commands import (
    close,
    heartbeat,
    register,
    unique,
)
from conformance.protocol.constants import MAX_TOKEN_COUNT
from conformance.protocol.violation import expect, expect_members, expect_that, show
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("C-10", rules=["4.4.3.a", "4.4.2.b", "4.2.d", "J.g", "4.1.f", "4.1.g", "4.1.h"], cost=Cost(commands=2))
def a_new_session_has_the_default_lease(world: World, alice: Principal) -> None:
    """A new session is active, is not a resumed one, and has the default lease."""
    session = alice.do(register())

    expect("4.5.8.a", "`state` of a busy session", session.state, "active")
    expect("4.2.d", "`resumed` of a new session", session.resumed, False)
    expect("4.4.2.b", "`lease_seconds`", session.lease_seconds, world.lease.default_seconds)
    expect_lease("4.4.2.b", session, world.lease.default_seconds)


@case("C-11", rules=["4.5.8.e"], cost=Cost(commands=4))
def names_are_not_keys(alice: Principal) -> None:
    """Two registrations under one name make two sessions."""
    first = alice.register(session_name="twin")
    second = alice.do(register(session_name="twin", lease_seconds=first.lease_seconds), "4.5.8.e")

    differs = first.session_id != second.session_id
    expect_that("4.5.8.e", "the second `session_id`", second.session_id, "a new id", differs)
    listing = alice.sessions()
    for session in (first, second):
        found_in("4.5.8.e", alice, listing, session)


@case("C-42", rules=["4.4.2.c", "4.4.4.a"], needs=["session.inbound"])
def the_inbound_policy_is_stored(alice: Principal) -> None:
    """`inbound` is stored at registration, and a heartbeat changes it."""
    session = alice.register(inbound="hold")
    expect("4.4.2.c", "`inbound` in the result", session.inbound, "hold")
    expect("4.4.2.c", "`inbound` in the list", alice.record(session.session_id).inbound, "hold")

    alice.do(heartbeat(session.session_id, inbound="refuse"))
    expect("4.4.4.a", "`inbound` after a heartbeat", alice.record(session.session_id).inbound, "refuse")


@case(
    "C-44",
    rules=["4.4.2.c", "4.4.2.d", "4.4.4.a", "4.4.4.b", "4.5.11.a"],
    needs=["session.model", "session.context_used_tokens"],
)
def the_model_and_token_count_are_stored(world: World, alice: Principal) -> None:
    """`model` and `context_used_tokens` are stored, changed by a heartbeat, and validated."""
    first = {"model": "model-one[1m]", "context_used_tokens": 123456}
    second = {"model": "model-two", "context_used_tokens": 654321}
    registered = alice.register(**first)
    session = registered.session_id
    expect_members("4.4.2.c", "the result", registered, **first)
    expect_members("4.4.2.c", "the record", alice.record(session), **first)

    alice.do(heartbeat(session, **second))
    expect_members("4.4.4.a", "the record after a heartbeat", alice.record(session), **second)
    alice.do(heartbeat(session))
    expect_members("4.4.4.b", "the record after an empty heartbeat", alice.record(session), **second)

    longest = WIDE * world.limits.max_model_chars
    alice.refused("4.5.11.a", register(model=longest + WIDE), "invalid_input", field="model")
    expect("4.4.2.c", "a `model` at its cap", alice.do(register(model=longest), "4.4.1.e").model, longest)
    alice.refused("4.4.2.d", register(context_used_tokens=-1), "invalid_input", field="context_used_tokens")


@case("X-40", rules=["4.4.2.a", "4.3.f", "4.3.e"])
def a_registration_needs_its_required_members(world: World, alice: Principal) -> None:
    """Each required member of a registration must be there, not empty, of the right type and a known value."""
    required = supported(alice, dict(register().document))
    table = bad_choices(alice) + [Bad("4.4.2.a", member, "") for member in ("harness", "harness_version")]
    table += [Bad("4.4.2.a", member, None, is_mistyped=True) for member in required]
    table += [Bad("4.4.2.a", member, 7, is_mistyped=True) for member in ("harness", "harness_version")]
    table += [
        Bad("4.4.2.c", member, ["text"], is_mistyped=True) for member in supported(alice, dict.fromkeys(NULLABLE))
    ]

    for member in required:
        with world.part(f"no `{member}`"):
            alice.refused("4.4.2.a", register().without(member), "invalid_input", field=member)
    _expect_refused_registrations(alice, table)


@case("X-41", rules=["4.4.2.b", "4.4.2.d", "4.3.f", "4.3.e"])
def numbers_are_refused_not_adjusted(alice: Principal) -> None:
    """A lease or a token count that is out of range, or no integer, is refused rather than clamped or rounded."""
    _expect_refused_registrations(alice, bad_numbers(alice))


def _expect_refused_registrations(owner: Principal, table: list[Bad]) -> None:
    for bad in table:
        with owner.world.part(str(bad)):
            refusal = owner.refused(bad.rule, register(**{bad.member: bad.value}), "invalid_input", field=bad.field)
            # The driver looks for echoed text. A number this long cannot stand in an error by chance either.
            if isinstance(bad.value, int) and bad.value > 2**32:
                is_silent = str(bad.value) not in show(refusal.error)
                source = "the request" if owner.world.is_server else "stdin"
                expect_that("4.3.e", "the error", refusal.error, f"no value from {source}", is_silent)
    mine = [each for each in owner.sessions("--include-offline").sessions if each.principal_ref == owner.ref]
    expect(table[0].rule, "the sessions after refused registrations", mine, [])


@case("X-42", rules=["4.4.2.b", "4.4.2.c", "4.4.2.d"])
def numbers_at_their_bounds_are_kept(world: World, alice: Principal) -> None:
    """A lease within the range is granted as asked, and token counts of 0 and 2^53 - 1 are stored exactly."""
    lease = world.lease

    for seconds in sorted({lease.min_seconds, (lease.default_seconds + lease.max_seconds) // 2, lease.max_seconds}):
        session = alice.do(register(lease_seconds=seconds), "4.4.2.b")
        expect("4.4.2.b", "`lease_seconds` granted", session.lease_seconds, seconds)
        expect_lease("4.4.2.b", session, seconds)

    with world.part("token counts", "4.4.2.c", "4.4.2.d"):
        world.require("session.context_used_tokens")
        for count in (0, MAX_TOKEN_COUNT):
            session = alice.do(register(context_used_tokens=count), "4.4.2.d")
            for record in (session, alice.record(session.session_id)):
                expect("4.4.2.c", "`context_used_tokens`", record.context_used_tokens, count)


@case("X-43", rules=["4.4.2.c", "4.4.3.a", "4.5.8.a", "4.2.d", "4.4.3.d"])
def a_registration_is_stored_whole(alice: Principal, bob: Principal) -> None:
    """Every member is accepted, and those that are advertised come back exactly, to the owner and to a teammate."""
    for values, state in ((FIRST_VALUES, "idle"), (SECOND_VALUES, "active")):
        harness = {"harness": unique("harness"), "harness_version": unique("v")}
        request = register(lease_seconds=alice.world.lease.max_seconds, human_label=alice.label or "", **harness)
        registered = alice.do(request.with_members(**values), "4.4.2.c")
        session = registered.session_id
        views = {"the result": registered, "the owner's list": alice.record(session), "bob's list": bob.record(session)}

        for view, record in views.items():
            expect_stored("4.4.2.c", view, alice, record, values)
            advise_on_record(alice.world, record)
            expect("4.5.8.a", f"`state` of a session that is {values['activity']}, in {view}", record.state, state)
            expect_members("4.4.3.a", view, record, principal_ref=alice.ref, is_self=False)
            optional = {**harness, "human_label": alice.label}
            reported = {name: value for name, value in optional.items() if value and getattr(record, name) is not UNSET}
            expect_members("4.4.3.a", view, record, **reported)
            is_the_same = abs(record.lease_until - registered.lease_until) <= 1
            expect_that("4.4.3.a", f"`lease_until` in {view}", record.lease_until, "the one granted", is_the_same)


@case("X-44", rules=["4.5.8.e"])
def a_name_never_takes_over_a_session(alice: Principal, bob: Principal) -> None:
    """A name that a teammate has, or that a closed session had, still makes a new session and leaves the old alone."""
    same = register(session_name="twin", lease_seconds=alice.world.lease.max_seconds)
    closed = alice.do(same).session_id
    alice.do(close(closed))

    sessions = [principal.do(same, "4.5.8.e") for principal in (alice, bob, alice)]

    expect("4.5.8.e", "how many ids four registrations got", len({closed, *(each.session_id for each in sessions)}), 4)
    listing = alice.sessions()
    expect("4.5.8.e", "the live record of the closed session", listing.find(closed), None)
    for session in sessions:
        expect("4.5.8.e", "`session_name`", found_in("4.5.8.e", alice, listing, session).session_name, "twin")
