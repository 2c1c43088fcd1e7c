"""Which profile, configuration and adapter a command means."""

from bap_harness import config, files
from bap_harness.adapter import choice
from bap_harness.errors import HarnessError, Json
from bap_harness.invocation import Arguments, Invocation, usage
from bap_harness.state.maps import Maps, SessionMap
from bap_harness.teams import file as team_file
from bap_harness.teams import store

FLAGS = ("profile", "team")


def own_session(call: Invocation) -> SessionMap:
    if not call.in_session:
        raise HarnessError("config", "this command works only inside a Claude Code session", "not_in_session")
    return Maps.of_session(call.env).require()


def config_dir(call: Invocation) -> str:
    """A session's commands do not see the plugin's options, so the hook has written down which directory it used."""
    if not call.in_session:
        return config.config_dir(call.env)
    maps = Maps.of_session(call.env)
    if session := maps.read():
        return session.config_dir
    return maps.config_dir_at_start() or config.config_dir(call.env)


def profile_name(call: Invocation, given: Arguments) -> str:
    named = given["profile"] if "profile" in given else config.own_variable(call.env, "PROFILE") or None
    return config.DEFAULT_PROFILE if named is None else config.checked_profile(named)


def profile_route(call: Invocation, profile: str) -> choice.Route:
    session = Maps.of_session(call.env).read() if call.in_session else None
    if session and session.team_key == profile:
        return session.route
    return choice.for_profile(config_dir(call), profile)


def route(call: Invocation, given: Arguments) -> choice.Route:
    """For a command on a team that is already joined."""
    if call.in_session:
        if "profile" in given or "team" in given:
            raise usage("a session has one team, so --team and --profile are for a terminal")
        return own_session(call).route
    if "profile" in given and "team" in given:
        raise usage("--profile and --team exclude each other")
    teams = store.TeamStore(config_dir(call))
    bindings = teams.bindings()
    if "team" not in given and ("profile" in given or config.own_variable(call.env, "PROFILE") or not bindings):
        return profile_route(call, profile_name(call, given))
    key = _named(bindings, given["team"]) if "team" in given else _implied(bindings, teams, call.cwd)
    return choice.for_team(teams.config_dir, key, bindings[key]["adapter"])


def _named(bindings: dict[str, Json], wanted: str) -> str:
    for member in ("team_ref", "team_name"):
        if keys := [key for key, binding in bindings.items() if files.text_at(binding, member) == wanted]:
            return _only(keys)
    raise HarnessError("config", "no joined team has that ref or name: `team list` shows them", "team_unknown")


def _implied(bindings: dict[str, Json], teams: store.TeamStore, cwd: str) -> str:
    pin = teams.pins().get(team_file.find(cwd) or "")
    return key if pin and (key := store.key_in(pin)) in bindings else _only(list(bindings))


def _only(keys: list[str]) -> str:
    if len(keys) > 1:
        raise HarnessError("config", "several teams fit: choose with --team and a ref of `team list`", "team_ambiguous")
    return keys[0]
