"""How a principal becomes a member: by the adapter's `team` verbs, or by the user's `--adapter-setup`."""

import contextlib
import json

from conformance.driver.obstacles import NotSetUp
from conformance.driver.principal import Principal, Team
from conformance.protocol import commands
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command, R_co
from conformance.protocol.violation import Violation

_BACKEND_HINT = (
    "The secret is the one that `team create` just gave. Do the two principals share a backend? They have the same "
    "BRIGADE_STATE_DIR and different homes; --adapter-shared-env names a directory that both see."
)
_ENV_HINT = (
    "The adapter runs in an environment built from nothing. If it needs a variable of its own, pass it with "
    "--adapter-env, and remember that a harness will not."
)


def enrol(principal: Principal, team: Team) -> None:
    if principal.world.adapter.setup:
        _run_setup(principal, team)
    elif team.ref:
        join(principal, team)
    else:
        found(principal, team)


def found(principal: Principal, team: Team) -> None:
    _insist_on(principal, "team.create")
    label = _label_for(principal)
    created = _provision(principal, commands.create_team(team_name=team.name, human_label=label))
    team.ref, team.secret = created.team_ref, created.join_secret or ""
    principal.team, principal.ref, principal.label = team, created.principal_ref, label


def join(principal: Principal, team: Team) -> None:
    _insist_on(principal, "team.join")
    label = _label_for(principal)
    joined = _provision(principal, commands.join_team(team.secret, human_label=label))
    principal.team, principal.ref, principal.label = team, joined.principal_ref, label


def tear_down(principal: Principal) -> None:
    world = principal.world
    document = hook_document(principal, getattr(principal, "team", None))
    world.wire.run_hook("--adapter-teardown", world.adapter.teardown, principal.seat, document)


def hook_document(principal: Principal, team: Team | None) -> dict[str, object]:
    return {
        "profile": principal.name,
        "human_label": _label_for(principal),
        "principal_ref": getattr(principal, "ref", None),
        "team_name": team.name if team else None,
        "team_ref": (team.ref or None) if team else None,
    }


def _label_for(principal: Principal) -> str:
    return f"{principal.name}@example.com"


def _insist_on(principal: Principal, capability: str) -> None:
    if not principal.world.offers(capability):
        raise NotSetUp(f"no way to make {principal.name} a member: without `{capability}`, pass --adapter-setup")


def _provision(principal: Principal, command: Command[R_co]) -> R_co:
    answer = principal.attempt_patiently(command)
    if not isinstance(answer, Refusal):
        return answer.result
    if answer.error.code == "unavailable":
        raise NotSetUp(f"the backend was unavailable for {principal.name}'s `{command.verb}`: {answer}")
    hint = {"unauthorized": _BACKEND_HINT, "config": _ENV_HINT}.get(answer.error.code, "")
    rule = "4.1.g" if answer.error.code == "config" else command.rule
    raise Violation(rule, f"{principal.name}'s `{command.verb}`", expected="success", actual=str(answer), hint=hint)


def _run_setup(principal: Principal, team: Team) -> None:
    world = principal.world
    stdout = world.wire.run_hook("--adapter-setup", world.adapter.setup, principal.seat, hook_document(principal, team))
    profile = principal.profile()
    if not (profile.team_ref and profile.team_name and profile.principal_ref):
        raise NotSetUp(f"after --adapter-setup, `describe` says that {principal.name} is {profile.state}, not joined")
    if team.ref and profile.team_ref != team.ref:
        raise NotSetUp(f"--adapter-setup was asked to put {principal.name} in {team.ref}, not in {profile.team_ref}")
    if not team.ref and any(other.ref == profile.team_ref for other in world.teams.values()):
        raise NotSetUp(f"--adapter-setup was asked for a new team for {principal.name}, and reused {profile.team_ref}")
    if any(getattr(other, "ref", None) == profile.principal_ref for other in world.principals.values()):
        raise NotSetUp(f"--adapter-setup gave {principal.name} the `principal_ref` of another principal")

    team.ref, team.name = profile.team_ref, profile.team_name
    principal.team, principal.ref, principal.label = team, profile.principal_ref, profile.human_label or None
    world.ids.learn({"team_ref": team.ref})
    world.wire.secrets.learn_team(team.ref)
    # The command's output is its own, unless it hands over the team's secret.
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        secret = json.loads(stdout)["join_secret"]
        world.wire.secrets.learn(secret)
        team.secret = secret
