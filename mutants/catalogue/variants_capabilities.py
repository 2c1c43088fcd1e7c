"""Legal builds that offer more, or less, than the reference (4.7)."""

from __future__ import annotations

from mutants.catalogue import fs, variant
from mutants.toolkit import Original

CAPABILITIES = "adapter_fs.advertised:capabilities"
TAKE_COMMAND = "adapter_fs.argv:take_command"


def unless_missing(command: str, *missing: str) -> str:
    """A verb that a build does not have is unknown (4.1.a)."""
    if command.startswith(missing):
        raise fs.errors.usage("unknown command")
    return command


@variant("no-stdin-commands", replaces=CAPABILITIES, covers="4.4.9.j")
def offer_no_stdin_commands(original: Original[list[str]]) -> list[str]:
    """Has a watch that ignores what is on its stdin."""
    return [name for name in original() if name != "message.watch.stdin_commands"]


@variant("push", replaces=CAPABILITIES, covers="4.4.9.c")
def offer_push(original: Original[list[str]]) -> list[str]:
    """Advertises a push watch, which emits a new message almost at once."""
    return [*original(), "message.watch.push"]


@offer_push.also(replaces="adapter_fs.verbs.watch.loop:poll_interval")
def look_often() -> float:
    return 0.02


@variant(
    "managed-elsewhere",
    replaces=CAPABILITIES,
    covers="4.5.13.a",
    options="--adapter-setup={python} -m mutants.admin enrol",
)
def offer_no_way_in(original: Original[list[str]]) -> list[str]:
    """Leaves membership to an administrator: it cannot create, join or leave a team."""
    return [name for name in original() if name not in ("team.create", "team.join")]


@offer_no_way_in.also(replaces=TAKE_COMMAND)
def know_no_membership_verbs(original: Original[str], words: list[str]) -> str:
    return unless_missing(original(words), "team create", "team join", "team leave")


@variant("fewest-capabilities", on="managed-elsewhere", replaces=CAPABILITIES, covers=["4.4.2.c", "4.4.9.j"])
def offer_the_least() -> list[str]:
    """Advertises `message.receive` alone, and has nothing that it does not advertise."""
    return ["message.receive"]


@offer_the_least.also(replaces=TAKE_COMMAND)
def know_only_the_core(original: Original[str], words: list[str]) -> str:
    return unless_missing(original(words), "team ", "profile ")


@offer_the_least.also(replaces="adapter_fs.wire.requests:resume")
@offer_the_least.also(replaces="adapter_fs.wire.requests:session_description")
@offer_the_least.also(replaces="adapter_fs.wire.requests:workspace_label")
@offer_the_least.also(replaces="adapter_fs.wire.requests:model")
@offer_the_least.also(replaces="adapter_fs.wire.requests:context_used_tokens")
def ignore_the_member(document: fs.aliases.Json) -> None:
    pass


@offer_the_least.also(replaces="adapter_fs.wire.requests:inbound")
def always_hold(original: Original[str], document: fs.aliases.Json) -> str:
    original(document)
    return "hold"


@variant("no-profile-verbs", replaces=TAKE_COMMAND, covers="4.2.c")
def know_no_profile_verbs(original: Original[str], words: list[str]) -> str:
    """Has no `profile` verbs and no roster."""
    return unless_missing(original(words), "profile ", "team members")


@know_no_profile_verbs.also(replaces=CAPABILITIES)
def offer_no_roster(original: Original[list[str]]) -> list[str]:
    return [name for name in original() if name != "team.roster"]
