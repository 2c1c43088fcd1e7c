"""Join secrets stay off argv, output and disk. The driver searches every case's streams and files as well."""

import os
import time
from pathlib import Path
from typing import Any

from msgspec import UNSET

from conformance.checks.gaps import can_try
from conformance.checks.requests import core_requests, refused_for_argv
from conformance.checks.secret_files import new_path, secret_in, stale_file
from conformance.processes.directories import entries_under
from conformance.protocol.administration import close_move, move, moved, open_move, revoke, rotate, take_in, transfer
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import (
    Command,
    bare,
    create_team,
    describe,
    describe_profile,
    join_team,
    leave_team,
    list_sessions,
    roster,
    unique,
)
from conformance.protocol.constants import (
    EXIT_STATUS,
)
from conformance.protocol.join_secrets import PREFIX, made_up
from conformance.protocol.shapes import (
    TeamCreated,
)
from conformance.protocol.violation import expect_that
from conformance.world.case import case
from conformance.world.leaks import search_files
from conformance.world.principal import Principal
from conformance.world.world import World


@case("C-05", rules=["4.5.14.a", "4.5.14.b", "4.1.c", "4.5.14.c"], env={"BRIGADE_LOG_LEVEL": "debug"})
def secrets_stay_off_argv_and_output(world: World) -> None:
    """`--join-secret` is `usage` and is not echoed, and no stream or file holds a secret.

    On a server: no result of a join, a list or a roster holds the join secret.
    """
    started = time.time()
    alice = world.member("alice")
    if has_join := can_try(world, "team.join", "4.5.14.a", "4.5.14.b", "4.1.c"):
        world.member("bob")
    if world.is_server:
        reads: list[Command[Any]] = [
            list_sessions("--session", alice.session()),
            roster(),
            join_team(alice.team.secret),
        ]
        for command in reads:
            alice.do(command)
        return
    value = f"{PREFIX}team.{unique('s')}"
    requests: list[tuple[Principal, Command[Any]]] = [(alice, list_sessions())]
    if has_join:
        requests.append((world.blank("joiner"), join_team(alice.team.secret or value)))

    for principal, command in requests:
        refusal = principal.refused("4.1.c", command.with_flags("--join-secret", value), "usage")
        output = refusal.stdout + refusal.stderr
        expect_that("4.1.c", f"the output of `{command.verb}`", output, "no echo", value.encode() not in output)

    described = alice.accepted(describe_profile())
    output = described.stdout + described.stderr
    expect_that("4.5.14.a", "the output of `describe`", output, "no secret", not world.runner.secrets.find(output))

    # A store that the command line or a variable points to lies outside the directories that the driver searches.
    named = [word.rpartition("=")[2] for word in (*world.adapter.argv[1:], *world.adapter.env.values())]
    for directory in {Path(world.adapter.cwd, word).resolve() for word in named if word}:
        if len(directory.parts) > 2:  # Not all of /tmp or /usr.
            search_files(entries_under(directory), world.runner.secrets, written_since=started)
    with os.scandir(world.adapter.cwd) as beside_the_caller:
        search_files(beside_the_caller, world.runner.secrets, written_since=started)


@case("X-21", rules=["4.1.c", "4.5.14.a"], only="adapter")
def no_command_takes_a_secret_on_argv(world: World, alice: Principal, stranger: Principal) -> None:
    """`--join-secret` is `usage` on every command, in both spellings, and its value is not echoed."""
    own, other = alice.session(), alice.session()
    secret = alice.team.secret or made_up(alice.team.ref)
    # From here on the driver finds an echo on any stream, whole or as the last part alone.
    world.runner.secrets.learn(secret)
    path = new_path(world)
    team_verbs: list[tuple[str, Principal, Command[Any]]] = [
        ("team.create", stranger, create_team()),
        ("team.join", stranger, join_team(secret)),
        ("team.roster", alice, roster()),
        *(("team.admin", alice, each) for each in (rotate(path), revoke(alice.ref), transfer(alice.ref))),
        *(("team.move", alice, each) for each in (move(path), moved())),
        *(("team.take_in", alice, each) for each in (take_in(secret), open_move(path), close_move())),
        ("team.join", alice, leave_team()),
    ]
    requests = [(alice, command) for command in (describe(), *core_requests(own, other), bare("profile status"))]
    capabilities = dict.fromkeys(capability for capability, _, _ in team_verbs)
    tried = [capability for capability in capabilities if can_try(world, capability, "4.1.c", "4.5.14.a")]
    requests += [(principal, command) for capability, principal, command in team_verbs if capability in tried]

    for principal, command in requests:
        for flags in (["--join-secret", secret], [f"--join-secret={secret}"]):
            with world.part(f"`{command.verb}`", "4.1.c", "4.5.14.a"):
                refusal = refused_for_argv("4.1.c", principal, command.with_flags(*flags))
                output = refusal.stdout + refusal.stderr
                expect_that(
                    "4.1.c", "the output", output, "no echo of the value", not world.runner.secrets.find(output)
                )


@case("X-22", rules=["4.4.10.b", "4.5.14.b", "4.4.10.aa"], needs=["team.create"], only="adapter")
def the_secret_can_go_to_a_file(world: World, stranger: Principal) -> None:
    """`--secret-file` gets the secret, with mode 0600, and stdout does not. A bad path is refused."""
    fresh, existing = new_path(world), stale_file(world)

    def expect_secret_in(path: Path, created: Success[TeamCreated]) -> str:
        secret = secret_in(path, created.result.team_ref, "4.4.10.b")
        is_silent = created.result.join_secret is UNSET and not world.runner.secrets.find(created.stdout)
        expect_that("4.4.10.b", "stdout", created.stdout, "no `join_secret`", is_silent)
        return secret

    unwritable = create_team().with_flags("--secret-file", str(existing / "below a file"))
    unlucky = world.blank("unlucky")
    unlucky.refused("4.4.10.b", unwritable, *EXIT_STATUS)
    is_stuck = isinstance(again := unlucky.attempt_patiently(create_team()), Refusal) and again.error.code == "conflict"
    world.advise("4.4.10.aa", not is_stuck, "after a `team create` that failed, the next one got `conflict`")

    secret = expect_secret_in(
        fresh, stranger.accepted(create_team().with_flags("--secret-file", str(fresh)), "4.4.10.b")
    )
    if can_try(world, "team.join", "4.4.10.b"):
        world.blank("joiner").do(join_team(secret), "4.4.10.b")

    # An adapter may decline to overwrite a file. If it does overwrite one, the same holds as for a new one.
    answer = world.blank("repeater").attempt_patiently(create_team().with_flags("--secret-file", str(existing)))
    if isinstance(answer, Success):
        expect_secret_in(existing, answer)
