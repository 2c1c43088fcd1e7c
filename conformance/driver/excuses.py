"""The refusals that come from how an adapter or its backend is set up, and so break no rule."""

from collections.abc import Set
from typing import Any

from conformance.driver.adapter import Adapter
from conformance.driver.hints import private_variable_hint
from conformance.driver.obstacles import NotSetUp, ServerLacks
from conformance.protocol.administration import ADMIN_VERBS
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command
from conformance.protocol.constants import CAPABILITIES, WAYS_IN

_LACKS = "server_lacks_"
_CAPABILITY_OF = {
    "team create": "team.create",
    "team members": "team.roster",
    **dict.fromkeys(("team join", "team leave"), "team.join"),
    **dict.fromkeys(ADMIN_VERBS, "team.admin"),
    **dict.fromkeys(("team move", "team moved"), "team.move"),
    **dict.fromkeys(("team take-in", "team open-move", "team close-move"), "team.take_in"),
}


def excuse_backend(command: Command[Any], refusal: Refusal, rule: str, served: Set[str]) -> None:
    """Raises if the backend is down from the start, or lacks what the adapter advertises.

    `served` are the verbs that have succeeded in this case.
    """
    code, reason = refusal.error.code, str(refusal.error.detail("reason"))
    if code == "config" and reason.startswith(_LACKS):
        named = (name for name in CAPABILITIES if name.rpartition(".")[2] in reason.removeprefix(_LACKS))
        capability = _CAPABILITY_OF.get(command.verb) or next(named, "CAPABILITY")
        why = f"the backend lacks what the adapter advertises ({reason}); update it, or pass --bap-without={capability}"
        raise ServerLacks(why, rule)
    if code == "unavailable" and all(verb.startswith(("describe", "profile")) for verb in served):
        raise _unavailable(command, refusal)


def excuse_newcomer(adapter: Adapter, command: Command[Any], refusal: Refusal, has_worked: bool) -> None:
    """Raises if a profile that is in no team is kept out of one for want of a sign-in, an address or a right.

    `has_worked` is whether this verb has let somebody in during the case.
    """
    code, verb = refusal.error.code, command.verb
    if verb not in WAYS_IN:
        return
    if code == "unavailable":
        raise _unavailable(command, refusal)
    is_about_a_file = str(refusal.error.detail("reason")).startswith("secret_file_")
    if code == "config" and not has_worked and not is_about_a_file:
        hint = private_variable_hint(refusal.stdout + refusal.stderr, adapter.env) or (
            "Does --adapter-init give the profile all that it needs?"
            if adapter.init
            else "If it needs its backend's address, pass --adapter-init='profile init --url URL', or --adapter-env."
        )
        raise NotSetUp(f"a blank profile answers `{verb}` with {refusal}. {hint}")
    without = f"--bap-without={_CAPABILITY_OF[verb]}"
    way_round = without if adapter.setup or verb == "team take-in" else f"--adapter-setup with {without}"
    if code == "unauthenticated":
        raise NotSetUp(f"`{verb}` needs a sign-in first (`{code}`); sign in with --adapter-init, or pass {way_round}")
    if code == "unauthorized" and verb != "team join":
        raise NotSetUp(
            f"the backend does not let a new principal run `{verb}` (`{code}`); "
            f"allow that on the backend, or pass {way_round}"
        )


def _unavailable(command: Command[Any], refusal: Refusal) -> NotSetUp:
    return NotSetUp(
        f"the backend was unavailable for `{command.verb}`: {refusal}. Is it running, at the address that "
        "--adapter-init or --adapter-env gives the adapter?"
    )
