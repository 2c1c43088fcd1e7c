"""Creating, joining and leaving a team."""

from conformance.driver.principal import Principal
from conformance.driver.world import World
from conformance.protocol.commands import create_team, join_team, leave_team, list_sessions, receive, send, unique
from conformance.protocol.constants import EXIT_STATUS
from conformance.protocol.join_secrets import made_up, team_ref_of
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.runner.case import case
from conformance.steps.listing import expect_unlisted, listed
from conformance.steps.prompts import expect_prompt_refused_on_a_pipe
from conformance.steps.uniformity import expect_distinct, expect_identical


@case("C-03", rules=["4.2.d", "4.4.10.a", "4.4.10.c", "4.4.1.d"], needs=["team.create"])
def creating_a_team_binds_the_profile(world: World, stranger: Principal) -> None:
    """`team create` gives a secret that names the new team, and binds the profile to that team."""
    name, label = unique("team"), "founder@example.com"

    created = stranger.do(create_team(team_name=name, human_label=label))

    expect("4.2.d", "`team_name`", created.team_name, name)
    expect("4.4.10.a", "the team in the join secret", team_ref_of(created.join_secret or ""), created.team_ref)
    bound = {"team_ref": created.team_ref, "team_name": name, "principal_ref": created.principal_ref}
    expect_members("4.4.1.d", "the founder's profile", stranger.profile(), state="joined", human_label=label, **bound)
    expect_prompt_refused_on_a_pipe(world.blank("prompted"), create_team())


@case("C-03b", rules=["4.4.10.e"], needs=["team.create"])
def a_bound_profile_stays_bound(world: World) -> None:
    """A bound profile can neither create a second team nor join another."""
    owner = world.founder("owner")

    owner.refused("4.4.10.e", create_team(), "conflict", reason="profile_bound")
    elsewhere = join_team(made_up(world.unknown_like(owner.team.ref)))
    if world.offers("team.join"):
        owner.refused("4.4.10.e", elsewhere, "conflict", reason="profile_bound")
    else:
        # The rules of `team join` bind only an adapter that advertises it, so any refusal will do.
        owner.refused("4.4.10.e", elsewhere, *EXIT_STATUS)

    bound = {"state": "joined", "team_ref": owner.team.ref, "principal_ref": owner.ref}
    expect_members("4.4.10.e", "the profile", owner.profile(), **bound)


@case("C-04", rules=["4.5.7.c", "4.2.d", "4.4.10.a", "4.4.10.c", "4.4.10.d", "4.4.10.e"], needs=["team.join"])
def joining_takes_the_right_secret(world: World, stranger: Principal) -> None:
    """The secret admits a newcomer; a wrong one and an unknown team's are refused alike."""
    team = world.founder("owner").team
    for_no_team = join_team(made_up(world.unknown_like(team.ref)))

    joined = stranger.do(join_team(team.secret))
    expect_members("4.2.d", "a first join", joined, team_ref=team_ref_of(team.secret), rejoined=False)
    expect_members("4.4.1.c", "the profile", stranger.profile(), state="joined", principal_ref=joined.principal_ref)

    wrong_secret = world.blank("guesser").refused("4.5.7.c", join_team(made_up(team.ref)), "unauthorized")
    unknown_team = world.blank("wanderer").refused("4.5.7.c", for_no_team, "unauthorized")
    expect_identical("4.5.7.c", "the refusals of a wrong secret and of an unknown team", wrong_secret, unknown_team)

    malformed = world.blank("typist").refused("4.4.10.a", join_team("zqxj"), "invalid_input", field="join_secret")
    output = malformed.stdout + malformed.stderr
    expect_that("4.3.e", "the output for a malformed secret", output, "no echo of it", b"zqxj" not in output)
    expect_distinct("4.4.10.a", wrong_secret, malformed)

    bad_backend = world.blank("hoster").refused("4.4.10.d", join_team(team.secret, backend="text"), "invalid_input")
    if bad_backend.error.detail("field") != "backend":
        world.note("the refusal of a `backend` that is a string does not name it in `details.field`")
    expect_prompt_refused_on_a_pipe(world.blank("prompted"), join_team(team.secret))
    stranger.refused("4.4.10.e", for_no_team, "conflict", reason="profile_bound")


@case("C-08", rules=["4.4.10.f", "4.4.10.g", "4.5.7.b", "4.4.9.f", "4.6.b"], needs=["team.join"])
def a_member_can_leave_and_come_back(world: World) -> None:
    """Leaving ends the member's watch and hides its sessions; rejoining restores the same principal."""
    owner, leaver = world.founder("owner"), world.blank("leaver")
    joined = leaver.do(join_team(owner.team.secret))
    expect("4.2.d", "`rejoined` of a first join", joined.rejoined, False)
    sender, session = owner.session(), leaver.session()
    watch = leaver.watch(session)
    owner.record(session)

    left = leaver.do(leave_team(), "4.4.10.f")
    expect_members("4.2.d", "`team leave`", left, team_ref=joined.team_ref, principal_ref=joined.principal_ref)
    watch.refusal("4.5.7.b", "unauthorized", within=world.adapter.delivery_seconds)

    expect("4.4.10.f", "the state after leaving", leaver.profile().state, "not_member")
    leaver.refused("4.6.b", list_sessions(), "config")
    leaver.refused("4.6.b", receive(session), "config")
    expect_unlisted("4.5.7.b", owner, session, "belongs to a former member", "--include-offline")

    to_leaver = owner.refused("4.5.7.b", send(sender, session), "not_found")
    to_nobody = owner.refused("4.5.6.b", send(sender, world.unknown_like(session)), "not_found")
    expect_identical("4.5.6.b", "sends to a former member and to nobody", to_leaver, to_nobody)
    expect_distinct("4.5.8.c", to_nobody, owner.refused("4.5.8.c", send(owner.closed_session(), sender), "conflict"))

    leaver.do(leave_team(), "4.4.10.f")
    rejoined = leaver.do(join_team(owner.team.secret), "4.4.10.g")
    expect_members("4.4.10.g", "the rejoin", rejoined, rejoined=True, principal_ref=joined.principal_ref)
    listed("4.4.10.g", owner, leaver.register())
