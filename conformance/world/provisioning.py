"""How a principal becomes a member: by the adapter's `team` verbs, or by the user's `--adapter-setup`."""

import contextlib
import json
from collections.abc import Set

from conformance.obstacles import NotSetUp
from conformance.protocol import commands
from conformance.protocol.constants import EXIT_STATUS
from conformance.world.principal import Principal, Team

_BACKEND_HINT = (
    "The secret is the one that `team create` just gave. Do the two principals share a backend? They have the same "
    "BRIGADE_STATE_DIR and different homes; --adapter-shared-env names a directory that both see."
)


def enrol(principal: Principal, team: Team, team_refs: Set[str], principal_refs: Set[str]) -> None:
    """The refs are those of the world so far, which a set-up hook must not hand out again."""
    if principal.world.adapter.setup:
        _run_setup(principal, team, team_refs, principal_refs)
    elif team.ref:
        join(principal, team)
    else:
        found(principal, team)


def found(principal: Principal, team: Team) -> None:
    _insist_on(principal, "team.create")
    label = label_for(principal)
    created = principal.do(commands.create_team(team_name=team.name, human_label=label))
    team.ref, team.secret = created.team_ref, created.join_secret or ""
    principal.team, principal.ref, principal.label = team, created.principal_ref, label


def join(principal: Principal, team: Team) -> None:
    _insist_on(principal, "team.join")
    label = label_for(principal)
    hint = "" if principal.world.is_server else _BACKEND_HINT
    joined = principal.accepted(commands.join_team(team.secret, human_label=label), hint=hint).result
    principal.team, principal.ref, principal.label = team, joined.principal_ref, label


def tear_down(principal: Principal) -> None:
    world = principal.world
    document = hook_document(principal, getattr(principal, "team", None))
    world.runner.run_hook("--adapter-teardown", world.adapter.teardown, principal.environment, document)


def hook_document(principal: Principal, team: Team | None) -> dict[str, object]:
    return {
        "profile": principal.environment.profile,
        "human_label": label_for(principal),
        "principal_ref": getattr(principal, "ref", None),
        "team_name": team.name if team else None,
        "team_ref": (team.ref or None) if team else None,
    }


def label_for(principal: Principal) -> str:
    return f"{principal.environment.profile}@example.com"


def _insist_on(principal: Principal, capability: str) -> None:
    if not principal.world.offers(capability):
        raise NotSetUp(f"no way to make a member: without `{capability}`, pass --adapter-setup")


def _setup_past_a_rate_limit(principal: Principal, team: Team) -> bytes:
    world, option = principal.world, "--adapter-setup"
    pauses = world.runner.busy.pauses()
    while True:
        try:
            return world.runner.run_hook(
                option, world.adapter.setup, principal.environment, hook_document(principal, team)
            )
        except NotSetUp:
            if (exchange := world.runner.transcript.exchanges[-1]).status != EXIT_STATUS["rate_limited"]:
                raise
        world.wait_out_hook(principal.profile_key(), option, exchange, pauses)


def _run_setup(principal: Principal, team: Team, team_refs: Set[str], principal_refs: Set[str]) -> None:
    world = principal.world
    principal.prepare()
    stdout = _setup_past_a_rate_limit(principal, team)
    world.sign_ups.let_in(principal.profile_key())
    profile = principal.profile()
    if not (profile.team_ref and profile.team_name and profile.principal_ref):
        raise NotSetUp(f"after --adapter-setup, `describe` says {profile.state}, not joined", f"for {principal.name}")
    if team.ref and profile.team_ref != team.ref:
        asked = f"it was asked to put {principal.name} in {team.ref}, not in {profile.team_ref}"
        raise NotSetUp("--adapter-setup chose the wrong team", asked)
    if not team.ref and profile.team_ref in team_refs:
        raise NotSetUp(
            "--adapter-setup was asked for a new team, and reused one", f"{profile.team_ref}, for {principal.name}"
        )
    if profile.principal_ref in principal_refs:
        raise NotSetUp(
            "--adapter-setup gave a profile the `principal_ref` of another principal", f"for {principal.name}"
        )

    team.ref, team.name = profile.team_ref, profile.team_name
    principal.team, principal.ref, principal.label = team, profile.principal_ref, profile.human_label or None
    world.ids.learn({"team_ref": team.ref})
    world.runner.secrets.learn_team(team.ref)
    # The command's output is its own, unless it hands over the team's secret.
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        secret = json.loads(stdout)["join_secret"]
        world.runner.secrets.learn(secret)
        team.secret = secret
