"""Argv, stdin and the environment."""

import re
import uuid
from typing import Any

from msgspec.structs import replace

from conformance.checks.gaps import can_join, can_join_without_hook, can_try
from conformance.checks.requests import (
    accepted,
    carried,
    core_requests,
    refused,
    refused_for_argv,
    refused_without_a_team,
)
from conformance.protocol.commands import (
    Command,
    bare,
    close,
    create_team,
    describe,
    describe_profile,
    join_team,
    leave_team,
    list_sessions,
    padded,
    receive,
    register,
    roster,
    send,
    watch,
)
from conformance.protocol.constants import (
    MAX_INPUT_BYTES,
)
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import expect, expect_members, expect_that, show
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

# How Python, Go, Rust, Node and the JVM report a crash.
_STACK_TRACE = re.compile(
    rb"^Traceback \(most recent call last\)|^goroutine \d+ \[|^panic: |^thread '.*' panicked at "
    rb"|^\s+at .*:\d+(:\d+)?\)?$",
    re.MULTILINE,
)


@case("C-02", rules=["4.1.a", "4.1.d", "4.3.a", "4.3.b", "4.3.c", "4.6.a", "4.1.l"])
def bad_argv_and_bad_stdin_are_refused(stranger: Principal, alice: Principal) -> None:
    """An unknown verb or flag is `usage`; malformed, oversize or empty input is `invalid_input`.

    On a server: a malformed or empty body is `invalid_input`.
    """
    if not alice.world.is_server:
        stranger.refused("4.1.a", bare("session frobnicate"), "usage")
        stranger.refused("4.1.a", describe().with_flags("--no-such-flag"), "usage")

    reason = alice.refused("4.1.d", register().with_stdin(b"{"), "invalid_input").error.detail("reason")
    expect_that("4.3.h", "`details.reason` for a lone brace", reason, "a reason", bool(reason))
    if not alice.world.is_server:
        alice.refused("4.1.d", register().with_stdin(padded(register().document, MAX_INPUT_BYTES + 1)), "invalid_input")
    alice.refused("4.1.d", register().with_stdin(b""), "invalid_input")


@case("C-06", rules=["4.6.b", "R.3.e"], cost=Cost(commands=4))
def commands_need_a_profile(world: World, stranger: Principal) -> None:
    """Without a profile, a session or message command is `unauthenticated` or `config`, with no stack trace.

    On a server: without a credential, a session or message request is `unauthenticated`.
    """
    one, other = uuid.uuid4().hex, uuid.uuid4().hex

    for command in (list_sessions(), register(), receive(one), send(one, other)):
        with world.part(command.verb):
            stderr = refused_without_a_team(stranger, command, "unauthenticated", "config").stderr
            expect_that("4.6.b", "stderr", stderr, "no stack trace", not _STACK_TRACE.search(stderr))


@case("X-04", rules=["4.1.a"], only="adapter")
def unknown_words_are_usage(alice: Principal) -> None:
    """An unknown or missing group or verb is `usage`."""
    unknown = ["frobnicate", "frobnicate list", "message frobnicate", "team frobnicate", "profile frobnicate"]
    misplaced = ["", "session", "message", "message list", "session lis", "SESSION LIST"]

    for words in unknown + misplaced:
        with alice.world.part(f"the words {words!r}"):
            alice.refused("4.1.a", bare(words), "usage")


@case("X-05", rules=["4.1.a"], only="adapter")
def each_verb_takes_only_its_own_flags(world: World, alice: Principal) -> None:
    """A flag that a core command is not given is `usage`, as is a missing `--session`; neither has any effect."""
    own, other = alice.session(), alice.session()
    given = {"session list": ["--session", "--include-offline"], "message receive": ["--limit"]}

    for command in (describe(), *core_requests(own, other)):
        for flag in (["--no-such-flag"], ["--session", own], ["--include-offline"], ["--limit", "5"]):
            if flag[0] not in (*command.flags, *given.get(command.verb, ())):
                with world.part(f"`{command.verb} {flag[0]}`"):
                    refused_for_argv("4.1.a", alice, command.with_flags(*flag))
        if "--session" in command.flags:
            with world.part(f"`{command.verb}` without `--session`"):
                refused("4.1.a", alice, replace(command, flags=()), "usage")
    for flags in (["--help"], ["--include-off"], ["--session"]):
        with world.part(f"`session list {flags[0]}`"):
            alice.refused("4.1.a", list_sessions(*flags), "usage")

    listing = alice.sessions()
    expect(
        "4.1.a",
        "the live sessions afterwards",
        {each.session_id for each in listing.sessions if each.principal_ref == alice.ref},
        {own, other},
    )
    expect("4.1.a", "the inbox afterwards", alice.inbox(other), set())


@case("X-06", rules=["4.1.b", "4.1.f", "4.1.g"], only="adapter")
def every_command_takes_the_common_flags(world: World, alice: Principal) -> None:
    """Every command takes `--profile`, over `BRIGADE_PROFILE`, and `--log-level`, which leaves stdout alone."""
    own, other, profile = alice.session(), alice.session(), alice.environment.variables["BRIGADE_PROFILE"]
    team_verbs: dict[str, Command[Any]] = {"team.roster": roster(), "team.join": leave_team()}
    requests = [
        describe_profile(),
        *core_requests(own, other),
        *(each for name, each in team_verbs.items() if can_try(world, name, "4.1.b", "4.1.f", "4.1.g")),
    ]

    for level in ("error", "warn", "info", "debug"):
        alice.do(list_sessions("--log-level", level), "4.1.b")
        alice.do(list_sessions().with_env(BRIGADE_LOG_LEVEL=level), "4.1.b")
    alice.do(list_sessions().with_env(BRIGADE_LOG_LEVEL=None), "4.1.g")
    for command in requests:
        with world.part(f"`{command.verb}`"):
            flagged = command.with_flags("--profile", profile, "--log-level", "info")
            accepted("4.1.b", alice, flagged.with_env(BRIGADE_PROFILE="elsewhere"))


@case("X-07", rules=["4.1.b", "4.4.1.a"], only="adapter", cost=Cost(spent_accounts=2))
def profiles_in_one_directory_are_apart(world: World, alice: Principal) -> None:
    """The profile is `--profile`, else `BRIGADE_PROFILE`, else `default`, and each has its own state."""
    name = alice.environment.variables["BRIGADE_PROFILE"]

    def expect_profile(command: Command[Any], **expected: object) -> None:
        expect_members("4.1.b", "the profile", alice.do(command, "4.1.b").profile, **expected)

    expect_profile(describe_profile(), name=name, state="joined")
    expect_profile(describe_profile().with_env(BRIGADE_PROFILE="second"), name="second", state="unconfigured")
    expect_profile(describe_profile().with_flags("--profile", "second"), name="second", state="unconfigured")
    expect_profile(describe_profile().with_env(BRIGADE_PROFILE=None), name="default")
    alice.refused("4.1.b", list_sessions().with_env(BRIGADE_PROFILE="second"), "unauthenticated", "config")

    binding: dict[str, Command[Any]] = {}
    if can_try(world, "team.create", "4.1.b") and name != "default":
        binding["default"] = create_team()
    if can_join(world, alice.team, "4.1.b"):
        binding["second"] = join_team(alice.team.secret)
    if binding and not can_join_without_hook(world, "a second profile", "4.1.b"):
        binding = {}
    for other, command in binding.items():
        bound = alice.do(command.with_flags("--profile", other, "--log-level", "warn"), "4.1.b")
        selected = describe_profile().with_env(BRIGADE_PROFILE=None if other == "default" else other)
        expect_profile(selected, team_ref=bound.team_ref, principal_ref=bound.principal_ref)
    expect_profile(describe_profile(), team_ref=alice.team.ref, principal_ref=alice.ref)


@case("X-08", rules=["4.1.e"], only="adapter")
def a_command_without_input_leaves_stdin_alone(world: World, alice: Principal) -> None:
    """Every command that takes no input answers while stdin is held open."""
    session = alice.session()
    requests: list[Command[Any]] = [describe_profile(), list_sessions(), receive(session), close(session)]
    requests += [roster()] * can_try(world, "team.roster", "4.1.e")
    requests += [leave_team()] * can_try(world, "team.join", "4.1.e")

    for command in requests:
        alice.do(command.holding_stdin(), "4.1.e")


@case("X-09", rules=["4.6.b", "4.4.9.b", "4.4.9.f", "R.3.e", "R.3.f"])
def every_verb_needs_a_bound_profile(world: World, stranger: Principal, alice: Principal) -> None:
    """Every session and message verb is refused without a profile, and is `config` after `team leave`.

    On a server: every session and message request needs a credential, and is `unauthorized` after a leave.
    """
    own, other = alice.session(), alice.session()

    def expect_refusals(state: str, principal: Principal, *codes: str) -> None:
        for command in carried(world, core_requests(own, other)):
            with world.part(f"`{command.verb}` {state}"):
                stderr = refused_without_a_team(principal, command, *codes).stderr
                expect_that("4.6.b", "stderr", stderr, "no stack trace", not _STACK_TRACE.search(stderr))

    expect_refusals(
        f"without a {'credential' if world.is_server else 'profile'}", stranger, "unauthenticated", "config"
    )
    with world.part("after `team leave`", "4.6.b", "4.4.9.b", "4.4.9.f"):
        world.require("team.join")
        alice.do(leave_team())
        expect_refusals("after `team leave`", alice, "config")


@case("X-130", rules=["4.1.j"], only="adapter")
def the_profile_flag_can_come_first(world: World, alice: Principal) -> None:
    """`--profile NAME` selects the profile from ahead of the group too, where a harness puts it."""

    def as_a_harness_runs(principal: Principal, command: Command[R_co]) -> Command[R_co]:
        return command.with_profile_ahead(principal.environment.variables["BRIGADE_PROFILE"]).with_env(
            BRIGADE_PROFILE="elsewhere"
        )

    described = alice.do(as_a_harness_runs(alice, describe_profile()), "4.1.j").profile
    expect("4.1.j", "`principal_ref` of the profile that the flag names", described.principal_ref, alice.ref)
    for command in core_requests(alice.session(), alice.session()):
        with world.part(f"`{command.verb}`", "4.1.j"):
            accepted("4.1.j", alice, as_a_harness_runs(alice, command))

    ways_in: list[Command[Any]] = [create_team()] * can_try(world, "team.create", "4.1.j")
    ways_in += [join_team(alice.team.secret)] * can_join(world, alice.team, "4.1.j")
    for command in ways_in:
        with world.part(f"`{command.verb}`", "4.1.j"):
            newcomer = world.blank(command.verb.replace(" ", "-"))
            newcomer.prepare(command)  # A borrowed profile has its name only from now on.
            bound = newcomer.do(as_a_harness_runs(newcomer, command), "4.1.j")
            expect(
                "4.1.j", "`team_ref` of the profile that the flag named", newcomer.profile().team_ref, bound.team_ref
            )


@case("X-131", rules=["4.1.k"], only="adapter")
def an_empty_variable_is_unset(world: World, alice: Principal) -> None:
    """An empty `BRIGADE_LOG_LEVEL` or `BRIGADE_PROFILE` counts as unset."""
    for command in (describe_profile(), register(), watch(alice.session())):
        with world.part(f"`{command.verb}` with an empty `BRIGADE_LOG_LEVEL`", "4.1.k"):
            accepted("4.1.k", alice, command.with_env(BRIGADE_LOG_LEVEL=""))

    unset = alice.do(describe_profile().with_env(BRIGADE_PROFILE=None), "4.1.b").profile
    with world.part("an empty `BRIGADE_PROFILE`", "4.1.k"):
        # An empty name would break the shape of the result, and so be blamed on another rule.
        described = alice.accepted(bare("describe").with_env(BRIGADE_PROFILE=""), "4.1.k").members.get("profile")
        expected = {"name": unset.name, "state": unset.state}
        is_the_same = isinstance(described, dict) and expected.items() <= described.items()
        expect_that("4.1.k", "`profile`", described, f"{show(expected)}, as without the variable", is_the_same)
        alice.do(
            register()
            .with_flags("--profile", alice.environment.variables["BRIGADE_PROFILE"])
            .with_env(BRIGADE_PROFILE=""),
            "4.1.k",
        )
