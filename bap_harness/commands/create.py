"""`team create`: for a profile the adapter's own command, and with `--url` one that also writes the team file."""

import os

from bap_harness import files
from bap_harness.adapter import choice, wire
from bap_harness.adapter.client import Adapter
from bap_harness.commands import join, output, secrets, selection
from bap_harness.errors import HarnessError
from bap_harness.frame import sanitise
from bap_harness.invocation import Arguments, Invocation, usage
from bap_harness.pipeline.notices import quoted
from bap_harness.teams import file as team_file
from bap_harness.teams import store


def create(call: Invocation, words: list[str]) -> int:
    given = Arguments(words, ["profile", "url"])
    if "url" in given and "profile" not in given:
        _create_for_checkout(call, words)
        return 0
    given = Arguments(words, ["profile"])
    route = selection.profile_route(call, selection.profile_name(call, given))
    return Adapter(call, route).pass_through(["team", "create", *given.rest])


def _create_for_checkout(call: Invocation, words: list[str]) -> None:
    given = Arguments(words, ["url", "key", "secret-file", "name", "label", "adapter"], ["force"]).alone()
    if not (given["secret-file"] and (given["key"] or given["adapter"] == team_file.KEYLESS_ADAPTER)):
        raise usage(f"--url also needs --secret-file, and --key unless the adapter is {team_file.KEYLESS_ADAPTER}")
    if not given["adapter"]:
        raise usage("no adapter is bundled: give --adapter a name registered by `profile init --adapter NAME=PATH`")
    if (top := team_file.toplevel(call.cwd)) is None:
        raise HarnessError("config", "a team file needs a git checkout", "no_repository")
    if os.path.lexists(path := os.path.join(top, team_file.NAME)) and "force" not in given:
        raise HarnessError("conflict", f"{team_file.NAME} exists: --force replaces it", "team_file_exists")
    secret_file = secrets.checked_path(call, given["secret-file"])
    # All that can be checked is, before a team exists that nobody could use.
    draft = team_file.TeamFile(top, given["adapter"], given["url"], given["key"], "unknown", "")
    team_file.parse(draft.encode(), top)
    teams = store.TeamStore(selection.config_dir(call))
    teams.pins()
    route = choice.for_team(teams.config_dir, teams.new_temporary_profile(), draft.adapter)
    request = {"team_name": given["name"] or _ask_name(call), **join.labelled(given)}

    try:
        join.init_profile(adapter := Adapter(call, route), draft)
        result = adapter.ask("team create", "--secret-file", secret_file, request=request)
    except BaseException:
        teams.discard_profile(route.profile)
        raise
    name = files.text_at(result, "team_name")
    team = draft._replace(team_ref=wire.required(result, "team_ref"), team_name=team_file.shown_name(name))
    join.bind(teams, route.profile, team, result, given)
    teams.rename_profile(route.profile, key := store.key_for(team))
    lines = [f"created team {quoted(name)} ({sanitise.shell_word(team.team_ref)})"]
    adapter = Adapter(call, route._replace(profile=key))
    if adapter.describe().profile["state"] != "joined":
        join.join_with_secret(adapter, teams, team, secrets.read(call, secret_file), given)
        lines.append(f"this adapter's profiles cannot be renamed, so {route.profile} owns the team, and you joined it")
    teams.pin(team)
    files.write(path, team.encode(), 0o644)
    lines.append(f"wrote {team_file.NAME}: commit it, so that teammates can run `team join`")
    lines.append(f"the join secret is in {sanitise.line(secret_file, 1000)}: pass it on privately")
    output.answer(call, {"team_ref": team.team_ref, "team_name": name, "secret_file": secret_file}, lines)


def _ask_name(call: Invocation) -> str:
    if not (name := call.stdin.isatty() and secrets.ask(call, "Team name:")):
        raise usage("the team needs a --name")
    return name
