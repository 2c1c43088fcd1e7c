"""Whether a session belongs to a team, and to which."""

import os

from bap_harness import PROGRAM, config
from bap_harness.adapter import choice
from bap_harness.pipeline.notices import quoted
from bap_harness.teams import file as team_file
from bap_harness.teams import store


class NotAttached(Exception):
    """No failure: the session stays off, and the argument, if there is one, tells the user why."""


def route_for(options: config.Options, config_dir: str, cwd: str) -> choice.Route:
    if options.profile:
        return choice.for_profile(config_dir, options.profile, options.adapter_command)
    if directory := team_file.find(cwd):
        team = team_file.read(directory)
        _check_consent(team, store.TeamStore(config_dir))
        return choice.for_team(config_dir, store.key_for(team), team.adapter, options.adapter_command)
    if os.path.lexists(choice.sidecar_path(config_dir, config.DEFAULT_PROFILE)):
        return choice.for_profile(config_dir, config.DEFAULT_PROFILE, options.adapter_command)
    raise NotAttached


def _check_consent(team: team_file.TeamFile, teams: store.TeamStore) -> None:
    pin = teams.pins().get(team.directory)
    if pin is not None and not store.agrees(pin, team):
        raise NotAttached(
            f"Brigade: not connected: {team_file.NAME} has changed since this checkout was joined. "
            f"Review the change, and run `{PROGRAM} team join` in a terminal."
        )
    if pin is None or not store.agrees(teams.binding(store.key_for(team)), team):
        raise NotAttached(
            f"Brigade: not joined: this repository names the team {quoted(team.team_name)}. "
            f"To join it, run `{PROGRAM} team join` in a terminal."
        )
