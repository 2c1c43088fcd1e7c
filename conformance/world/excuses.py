"""The refusals that come from how an adapter or its backend is set up, and so break no rule."""

from collections.abc import Callable
from typing import Any

from conformance.obstacles import NotSetUp, ServerLacks
from conformance.processes.adapter import Adapter
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command
from conformance.protocol.constants import CAPABILITIES
from conformance.protocol.verbs import CAPABILITY_OF, WAYS_IN
from conformance.world.hints import private_variable_hint

BUSY_HINT = "If it is busy, run fewer cases at once, as with -n 1."
_WHERE = ", at the address that --adapter-init or --adapter-env gives the adapter"
_LACKS = "server_lacks_"


class StaysUnavailable(NotSetUp):
    """One request got `unavailable` for as long as the suite would repeat it."""

    def __init__(
        self, who: str, verb: str, refusal: Refusal, rule: str, again: Callable[[], bool], is_server: bool = False
    ) -> None:
        """`rule` is broken if the backend is not to blame. `again` runs the request, and says if it got the same."""
        what = "the server stayed unavailable" if is_server else f"the backend stayed unavailable for `{verb}`"
        super().__init__(f"{what}. Is it running{'' if is_server else _WHERE}? {BUSY_HINT}", str(refusal))
        self.subject, self.verb, self.rule, self.is_refused_again = f"{who}'s `{verb}`", verb, rule, again


def excuse_backend(command: Command[Any], refusal: Refusal, rule: str) -> None:
    """Raises if the backend lacks what the adapter advertises."""
    code, reason = refusal.error.code, str(refusal.error.detail("reason"))
    if code == "config" and reason.startswith(_LACKS):
        named = (name for name in CAPABILITIES if name.rpartition(".")[2] in reason.removeprefix(_LACKS))
        capability = CAPABILITY_OF.get(command.verb) or next(named, "CAPABILITY")
        why = f"the backend lacks what the adapter advertises ({reason}); update it, or pass --bap-without={capability}"
        raise ServerLacks(why, rule)


def excuse_newcomer(adapter: Adapter, command: Command[Any], refusal: Refusal, has_worked: bool) -> None:
    """Raises if a profile that is in no team is kept out of one for want of a sign-in, an address or a right.

    `has_worked` is whether this verb has let somebody in during the case.
    """
    code, verb = refusal.error.code, command.verb
    if verb not in WAYS_IN:
        return
    if adapter.server:
        if code == "unauthorized" and verb != "team join":
            raise NotSetUp(f"the server answers `{verb}` with `{code}`. {adapter.server.token_hint}")
        return
    is_about_a_file = str(refusal.error.detail("reason")).startswith("secret_file_")
    if code == "config" and not has_worked and not is_about_a_file:
        hint = private_variable_hint(refusal.stdout + refusal.stderr, adapter.env) or (
            "Does --adapter-init give the profile all that it needs?"
            if adapter.init
            else "If it needs its backend's address, pass --adapter-init='profile init --url URL', or --adapter-env."
        )
        raise NotSetUp(f"a blank profile answers `{verb}` with `config`. {hint}", str(refusal))
    without = f"--bap-without={CAPABILITY_OF[verb]}"
    way_round = without if adapter.setup or verb == "team take-in" else f"--adapter-setup with {without}"
    if code == "unauthenticated":
        raise NotSetUp(f"`{verb}` needs a sign-in first (`{code}`); sign in with --adapter-init, or pass {way_round}")
    if code == "unauthorized" and verb != "team join":
        raise NotSetUp(
            f"the backend does not let a new principal run `{verb}` (`{code}`); "
            f"allow that on the backend, or pass {way_round}"
        )
