"""What `team create` and `team join` take: documents, flags, prompts and secrets."""

from typing import Any

from msgspec import UNSET

from conformance.checks.gaps import can_try
from conformance.checks.prompts import answer_prompt
from conformance.checks.records import expect_label
from conformance.checks.requests import refused_without_a_team
from conformance.checks.uniformity import expect_identical
from conformance.lending.bounds import Share
from conformance.protocol.commands import (
    Command,
    create_team,
    join_team,
    list_sessions,
)
from conformance.protocol.join_secrets import PREFIX, made_up
from conformance.protocol.violation import expect, expect_that, show
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("X-23", rules=["4.4.10.c", "4.4.10.j"], needs=["team.create"], only="adapter")
def flags_can_stand_in_for_the_document(world: World) -> None:
    """`--name`, with or without `--label`, stands in for a document. Given flags and a document, either counts."""
    named = world.blank("named")
    by_flags = create_team().with_flags("--name", "From Flag").without_input()

    created = named.accepted(by_flags.with_flags("--label", "flag label").with_env(BRIGADE_LOG_LEVEL=None), "4.4.10.c")
    world.advise("4.4.10.j", bool(created.stderr.strip()), "`team create` gave no warning on stderr")
    expect("4.4.10.c", "`team_name` given by `--name`", created.result.team_name, "From Flag")
    expect("4.4.10.c", "`team_name` of the profile", (profile := named.profile()).team_name, "From Flag")
    expect_label("4.4.10.c", named, profile, "flag label")
    unlabelled = world.blank("unlabelled").do(by_flags, "4.4.10.c")
    expect("4.4.10.c", "`team_name` given by `--name` alone", unlabelled.team_name, "From Flag")

    def expect_either(member: Principal, command: Command[Any]) -> None:
        member.do(command.with_members(human_label="stdin label").with_flags("--label", "flag label"), "4.4.10.c")
        name = (profile := member.profile()).team_name
        expect_that("4.4.10.c", "`team_name`", name, "one that was given", name in ("From Flag", "from stdin"))
        expect_label("4.4.10.c", member, profile, "flag label", "stdin label")

    expect_either(world.blank("founder"), create_team(team_name="from stdin").with_flags(*by_flags.flags))
    if can_try(world, "team.join", "4.4.10.c"):
        expect_either(world.blank("joiner"), join_team(created.result.join_secret or ""))


@case("X-24", rules=["4.4.10.c"], needs=["team.create"], only="adapter")
def prompts_work_on_a_terminal(world: World) -> None:
    """On a terminal, `--prompt` asks for the team's name, and for the secret without showing it."""
    with world.part("`team create --prompt`", "4.4.10.c"):
        asking = create_team().with_flags("--prompt", "--label", "founder")
        created, _ = answer_prompt(world.blank("founder"), asking, "typed name", is_secret=False)
        expect("4.4.10.c", "`team_name` as typed", created.team_name, "typed name")

    with world.part("`team join --prompt`", "4.4.10.c"):
        world.require("team.join")
        team = world.founder("owner").team
        joining = join_team(team.secret).with_flags("--prompt", "--label", "joiner")
        joined, shown = answer_prompt(world.blank("joiner"), joining, team.secret, is_secret=True)
        expect_that("4.4.10.c", "the terminal", shown, "no echo of the secret", not world.runner.secrets.find(shown))
        expect("4.4.10.c", "`team_ref`", joined.team_ref, team.ref)


@case("X-25", rules=["4.4.10.d", "4.3.f"], needs=["team.create"])
def team_documents_are_validated(world: World, stranger: Principal) -> None:
    """`team_name` and `join_secret` are required strings, `backend` is an object, and a refusal binds nothing.

    On a server: `team_name` and `join_secret` are required strings, and `human_label` is a string.
    """
    requests: list[tuple[Command[Any], str]] = [(create_team(), "team_name")]
    if can_try(world, "team.join", "4.4.10.d", "4.3.f"):
        joining = join_team(world.founder("owner").team.secret)
        requests.append((joining, "join_secret"))
        for backend in () if world.is_server else (["url"], 7, True):
            with world.part(f"`backend`: {show(backend)}", "4.4.10.d"):
                stranger.refused("4.4.10.d", joining.with_members(backend=backend), "invalid_input")

    for command, member in requests:
        with world.part(f"`{member}`", "4.4.10.d", "4.3.f"):
            for faulty in (command.without(member), command.with_members(**{member: ""})):
                stranger.refused("4.4.10.d", faulty, "invalid_input", field=member)
            for members in ({member: None}, {member: 7}, {"human_label": 7}):
                stranger.refused("4.4.10.d", command.with_members(**members), "invalid_input")
    expect("4.4.10.d", "`team_ref` of the profile after refusals", stranger.profile().team_ref, UNSET)


@case("X-26", rules=["4.4.10.a", "4.3.f"], needs=["team.join"])
def a_malformed_secret_is_invalid_input(world: World, stranger: Principal) -> None:
    """A secret is `brg1.`, a team and a last part, with no space, control or format character anywhere."""
    team = world.founder("owner").team
    head, _, tail = team.secret.rpartition(".")
    malformed = {
        "no prefix": f"{team.ref}.{tail}",
        "another prefix": f"brg2.{team.ref}.{tail}",
        "an upper-case prefix": f"BRG1.{team.ref}.{tail}",
        "one part only": f"{PREFIX}{tail}",
        "an empty team": f"{PREFIX}.{tail}",
        "an empty last part": f"{head}.",
        "a leading space": f" {team.secret}",
        "a trailing line feed": f"{team.secret}\n",
        "a space in the team": f"{head} x.{tail}",
        "a space in the last part": f"{head}.{tail} x",
        "a control character": f"{head}.{tail}\x7f",
        "a format character in the team": f"{head}\u200b.{tail}",
        "a format character in the last part": f"{head}.\u200d{tail}",
    }

    for fault, secret in malformed.items():
        with world.part(f"a secret with {fault}", "4.4.10.a", "4.3.f"):
            stranger.refused("4.4.10.a", join_team(secret), "invalid_input", field="join_secret")


@case("X-27", rules=["4.5.7.c", "4.4.10.a"], needs=["team.join"], cost=Cost(shares={"guesser": Share(failed_joins=3)}))
def only_the_whole_secret_admits(world: World) -> None:
    """A well-formed secret that is nearly right is refused exactly as a made-up one is."""
    team, other_team = world.founder("owner").team, world.founder("neighbour").team
    head, _, tail = team.secret.rpartition(".")
    # The very last character of a base64 text has spare bits, so the one before it is changed.
    changed = tail[:-2] + ("1" if tail[-2:-1] == "0" else "0") + tail[-1]
    near_misses = {
        "a character changed": f"{head}.{changed}",
        "its end missing": f"{head}.{tail[: len(tail) // 2] or changed}",
        "more at its end": f"{team.secret}0000",
        "another team's last part": f"{head}.{other_team.secret.rpartition('.')[2]}",
        "a dot in its team": f"{head}.x.{tail}",
        "a path for its team": f"{PREFIX}../teams/{team.ref}.{tail}",
        "one character a part": f"{PREFIX}q.z",
    }
    # Failed joins may be limited for each principal, so they are shared out.
    guessers = [world.blank(f"guesser{number}") for number in range(3)]
    usual = guessers[-1].refused("4.5.7.c", join_team(made_up(team.ref)), "unauthorized")

    for number, (fault, secret) in enumerate(near_misses.items()):
        with world.part(f"a secret with {fault}", "4.5.7.c", "4.4.10.a"):
            refusal = guessers[number % 3].refused("4.5.7.c", join_team(secret), "unauthorized")
            expect_identical("4.5.7.c", "the refusals of a made-up secret and of this one", usual, refusal)
    expect("4.5.7.c", "`team_ref` of the profile after refusals", guessers[0].profile().team_ref, UNSET)
    refused_without_a_team(guessers[0], list_sessions(), "unauthenticated", "config", rule="4.5.7.c")
    expect("4.2.d", "`rejoined` of a first join after refusals", guessers[0].do(join_team(team.secret)).rejoined, False)
