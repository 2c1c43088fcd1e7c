"""`team join`: for a profile, or for the team that this checkout's file names."""

from urllib.parse import urlsplit

from bap_harness import files
from bap_harness.adapter import choice
from bap_harness.adapter.client import Adapter
from bap_harness.commands import output, secrets, selection
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import sanitise
from bap_harness.invocation import Arguments, Invocation, usage
from bap_harness.pipeline.notices import quoted
from bap_harness.teams import file as team_file
from bap_harness.teams import store

_DEAD_CREDENTIAL = ("unauthenticated", "unauthorized", "config")


def join(call: Invocation, words: list[str]) -> int:
    given = Arguments(words, ["profile", "secret-file", "label"], ["prompt"])
    piped = not (call.stdin.isatty() or "secret-file" in given)
    for_profile = "profile" in given or "prompt" in given or piped
    if not for_profile and (directory := team_file.find(call.cwd)):
        _join_for_checkout(call, given.alone(), team_file.read(directory))
    elif "secret-file" in given:
        request = {"join_secret": secrets.read(call, given.alone()["secret-file"]), **labelled(given)}
        route = selection.profile_route(call, selection.profile_name(call, given))
        _report(call, Adapter(call, route).ask("team join", request=request), "joined")
    elif for_profile:
        route = selection.profile_route(call, selection.profile_name(call, given))
        return Adapter(call, route).pass_through(["team", "join", *Arguments(words, ["profile"]).rest])
    else:
        message = f"this checkout has no {team_file.NAME}: to join with a profile, give --prompt or --secret-file"
        raise HarnessError("config", message, "team_file_missing")
    return 0


def labelled(given: Arguments) -> Json:
    return {"human_label": given["label"]} if given["label"] else {}


def _join_for_checkout(call: Invocation, given: Arguments, team: team_file.TeamFile) -> None:
    teams, key = store.TeamStore(selection.config_dir(call)), store.key_for(team)
    adapter = Adapter(call, choice.for_team(teams.config_dir, key, team.adapter))
    pin, binding = teams.pins().get(team.directory), teams.binding(key)
    moved = pin is not None and store.key_in(pin) != key
    if not moved and binding and _is_for(binding, team) and _credential_works(adapter):
        if store.agrees(pin, team) and store.agrees(binding, team):
            _report(call, binding, "already joined")
            return
        _get_consent(call, team)
        teams.bind(key, team)
        result = binding
    else:
        if "secret-file" not in given and not call.stdin.isatty():
            raise usage("joining this team takes its secret: give --secret-file")
        _get_consent(call, team)
        from_file = "secret-file" in given
        secret = secrets.read(call, given["secret-file"]) if from_file else secrets.ask_without_echo(call, "Secret:")
        result = join_with_secret(adapter, teams, team, secret, given)
    teams.pin(team)
    _report(call, result, "joined")


def _is_for(binding: Json, team: team_file.TeamFile) -> bool:
    return store.agrees({**binding, "publishable_key": team.publishable_key}, team)


def _credential_works(adapter: Adapter) -> bool:
    try:
        adapter.ask("session list")
    except HarnessError as error:
        if error.code not in _DEAD_CREDENTIAL:
            raise
        return False
    return True


def _get_consent(call: Invocation, team: team_file.TeamFile) -> None:
    host = sanitise.line(urlsplit(team.url).hostname or "")
    named = f"{quoted(team.team_name)} ({sanitise.shell_word(team.team_ref)})"
    call.tell(f"This checkout names the team {named} at {host}, through the adapter {team.adapter}.")
    if secrets.ask(call, "Connect its sessions to it? [y/N]").lower() not in ("y", "yes"):
        raise usage("declined, so nothing was changed", "declined")


def join_with_secret(
    adapter: Adapter, teams: store.TeamStore, team: team_file.TeamFile, secret: str, given: Arguments
) -> Json:
    if (team_ref := team_file.team_ref_of(secret)) is None:
        raise HarnessError("invalid_input", "that is not a join secret", "malformed_secret", field="join_secret")
    if team_ref != team.team_ref:  # Or a repository could have another team's secret sent to a url of its choice.
        raise HarnessError(
            "invalid_input", "the secret is not for the team that the file names", "secret_team_mismatch"
        )
    state, was_member = adapter.describe().profile["state"], teams.binding(adapter.route.profile) is not None
    if state == "unconfigured" or not (state == "joined" or was_member):  # To init is to give up the principal.
        init_profile(adapter, team)
    backend = {name: value for name in ("url", "publishable_key", "certificate") if (value := team.identity[name])}
    result = adapter.ask("team join", request={"join_secret": secret, **labelled(given), "backend": backend})
    bind(teams, adapter.route.profile, team, result, given)
    return result


def init_profile(adapter: Adapter, team: team_file.TeamFile) -> None:
    """Tells the adapter where its backend is. One that has none takes no url, and the `profile` verbs are optional."""
    url, key = ["--url", team.url], ["--key", team.publishable_key]
    for flags in [url + key] * bool(team.publishable_key) + [url, []]:
        try:
            adapter.ask("profile init", "--force", *flags)
        except HarnessError as error:
            if error.code != "usage":
                raise
        else:
            return


def bind(teams: store.TeamStore, profile: str, team: team_file.TeamFile, result: Json, given: Arguments) -> None:
    told = {name: files.text_at(result, name) for name in ("team_name", "principal_ref")}
    teams.bind(profile, team, **told, **labelled(given))


def _report(call: Invocation, result: Json, what: str) -> None:
    team = {name: files.text_at(result, name) for name in ("team_ref", "team_name", "principal_ref")}
    output.answer(call, team, [f"{what} team {quoted(team['team_name'])} ({sanitise.shell_word(team['team_ref'])})"])
