"""`describe`: what an adapter says about itself and about a profile."""

from typing import Any

from conformance.checks.gaps import can_try
from conformance.checks.locality import expect_local_describe
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command, describe, describe_profile, join_team, leave_team
from conformance.protocol.shapes import V1_LIMITS, Limits
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.rebinding import files_naming_team, overwrite
from conformance.world.world import World

_EDITED = "The suite wrote to files itself in this case, which the script does not."


@case("C-01", rules=["4.2.a", "4.4.1.a", "4.4.1.c", "4.4.1.d", "4.1.e"], only="adapter", cost=Cost(commands=2))
def describe_needs_no_profile(world: World, stranger: Principal) -> None:
    """`describe` answers without a profile, reads no stdin and creates nothing."""
    offline = describe().with_env(BRIGADE_TEST_OFFLINE="1")

    for command in (offline, offline.holding_stdin()):
        expect("4.4.1.c", "the state of no profile", stranger.do(command, "4.2.a").profile.state, "unconfigured")
        expect("4.2.a", "what `describe` created", world.dirs.created_files(), [])
    expect("4.2.a", "what the run's first `describe` created", world.advertised.created_by_describe, ())


@case("C-07", rules=["4.4.1.c", "4.4.1.d", "4.4.10.f", "4.4.10.g"], only="adapter")
def profile_state_follows_membership(world: World, stranger: Principal) -> None:
    """A profile goes from `unconfigured` to `joined`, to `not_member` on leaving, and back."""
    expect("4.4.1.c", "the state of no profile", stranger.profile().state, "unconfigured")

    owner = world.founder("owner") if world.offers("team.create") else world.member("owner")
    joined = {"state": "joined", "team_ref": owner.team.ref, "principal_ref": owner.ref}
    expect_members("4.4.1.c", "a member's profile", owner.profile(), **joined)

    with world.part("leaving and rejoining", "4.4.1.c", "4.4.1.d", "4.4.10.f", "4.4.10.g"):
        world.require("team.create", "team.join")
        owner.do(leave_team())
        expect("4.4.10.f", "the state after leaving", owner.profile().state, "not_member")

        rejoined = owner.do(join_team(owner.team.secret), "4.4.10.g")
        expect_members("4.4.10.g", "the rejoin", rejoined, rejoined=True, principal_ref=owner.ref)
        expect_members("4.4.1.c", "the profile after rejoining", owner.profile(), **joined)


@case("C-18", rules=["4.4.1.b", "4.4.1.a"], only="adapter", cost=Cost(commands=1))
def describe_is_complete(world: World, stranger: Principal) -> None:
    """`describe` gives every limit, lease and retention figure, and the required capability."""
    # The shape of the result, which the driver checks, demands all 23 numbers and `message.receive`.
    stranger.do(describe(), "4.2.a")

    first = world.advertised.capabilities
    expect_that("4.4.1.a", "the run's first `capabilities`", first, "`message.receive`", "message.receive" in first)


@case("X-01", rules=["4.4.1.e"], only="adapter")
def the_limits_are_those_of_version_1(stranger: Principal) -> None:
    """Every advertised limit has the value that version 1 fixes."""
    limits = stranger.do(describe()).limits

    expect_members(
        "4.4.1.e", "`limits`", limits, **{name: getattr(V1_LIMITS, name) for name in Limits.__struct_fields__}
    )


@case("X-02", rules=["4.2.a", "4.4.1.c", "4.4.1.d"], only="adapter")
def describe_is_local_in_every_state(world: World, stranger: Principal, alice: Principal) -> None:
    """In each state of a profile, `describe` creates nothing and makes no network call."""
    absent = world.dirs.root / "absent"
    nowhere = describe().with_env(BRIGADE_CONFIG_DIR=str(absent / "config"), BRIGADE_STATE_DIR=str(absent / "state"))
    stranger.do(nowhere, "4.2.a")
    alice.attempt(describe_profile().with_env(BRIGADE_STATE_DIR=str(absent / "state")))
    expect("4.2.a", "whether `describe` made the directories that it was told of", absent.exists(), False)

    expect_local_describe(stranger, "unconfigured")
    expect_local_describe(alice, "joined")
    if can_try(world, "team.join", "4.2.a", "4.4.1.c", "4.4.1.d"):
        alice.do(leave_team())
        expect_local_describe(alice, "not_member")


@case("X-03", rules=["4.2.a"], only="adapter")
def describe_survives_bad_local_input(alice: Principal) -> None:
    """With a bad profile name, a bad log level or a damaged profile, `describe` succeeds or says `config`."""

    def succeeds_or_says_config(what: str, command: Command[Any]) -> None:
        answer = alice.attempt(command)
        if isinstance(answer, Refusal):
            expect("4.2.a", f"the error code of `describe` with {what}", answer.error.code, "config")

    succeeds_or_says_config("a bad profile name", describe_profile().with_env(BRIGADE_PROFILE="no/such name"))
    succeeds_or_says_config("a bad log level", describe_profile().with_env(BRIGADE_LOG_LEVEL="loud"))
    for path in files_naming_team(alice.team.ref, alice.environment.config, alice.environment.home):
        whole = path.read_bytes()
        alice.world.runner.transcript.own_acts.add("limit", _EDITED)
        overwrite(path, whole[: len(whole) // 2])
        succeeds_or_says_config("half a profile", describe_profile())
        overwrite(path, whole)
