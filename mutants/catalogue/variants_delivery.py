"""Legal builds that deliver in another order, say more, or take no advice (4.4.9.l, 4.5.2.a, 4.5.10.a)."""

from __future__ import annotations

from mutants.catalogue import fs, variant
from mutants.toolkit import Original

ON_REFUSAL = "adapter_fs.verbs.watch.commands:on_refusal"
EMIT_MESSAGES = "adapter_fs.verbs.watch.loop:emit_messages"


@variant("chatty-watch", replaces="adapter_fs.verbs.watch.state:emit", covers=["4.4.9.l", "4.4.9.o"])
def chatter(original: Original[None], watch: fs.verbs.watch.state.Watch, event: fs.aliases.Json) -> None:
    """Says `ready` before it checks anything, repeats messages, and adds status, unknown and retryable events."""
    original(watch, event)
    original(watch, {"event": "status", "state": "polling"})
    original(watch, {"event": "status", "state": "reconnecting", "detail": "just in case"})
    original(watch, {"event": "typing", "message": 7})
    original(watch, fs.wire.render.error_event(fs.errors.ProtocolError("internal", "a hiccup"), retryable=True))
    if event["event"] == "message":
        original(watch, event)


@chatter.also(replaces="adapter_fs.verbs.watch.loop:start")
def say_ready_first(original: Original[object], watch: fs.verbs.watch.state.Watch) -> object:
    fs.verbs.watch.state.emit(watch, fs.wire.render.ready_event(watch.session_id))
    return original(watch)


@chatter.also(replaces="adapter_fs.verbs.watch.loop:announce_ready")
def say_ready_only_once(watch: fs.verbs.watch.state.Watch) -> None:
    pass


@variant("fatal-refusals", replaces=ON_REFUSAL, covers="4.4.9.l", raises=OSError)
def end_on_a_refusal(watch: fs.verbs.watch.state.Watch, error: Exception) -> None:
    """Ends the watch with an error when it refuses a command."""
    raise error


@variant(
    "ignores-advice",
    replaces="adapter_fs.verbs.inbox:next_batch",
    covers=["J.h", "4.4.2.h", "4.4.3.d", "4.4.9.k", "4.4.9.l", "4.4.10.j", "4.5.10.a", "4.9.c"],
)
def newest_first(box: fs.store.mailbox.Mailbox, limit: int) -> list[fs.aliases.Json]:
    """Delivers the newest message first."""
    return fs.store.mailbox.pending_messages(box)[::-1][:limit]


@newest_first.also(replaces=EMIT_MESSAGES)
def repeat_at_every_poll(
    original: Original[None], watch: fs.verbs.watch.state.Watch, messages: list[fs.aliases.Json]
) -> None:
    """Emits every pending message twice at every poll."""
    original(watch, messages[::-1] * 2)
    watch.seen, watch.last_look = set(), None


@newest_first.also(replaces=ON_REFUSAL)
def refuse_in_silence(watch: fs.verbs.watch.state.Watch, error: Exception) -> None:
    """Does not answer a command that it refuses."""


@newest_first.also(replaces="adapter_fs.wire.codec:build_object")
def let_the_last_member_win(members: list[tuple[str, object]]) -> fs.aliases.Json:
    """Accepts a repeated member."""
    return dict(members)


@newest_first.also(replaces="adapter_fs.verbs.team:warn_shown_once")
def give_no_warning(call: fs.invocation.Call) -> None:
    """Gives no warning about the secret."""


@newest_first.also(replaces="adapter_fs.advertised:capabilities")
def keep_quiet_about_members(original: Original[list[str]]) -> list[str]:
    """Keeps and reports four members of a session without advertising them."""
    quiet = ("session.model", "session.context_used_tokens", "session.brigade_version", "session.sync_peer")
    return [name for name in original() if name not in quiet]


@newest_first.also(replaces="adapter_fs.wire.requests:model")
def accept_any_model(document: fs.aliases.Json) -> str | None:
    """Has no cap on `model`."""
    return fs.wire.requests.optional_text(document, "model")


_profiles_checked: list[object] = []


@newest_first.also(replaces="adapter_fs.rules.membership:check_unbound", only="team create")
def check_only_at_the_start(original: Original[None], profile: fs.aliases.Json | None) -> None:
    """Checks that a profile is unbound before it reads stdin, and not again, so two creates at once both succeed."""
    if not _profiles_checked:
        _profiles_checked.append(profile)
        original(profile)


@variant(
    "slow-poll",
    replaces="adapter_fs.verbs.watch.loop:poll_interval",
    covers="4.4.9.n",
    options="--adapter-poll-interval=6",
    tier="slow",
)
def look_seldom() -> float:
    """Polls every 6 s."""
    return 6.0


@variant("slow-to-be-ready", replaces="adapter_fs.verbs.watch.loop:announce_ready", covers="4.4.9.p", tier="slow")
def dawdle(original: Original[None], watch: fs.verbs.watch.state.Watch) -> None:
    """Takes over 5 s to say `ready`."""
    import time

    time.sleep(5.1)
    original(watch)
