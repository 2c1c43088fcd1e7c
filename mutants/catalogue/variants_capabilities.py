"""Legal builds that offer more, or less, than the reference (4.7)."""

from __future__ import annotations

import os

from mutants.catalogue import fs, variant
from mutants.toolkit import Original

CAPABILITIES = "adapter_fs.advertised:capabilities"
TAKE_COMMAND = "adapter_fs.argv:take_command"
LATER_CAPABILITIES = (
    *("session.human_label", "session.brigade_version", "session.sync_peer"),
    *("team.admin", "team.move", "team.take_in"),
)
LATER_VERBS = ("rotate-secret", "revoke-member", "transfer", "move", "take-in", "open-move", "close-move")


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
    options=["--adapter-setup={python} -m mutants.admin enrol", "--adapter-revoke={python} -m mutants.admin revoke"],
)
def offer_no_way_in(original: Original[list[str]]) -> list[str]:
    """Leaves membership to an administrator: it cannot create, join or leave a team."""
    return [name for name in original() if name not in ("team.create", "team.join")]


@offer_no_way_in.also(replaces=TAKE_COMMAND)
def know_no_membership_verbs(original: Original[str], words: list[str]) -> str:
    return unless_missing(original(words), "team create", "team join", "team leave")


@variant("fewest-capabilities", on="managed-elsewhere", replaces=CAPABILITIES, covers=["4.4.2.c", "4.4.2.h", "4.4.9.j"])
def offer_the_least() -> list[str]:
    """Advertises `message.receive` alone, and has nothing that it does not advertise."""
    return ["message.receive"]


@offer_the_least.also(replaces=TAKE_COMMAND)
def know_only_the_core(original: Original[str], words: list[str]) -> str:
    return unless_missing(original(words), "team ", "profile ")


@offer_the_least.also(replaces="adapter_fs.wire.requests:resume")
@offer_the_least.also(replaces="adapter_fs.wire.requests:workspace_label")
@offer_the_least.also(replaces="adapter_fs.wire.requests:model")
@offer_the_least.also(replaces="adapter_fs.wire.requests:context_used_tokens")
@offer_the_least.also(replaces="adapter_fs.wire.requests:brigade_version")
@offer_the_least.also(replaces="adapter_fs.wire.requests:sync_peer")
@offer_the_least.also(replaces="adapter_fs.wire.requests:default_label")
def ignore_the_member(document: fs.aliases.Json) -> None:
    pass


@offer_the_least.also(replaces="adapter_fs.wire.requests:session_description")
def check_and_drop_the_description(original: Original[str | None], document: fs.aliases.Json) -> None:
    original(document)


@offer_the_least.also(replaces="adapter_fs.wire.requests:inbound")
def always_hold(original: Original[str], document: fs.aliases.Json) -> str:
    original(document)
    return "hold"


@variant("no-profile-verbs", replaces=TAKE_COMMAND, covers=["4.2.c", "4.2.e"])
def know_no_profile_verbs(original: Original[str], words: list[str]) -> str:
    """Has no `profile` verbs and no roster."""
    return unless_missing(original(words), "profile ", "team members")


@know_no_profile_verbs.also(replaces=CAPABILITIES)
def offer_no_roster(original: Original[list[str]]) -> list[str]:
    return [name for name in original() if name != "team.roster"]


@variant("first-revision", replaces=CAPABILITIES, covers=["4.4.2.g", "4.5.13.a"])
def offer_the_first_eleven(original: Original[list[str]]) -> list[str]:
    """Has the 11 capabilities of the protocol's first revision, and knows nothing that came later."""
    return [name for name in original() if name not in LATER_CAPABILITIES]


@offer_the_first_eleven.also(replaces=TAKE_COMMAND)
def know_no_later_verbs(original: Original[str], words: list[str]) -> str:
    return unless_missing(original(words), *(f"team {verb}" for verb in LATER_VERBS))


for later_member in ("brigade_version", "sync_peer", "default_label"):
    offer_the_first_eleven.also(replaces=f"adapter_fs.wire.requests:{later_member}")(ignore_the_member)


@offer_the_first_eleven.also(replaces="adapter_fs.verbs.team:shown_version")
def show_no_version(member: fs.aliases.Json) -> fs.aliases.Json:
    return {}


@variant(
    "own-team-admin", on="first-revision", replaces=CAPABILITIES, covers="4.5.13.a", options="--bap-without=team.admin"
)
def offer_the_older_admin(original: Original[list[str]]) -> list[str]:
    """Advertises `team.admin` as the first revision meant it, for commands of its own."""
    return [*original(), "team.admin"]


_named: list[str | None] = []


@variant("self-naming-refused-first", replaces="adapter_fs.wire.team_requests:revoke_request", covers="4.4.10.o")
def note_the_target(original: Original[fs.aliases.Json], document: fs.aliases.Json) -> fs.aliases.Json:
    """Refuses a caller who revokes itself before it asks who owns the team, as a profile alone can tell that."""
    request = original(document)
    _named.append(request.get("principal_ref"))
    return request


@note_the_target.also(replaces="adapter_fs.rules.ownership:Owner.check_in", only="team revoke-member")
def check_the_target_first(original: Original[None], owner: fs.rules.ownership.Owner) -> None:
    fs.verbs.admin.check_not_oneself(owner, _named[-1] or "")
    original(owner)


@variant("lenient-admin", replaces="adapter_fs.verbs.team:shown_version", covers=["4.4.10.z", "4.4.10.ad"])
def leave_the_version_out(member: fs.aliases.Json) -> fs.aliases.Json:
    """Shows no secret versions, counts only live sessions as closed, and will not overwrite a secret's file."""
    return {}


@leave_the_version_out.also(replaces="adapter_fs.verbs.admin:expel")
def count_live_sessions(
    original: Original[int], owner: fs.rules.ownership.Owner, member: fs.aliases.Json, status: str
) -> int:
    owned = [session for session in owner.team.sessions() if session["principal_ref"] == member["principal_ref"]]
    original(owner, member, status)
    return sum(fs.rules.leases.is_live(session, owner.now) for session in owned)


@leave_the_version_out.also(replaces="adapter_fs.rules.secret_files:check_writable")
def refuse_to_overwrite(original: Original[None], flag: str, path: str) -> None:
    original(flag, path)
    if os.path.lexists(path):
        raise fs.rules.secret_files.fault(flag, "unwritable")
