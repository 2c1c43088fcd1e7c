"""The environment of a person at a terminal: only HOME, and several profiles with everyday names."""

import os
from typing import Any

from conformance.checks.gaps import can_join_without_hook, can_try
from conformance.checks.locality import Home
from conformance.checks.requests import WATCH, core_requests
from conformance.checks.secret_files import new_path, secret_in
from conformance.lending.bounds import NEW
from conformance.protocol import administration, commands
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command
from conformance.protocol.shapes import TeamCreated
from conformance.protocol.violation import expect, expect_members
from conformance.world.case import DEFAULT_LOG_LEVEL, Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World

_ONLY_HOME = dict.fromkeys(
    ("BRIGADE_CONFIG_DIR", "BRIGADE_STATE_DIR", "BRIGADE_PROFILE", "BRIGADE_LOG_LEVEL", "TMPDIR")
)
_PROMISES = ("4.2.a", "4.5.14.a", "4.5.14.b")
# They differ in ways that a careless file name loses, or look like something else on a command line.
_NAMES = ("work", "work.eu", "work.us", "my-team", "my_team", "session", "2024", "Work-" + "x" * 59)


def _is_refused(principal: Principal, command: Command[Any], what: str) -> bool:
    """No rule says that an adapter must cope, but one that does not has to say `config`."""
    answer = principal.attempt_patiently(command)
    is_refused = isinstance(answer, Refusal) and answer.error.code == "config"
    principal.world.advise("4.1.o", not is_refused, f"{what} is answered with `config`")
    return is_refused


@case(
    "X-180",
    rules=["4.1.g", "4.1.m", *_PROMISES, "4.1.o"],
    needs=["team.create"],
    env=_ONLY_HOME,
    only="adapter",
    cost=Cost(shares={"stranger": NEW}),
)
def home_is_enough(world: World, stranger: Principal) -> None:
    """With no variable but HOME and PATH, an adapter answers `config`, or works and keeps its promises about files."""
    what = "an environment with only HOME"
    if not can_join_without_hook(world, what, "4.1.g", *_PROMISES):
        return
    home = Home(stranger)
    with home.unchanged_by_describe("it first ran"):
        if _is_refused(stranger, commands.describe_profile(), what):
            return
    home.expect_local_describe("unconfigured")
    home.expect_local_describe("unconfigured", **home.xdg)

    created = stranger.attempt_patiently(commands.create_team())
    if isinstance(created, Refusal):
        if created.error.code != "config":
            stranger.excuse(commands.create_team(), created)
        expect("4.1.m", f"the error code of `team create` in {what}", created.error.code, "config")
        world.advise("4.1.o", False, f"{what} is answered with `config`")
        return
    expect_members("4.1.g", "the profile", stranger.profile(), name="default", team_ref=created.result.team_ref)
    expect("4.1.g", "the profile under another HOME", world.blank("neighbour").profile().state, "unconfigured")
    home.expect_local_describe("joined")
    _handle_secrets(stranger, home, created.result)
    inbox = stranger.session()
    stranger.watch(inbox).delivers(stranger.send(stranger.session(), inbox))


def _handle_secrets(owner: Principal, home: Home, team: TeamCreated) -> None:
    """Gives each verb that reads or writes a secret its chance to keep one. The driver searches HOME afterwards."""
    world, secret, rules = owner.world, team.join_secret or "", ("4.5.14.a", "4.5.14.b")
    debug = ("--log-level", "debug")
    if can_try(world, "team.join", "4.2.a", *rules):
        owner.do(commands.leave_team())
        home.expect_local_describe("not_member")
        owner.do(commands.join_team(secret).with_flags(*debug))
    if can_try(world, "team.take_in", *rules):
        owner.do(administration.take_in(secret).with_flags(*debug))
        owner.do(administration.open_move(path := new_path(world)).with_flags(*debug))
        secret_in(path, team.team_ref)
    if can_try(world, "team.admin", *rules):
        owner.do(administration.rotate(path := new_path(world)).with_flags(*debug))
        secret_in(path, team.team_ref)


@case(
    "X-181",
    rules=["4.1.b", "4.1.j", "4.1.o"],
    needs=["team.join"],
    env=DEFAULT_LOG_LEVEL,
    only="adapter",
    cost=Cost(spent_accounts=len(_NAMES)),
)
def similar_profiles_stay_apart(world: World) -> None:
    """Profiles in one directory are each a principal of their own, however alike or odd their names."""
    owner = world.founder("owner")
    if not can_join_without_hook(world, "further profiles", "4.1.b"):
        return
    refs = {}
    for name in _NAMES:
        if not _is_refused(owner, commands.describe_profile().with_profile_ahead(name), f"the profile name `{name}`"):
            joined = owner.do(commands.join_team(owner.team.secret).with_profile_ahead(name), "4.1.j")
            expect("4.1.b", f"`rejoined` of the new profile `{name}`", joined.rejoined, False)
            refs[name] = joined.principal_ref

    if refs.pop(_NAMES[0], None):
        owner.do(commands.leave_team().with_profile_ahead(_NAMES[0]))
    for name, ref in refs.items():
        profile = owner.do(commands.describe_profile().with_env(BRIGADE_PROFILE=name)).profile
        expect_members("4.1.b", f"the profile `{name}`", profile, name=name, state="joined", principal_ref=ref)


@case("X-186", rules=["4.1.d", "4.1.e", "4.4.9.g"], env=DEFAULT_LOG_LEVEL, only="adapter")
def stdin_need_not_be_a_pipe(world: World, alice: Principal) -> None:
    """A document may come from a file, and a command without one may have /dev/null, at which a watch ends."""
    for command in core_requests(alice.session(), alice.session()):
        with world.part(f"`{command.verb}`", "4.1.d", "4.1.e"):
            if command.takes_input:
                (path := world.dirs.root / "request.json").write_bytes(command.stdin)
                alice.do(command.reading(str(path)), "4.1.d")
            elif command.verb != WATCH:
                alice.do(command.reading(os.devnull), "4.1.e")
            else:
                watch = alice.start_watch(command.reading(os.devnull))
                watch.await_ready_or_end()
                watch.stops("4.4.9.g", "the end of /dev/null")
