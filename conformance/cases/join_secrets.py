"""Join secrets stay off argv, output and disk. The driver searches every case's streams and files as well."""

import time
from pathlib import Path

from conformance.driver.leaks import search_files
from conformance.driver.seats import entries_under
from conformance.driver.world import World
from conformance.protocol.commands import describe_profile, join_team, list_sessions, unique
from conformance.protocol.join_secrets import PREFIX
from conformance.protocol.violation import expect_that
from conformance.runner.case import case


@case("C-05", rules=["4.5.14.a", "4.5.14.b", "4.1.c"])
def secrets_stay_off_argv_and_output(world: World) -> None:
    """`--join-secret` is `usage` and is not echoed, and no stream or file holds a secret."""
    started = time.time()
    alice = world.member("alice")
    if world.offers("team.join"):
        world.member("bob")
    value = f"{PREFIX}team.{unique('s')}"
    joining = [join_team(value).with_stdin(b"")] * world.offers("team.join")

    for command in (list_sessions(), *joining):
        refusal = alice.refused("4.1.c", command.with_flags("--join-secret", value), "usage")
        output = refusal.stdout + refusal.stderr
        expect_that("4.1.c", f"the output of `{command.verb}`", output, "no echo", value.encode() not in output)

    described = alice.accepted(describe_profile())
    output = described.stdout + described.stderr
    expect_that("4.5.14.a", "the output of `describe`", output, f"no `{PREFIX}`", PREFIX.encode() not in output)

    # A store that the command line or a variable points to lies outside the directories that the driver searches.
    named = [word.rpartition("=")[2] for word in (*world.adapter.argv[1:], *world.adapter.env.values())]
    for directory in (Path(word) for word in named if word.startswith("/") and len(Path(word).parts) > 2):
        search_files(entries_under(directory), world.wire.secrets, written_since=started)
