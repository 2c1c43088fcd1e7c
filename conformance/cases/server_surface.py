"""What a server says that it has, and the figures that bind it without a `describe`."""

from msgspec import UNSET

from conformance.checks.endpoints import served_or_refused, to, valid_bodies
from conformance.checks.gaps import can_try
from conformance.checks.texts import ASTRAL, NARROW
from conformance.protocol import rest
from conformance.protocol.answers import Success
from conformance.protocol.commands import register, unique
from conformance.protocol.violation import expect, expect_that
from conformance.world.case import case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("S-10", rules=["R.2.a"])
def info_is_public_and_names_no_team(world: World, alice: Principal) -> None:
    """`info` answers with a known credential, an unknown one or none, and says nothing about a team."""
    private = [alice.team.name, alice.team.ref, alice.ref, alice.session()]
    request = to(rest.INFO)
    callers = {
        "known": request,
        "no": request.with_credential(None),
        "unknown": request.with_credential(unique("none")),
    }

    for what, each in callers.items():
        with world.part(f"{what} credential"):
            output = alice.accepted(each, "R.2.a").stdout
            # A short id could stand in a version by chance.
            said = [text for text in private if len(text) >= 8 and text.encode() in output]
            expect("R.2.a", "what `info` says of a team", said, [])


@case("S-11", rules=["R.5.a", "R.5.d"])
def an_optional_part_is_listed_or_absent(world: World, alice: Principal) -> None:
    """Each endpoint of a part that `info` lists serves the owner, and each of any other part is `not_found`."""
    for endpoint, body in valid_bodies(alice).items():
        request = to(endpoint, **body)
        with world.part(f"`{endpoint.path}`"):
            if endpoint.capability and not world.advertises(endpoint.capability):
                alice.refused("R.5.a", request, "not_found")
                alice.refused("R.5.a", request.with_credential(None), "not_found")
            elif endpoint.capability and can_try(world, endpoint.capability, "R.5.a"):
                alice.do(request, "R.5.a")


@case("S-12", rules=["R.5.b"])
def the_lease_range_is_fixed(world: World, alice: Principal) -> None:
    """A lease is 90 s by default, and can be 30 to 600 s and no other length."""
    lease = world.lease

    expect("R.5.b", "the default lease", alice.do(register()).lease_seconds, lease.default_seconds)
    for seconds, step in ((lease.min_seconds, -1), (lease.max_seconds, 1)):
        expect("R.5.b", "the lease granted", alice.do(register(lease_seconds=seconds), "R.5.b").lease_seconds, seconds)
        alice.refused("R.5.b", register(lease_seconds=seconds + step), "invalid_input")


@case("S-13", rules=["R.5.c", "R.5.d"])
def a_harness_may_have_a_long_name(world: World, alice: Principal) -> None:
    """`harness` and `harness_version` take 256 code points. A longer one is kept whole or refused, and never cut."""
    for member in ("harness", "harness_version"):
        for text in (ASTRAL * rest.LEAST_HARNESS_CAP, NARROW * (rest.LEAST_HARNESS_CAP + 1), NARROW * 70_000):
            request = to(rest.REGISTER, team_ref=alice.team.ref, **register(**{member: text}).document)
            with world.part(f"`{member}` of {len(text)} code points"):
                codes = ["invalid_input"] * (len(text) > rest.LEAST_HARNESS_CAP)
                if isinstance(answer := served_or_refused("R.5.c", alice, request, *codes), Success):
                    for record in (answer.result, alice.record(answer.result.session_id)):
                        # A record need not have the member at all (4.4.3.a).
                        if (kept := getattr(record, member)) is not UNSET:
                            expect_that("R.5.c", f"the length of `{member}`", len(kept), "the text sent", kept == text)
