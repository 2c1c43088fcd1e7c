"""The `team` and `profile` verbs that are the adapter's own. Flags that the harness does not know go to it."""

import json

from bap_harness.adapter import choice
from bap_harness.adapter.client import Adapter
from bap_harness.commands import selection
from bap_harness.errors import HarnessError
from bap_harness.frame import sanitise
from bap_harness.invocation import Arguments, Invocation, usage
from bap_harness.state.maps import Maps

_ON_PROFILE = ("status", "reset", "revoke-credentials")
_ON_TEAM = ("leave", "rotate-secret", "revoke-member", "transfer")


def team(call: Invocation, words: list[str]) -> int:
    verb = words[0] if words else ""
    if verb not in _ON_PROFILE + _ON_TEAM:
        raise usage(f"the verbs are create, join, members, list, {', '.join(_ON_TEAM + _ON_PROFILE)}")
    given = Arguments(words[1:], selection.FLAGS)
    group = "profile" if verb in _ON_PROFILE else "team"
    return Adapter(call, selection.route(call, given)).pass_through([group, verb, *_for_adapter(call, given)])


def profile(call: Invocation, words: list[str]) -> int:
    verb = words[0] if words else ""
    if verb not in ("init", *_ON_PROFILE):
        raise usage(f"the verbs are init, {', '.join(_ON_PROFILE)}")
    given = Arguments(words[1:], ["profile", "adapter"] if verb == "init" else ["profile"])
    if call.in_session and "profile" in given:
        raise usage("a session has one profile, so --profile is for a terminal", "in_session")
    name, config_dir = selection.profile_name(call, given), selection.config_dir(call)
    if call.in_session and (session := Maps.of_session(call.env).read()):
        name = session.team_key
    if "adapter" in given:
        choice.bind(config_dir, name, given["adapter"].strip())
    route = choice.for_profile(config_dir, name) if "adapter" in given else selection.profile_route(call, name)
    if verb == "status":
        (call.tell if call.json else call.print)(sanitise.line(_status_line(route), 2000))
    return Adapter(call, route).pass_through(["profile", verb, *_for_adapter(call, given)])


def _for_adapter(call: Invocation, given: Arguments) -> list[str]:
    """Nobody knows what an adapter's own flags can do."""
    if call.in_session and given.rest:
        raise usage("the adapter's own flags are for a terminal", "in_session")
    return given.rest


def _status_line(route: choice.Route) -> str:
    in_use = f"this session uses {json.dumps(route.command)} (from {route.source})"
    try:
        spec, source = choice.default_of(route.config_dir, route.profile)
    except HarnessError:
        return f"profile {route.profile}: no default adapter; {in_use}"
    line = f"profile {route.profile}: default adapter {spec} (from {source})"
    return line if source == route.source else f"{line}; {in_use}"
