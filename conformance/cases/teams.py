"""Creating, joining and leaving a team."""

from typing import Any

from conformance.checks.admission import expect_backend_kept
from conformance.checks.listing import expect_unlisted, listed, roster_of
from conformance.checks.prompts import expect_prompt_refused_on_a_pipe
from conformance.checks.records import expect_label
from conformance.checks.requests import carried, refused, refused_as_foreign, refused_without_a_team
from conformance.checks.revocation import expect_watch_to_end
from conformance.checks.uniformity import expect_distinct, expect_identical
from conformance.lending.bounds import NEW, Share
from conformance.protocol.commands import (
    Command,
    ack,
    close,
    create_team,
    heartbeat,
    join_team,
    leave_team,
    list_sessions,
    receive,
    resume,
    send,
    unique,
    watch,
)
from conformance.protocol.constants import EXIT_STATUS
from conformance.protocol.join_secrets import made_up, team_ref_of
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case(
    "C-03",
    rules=["4.2.d", "4.4.10.a", "4.4.10.c", "4.4.1.d", "4.1.m"],
    needs=["team.create"],
    cost=Cost(shares={"stranger": NEW}),
)
def creating_a_team_binds_the_profile(world: World, stranger: Principal) -> None:
    """`team create` gives a secret that names the new team, and binds the profile to that team.

    On a server: `team/create` gives a secret that names the new team, and keeps the founder's label.
    """
    name, label = unique("team"), "founder@example.com"

    created = stranger.do(create_team(team_name=name, human_label=label))

    expect("4.2.d", "`team_name`", created.team_name, name)
    expect("4.4.10.a", "the team in the join secret", team_ref_of(created.join_secret or ""), created.team_ref)
    bound = {"team_ref": created.team_ref, "team_name": name, "principal_ref": created.principal_ref}
    expect_members("4.4.1.d", "the founder's profile", profile := stranger.profile(), state="joined", **bound)
    expect_label("4.4.1.d", stranger, profile, label)
    if not world.is_server:
        expect_prompt_refused_on_a_pipe(world.blank("prompted"), create_team())


@case("C-03b", rules=["4.4.10.e"], needs=["team.create"], only="adapter", cost=Cost(commands=4))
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


@case(
    "C-04",
    rules=["4.5.7.c", "4.2.d", "4.4.10.a", "4.4.10.c", "4.4.10.d", "4.4.10.e"],
    needs=["team.join"],
    cost=Cost(shares={"stranger": NEW}),
)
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

    if world.is_server:
        return
    bad_backend = world.blank("hoster").refused("4.4.10.d", join_team(team.secret, backend="text"), "invalid_input")
    if bad_backend.error.detail("field") != "backend":
        world.note("the refusal of a `backend` that is a string does not name it in `details.field`")
    expect_prompt_refused_on_a_pipe(world.blank("prompted"), join_team(team.secret))
    stranger.refused("4.4.10.e", for_no_team, "conflict", reason="profile_bound")


@case("C-08", rules=["4.4.10.f", "4.4.10.g", "4.5.7.b", "4.4.9.f", "4.6.b"], needs=["team.join"])
def a_member_can_leave_and_come_back(world: World) -> None:
    """Leaving ends the member's watch and hides its sessions; rejoining restores the same principal.

    On a server: leaving shuts the member out and hides its sessions; rejoining restores the same principal.
    """
    owner, leaver = world.founder("owner"), world.blank("leaver")
    joined = leaver.do(join_team(owner.team.secret))
    expect("4.2.d", "`rejoined` of a first join", joined.rejoined, False)
    sender, session = owner.session(), leaver.session()
    running = leaver.any_watch(session)
    owner.record(session)

    left = leaver.do(leave_team(), "4.4.10.f")
    expect_members("4.2.d", "`team leave`", left, team_ref=joined.team_ref, principal_ref=joined.principal_ref)
    for each in running:
        expect_watch_to_end(world, each)

    expect("4.4.10.f", "the state after leaving", leaver.profile().state, "not_member")
    refused_without_a_team(leaver, list_sessions(), "config")
    refused_without_a_team(leaver, receive(session), "config")
    expect_unlisted("4.5.7.b", owner, session, "belongs to a former member", "--include-offline")

    to_leaver = owner.refused("4.5.7.b", send(sender, session), "not_found")
    to_nobody = owner.refused("4.5.6.b", send(sender, world.unknown_like(session)), "not_found")
    expect_identical("4.5.6.b", "sends to a former member and to nobody", to_leaver, to_nobody)
    expect_distinct("4.5.8.c", to_nobody, owner.refused("4.5.8.c", send(owner.closed_session(), sender), "conflict"))

    leaver.do(leave_team(), "4.4.10.f")
    rejoined = leaver.do(join_team(owner.team.secret), "4.4.10.g")
    expect_members("4.4.10.g", "the rejoin", rejoined, rejoined=True, principal_ref=joined.principal_ref)
    listed("4.4.10.g", owner, leaver.register())


@case("X-28", rules=["4.4.10.e", "4.4.10.g", "4.4.10.a", "4.5.7.c", "4.4.10.ab"], needs=["team.join"])
def a_bound_profile_may_rejoin_its_own_team(world: World) -> None:
    """On a bound profile, a secret of its own team is judged as a rejoin, and another team's real one is `conflict`.

    On a server: a member's second join is a rejoin, and still takes the right secret.
    """
    owner, neighbour = world.founder("owner"), world.founder("neighbour")
    team = owner.team
    member = world.joiner("member", team)

    for principal in (member, owner):
        again = principal.do(join_team(team.secret), "4.4.10.e")
        same = {"principal_ref": principal.ref, "team_ref": team.ref, "team_name": team.name}
        expect_members("4.4.10.g", f"{principal.name}'s second join", again, rejoined=True, **same)
    member.refused("4.5.7.c" if world.is_server else "4.4.10.e", join_team(made_up(team.ref)), "unauthorized")
    if world.is_server:  # Its members may be in several teams.
        return

    member.refused("4.4.10.e", join_team(neighbour.team.secret), "conflict", reason="profile_bound")
    # Split at its last dot, this names a team whose ref only begins like the bound one's.
    member.refused("4.4.10.a", join_team(made_up(f"{team.ref}.x")), "conflict", reason="profile_bound")
    if world.offers("team.create"):
        member.refused("4.4.10.e", create_team().with_flags("--name", "second"), "conflict", reason="profile_bound")

    expect("4.4.10.e", "the team that the member lists afterwards", member.sessions().team_ref, team.ref)
    if world.offers("team.roster"):
        outsiders = roster_of(neighbour).keys() & {member.ref}
        expect("4.4.10.e", "those in the other team who were refused", outsiders, set())
    expect_backend_kept(owner)


@case(
    "X-29",
    rules=["4.4.10.f", "4.4.10.g", "4.5.7.c", "4.5.2.a"],
    needs=["team.join"],
    cost=Cost(shares={"leaver": Share(failed_joins=1)}),
)
def leaving_closes_ones_own_sessions(world: World) -> None:
    """Leaving closes all the leaver's sessions and nothing else, and coming back takes the real secret."""
    owner = world.founder("owner")
    leaver = world.joiner("leaver", owner.team)
    inbox, sessions = owner.register(), [leaver.session(), leaver.session(activity="idle")]
    message = leaver.send(sessions[0], inbox.session_id)
    waiting = owner.send(inbox.session_id, sessions[0])

    leaver.do(leave_team())
    leaver.do(leave_team(), "4.4.10.f")
    listed("4.4.10.f", owner, inbox)
    expect("4.5.2.a", "the inbox, once the sender has left", owner.inbox(inbox.session_id), {message})

    guess = join_team(made_up(owner.team.ref))
    former, outsider = (each.refused("4.5.7.c", guess, "unauthorized") for each in (leaver, world.blank("outsider")))
    expect_identical("4.5.7.c", "the refusals of a former member and of an outsider", former, outsider)

    leaver.do(join_team(owner.team.secret), "4.4.10.g")
    live = {record.session_id for record in owner.sessions().sessions}
    expect("4.4.10.f", "the sessions from before leaving that are live", live.intersection(sessions), set())
    leaver.refused("4.4.10.f", heartbeat(sessions[1]), "conflict")
    kept = {each.message_id for each in leaver.do(receive(sessions[0]), "4.5.9.a").messages}
    expect("4.5.9.a", "the inbox of a session that leaving closed", kept, {waiting})


@case("X-30", rules=["4.5.6.a", "4.4.10.f", "4.2.d"], needs=["team.join"])
def a_leaver_may_join_another_team(world: World) -> None:
    """After leaving, a profile can join another team, where its sessions of the first do not follow it.

    On a server: after leaving, a principal can join another team, where its old sessions do not follow it.
    """
    first, second = world.founder("first"), world.founder("second")
    mover = world.joiner("mover", first.team)
    old = mover.session()
    waiting = first.send(first.session(), old)
    mover.do(leave_team())

    joined = mover.do(join_team(second.team.secret), "4.4.10.f")

    expect_members(
        "4.2.d", "a first join", joined, team_ref=second.team.ref, team_name=second.team.name, rejoined=False
    )
    expect_unlisted("4.5.6.a", second, old, "was registered in another team", "--include-offline")
    inbox = second.session()
    # A backend may judge by the session's own team, of which the mover is no longer a member.
    uses: list[Command[Any]] = [
        receive(old),
        ack(old, waiting),
        heartbeat(old),
        send(old, inbox),
        watch(old),
        close(old),
    ]
    for command in carried(world, uses):
        with world.part(f"`{command.verb}`", "4.5.6.a"):
            refused("4.5.6.a", mover, command, "not_found", "unauthorized")
    second.refused("4.5.6.a", send(inbox, old), "not_found")
    mover.refused("4.5.6.a", send(mover.session(), old), "not_found")
    if world.offers("session.resume"):
        refused_as_foreign("4.5.6.a", mover, resume(old))
