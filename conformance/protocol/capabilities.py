"""The binding rules that apply only to an adapter or a server with a certain capability."""

from typing import Final

_OWNERS_COMMANDS = ("4.4.10.k", "4.4.10.l", "4.4.10.m")
_CREATE_AND_JOIN = ("4.4.10.c", "4.4.10.d", "4.4.10.e")
_TAKE_IN = ("4.4.10.u", "4.4.10.v", "4.4.10.w", "4.4.10.x", "4.4.10.y")
_REST_ADMIN = ("R.3a.a", "R.3a.b", "R.3a.c")
_REST_TAKE_IN = ("R.3a.b", "R.3b.a", "R.3b.b", "R.3b.c", "R.3b.d")

RULES_OF: Final = {
    "message.watch.stdin_commands": ("4.4.9.h", "4.4.9.i", "4.10.g"),
    "session.human_label": ("4.4.2.f",),
    "session.resume": ("4.4.2.e", "4.5.8.f", "4.5.8.g"),
    "team.admin": (*_OWNERS_COMMANDS, "4.4.10.n", "4.4.10.o", "4.4.10.p", "4.4.10.q", "4.4.10.r", *_REST_ADMIN),
    "team.create": ("4.4.10.a", *_CREATE_AND_JOIN, "4.4.10.b"),
    "team.join": ("4.4.10.a", *_CREATE_AND_JOIN, "4.4.10.f", "4.4.10.g", "4.4.10.ab", "4.5.7.c"),
    "team.move": (*_OWNERS_COMMANDS, "4.4.10.s", "4.4.10.t"),
    "team.roster": ("4.4.10.h",),
    "team.take_in": (*_OWNERS_COMMANDS, "4.4.10.a", *_TAKE_IN, *_REST_TAKE_IN),
}


def capabilities_for(rule: str) -> list[str]:
    """Any one of these makes the rule apply. Empty for a rule that binds every adapter."""
    return [capability for capability, rules in RULES_OF.items() if rule in rules]
