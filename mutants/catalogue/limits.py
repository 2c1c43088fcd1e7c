"""Flaws in the rates and the caps on unacknowledged messages (4.5.12.a to f, 4.6.c, 4.6.d)."""

from __future__ import annotations

from mutants.catalogue import _tallies, fs, mutant, variant
from mutants.catalogue._messages import deliver_anyway, may_be_at_a_rate
from mutants.toolkit import Original


@mutant(
    "caporder",
    replaces="adapter_fs.rules.throttle:check_unacked_caps",
    breaks="4.5.12.e",
    fails={"C-28": "It sends with both caps full, and expects the pair's to be the one reported."},
    pure=True,
)
def check_inbox_cap_first(pending: list[fs.aliases.Json], sender: fs.aliases.Json) -> None:
    """Checks the inbox's cap before the pair's."""
    fs.rules.throttle.check_inbox_cap(pending)
    fs.rules.throttle.check_pair_cap(pending, sender)


@mutant(
    "caporder-managed",
    on="managed-elsewhere",
    replaces="adapter_fs.rules.throttle:check_unacked_caps",
    breaks="4.5.12.e",
    fails={"C-28": "It fills both caps with principals that `--adapter-setup` made."},
    pure=True,
)
def check_inbox_cap_first_when_managed(pending: list[fs.aliases.Json], sender: fs.aliases.Json) -> None:
    """Checks the inbox's cap before the pair's, where membership is managed elsewhere."""
    check_inbox_cap_first.twins[0].function(pending, sender)


@mutant(
    "session-rate-plus-one",
    replaces="adapter_fs.rules.throttle:check_session_minute",
    breaks="4.5.12.a",
    fails={("C-28", "X-76"): "It sends one more than a session's minute allows."},
    pure=True,
)
def allow_the_session_one_more(original: Original[None], times: list[int], now: int) -> None:
    """Lets a session send one message more in a minute than it advertises."""
    original(times[1:], now)


@mutant(
    "no-principal-rate",
    replaces="adapter_fs.rules.throttle:check_principal_minute",
    breaks="4.5.12.b",
    fails={("C-28", "X-75"): "It sends one more than a principal's minute allows."},
    pure=True,
)
def skip_the_principals_minute(times: list[int], now: int) -> None:
    """Has no limit per minute on a principal's sessions together."""


@mutant(
    "new-team-new-minute",
    replaces="adapter_fs.store.sends:sends_elsewhere",
    breaks="4.5.12.b",
    fails={"X-75": "It spends a principal's minute, leaves, and sends from a team that it has just created."},
)
def count_in_one_team(team: fs.store.teams.Team, principal_ref: str) -> list[tuple[int, str]]:
    """Counts only those of a principal's sends that are in its present team."""
    return []


@variant(
    "a-principal-for-each-team",
    replaces="adapter_fs.rules.membership:ensure_principal",
    only="team create",
    covers="4.5.12.b",
)
def sign_up_again(
    original: Original[str], call: fs.invocation.Call, store: fs.store.transaction.Transaction, profile: fs.aliases.Json
) -> str:
    """Makes a new principal for each team that a profile creates, which so has a minute of its own."""
    if fs.profiles.load_credential(call) is None:
        return original(call, store, profile)
    credential = fs.profiles.new_credential({}, store.now)
    fs.profiles.save_credential(call, store, credential)
    return str(credential["principal_ref"])


@mutant(
    "ack-refunds-rate",
    replaces="adapter_fs.store.mailbox:move_to_acked",
    breaks=["4.5.12.a", "4.5.12.b"],
    fails={("X-75", "X-76"): "It spends a minute's sends, acknowledges them, and tries another."},
)
def refund_the_send(
    original: Original[None], mailbox: fs.store.mailbox.Mailbox, entry: fs.store.mailbox.Entry, message: fs.aliases.Json
) -> None:
    """Counts only unacknowledged messages toward the rates."""
    original(mailbox, entry, message)
    principal_ref, sent_at = message["sender"]["principal_ref"], fs.clock.parse_time(message["created_at"])
    sends = fs.store.sends.recent_sends(mailbox.team, principal_ref)
    fs.store.sends.save(mailbox.team, principal_ref, [send for send in sends if send[0] != sent_at])


@mutant(
    "pair-cap-plus-one",
    replaces="adapter_fs.rules.throttle:check_pair_cap",
    breaks="4.5.12.c",
    fails={("C-28", "X-74", "X-87"): "It sends one more than the pair's cap."},
    pure=True,
)
def allow_the_pair_one_more(original: Original[None], pending: list[fs.aliases.Json], sender: fs.aliases.Json) -> None:
    """Lets one session leave one message more in an inbox than the cap."""
    original([each for each in pending if each["sender"]["session_id"] == sender["session_id"]][1:], sender)


@mutant(
    "inbox-cap-plus-one",
    replaces="adapter_fs.rules.throttle:check_inbox_cap",
    breaks="4.5.12.d",
    fails={("C-28", "X-75"): "It sends one more than the inbox's cap."},
    pure=True,
)
def allow_the_inbox_one_more(original: Original[None], pending: list[fs.aliases.Json]) -> None:
    """Lets an inbox hold one message more than the cap."""
    original(pending[1:])


@mutant(
    "caps-give-no-delay",
    replaces="adapter_fs.rules.throttle:cap_retry_after_ms",
    breaks="4.5.12.f",
    fails={
        ("C-28", "X-74", "X-75", "X-87"): "It trips a cap, and the driver reads the delay of every refusal.",
        ("X-153", "X-154"): "The losers of its race are refused at a cap.",
    },
)
def suggest_no_delay() -> int:
    """Gives no `retry_after_ms` for a full inbox or pair, as it cannot know one."""
    return 0


@mutant(
    "limited-but-delivered",
    replaces="adapter_fs.verbs.send:accept",
    breaks="4.5.12.f",
    fails={("X-75", "X-76"): "It reads the inboxes after a rate has refused a send."},
    when=may_be_at_a_rate,
)
def insert_then_check(
    original: Original[fs.aliases.Json],
    caller: fs.rules.access.Caller,
    sender: fs.aliases.Json,
    recipient: fs.aliases.Json,
    request: fs.aliases.Json,
) -> fs.aliases.Json:
    """Keeps a message that it refuses for a rate, as an insert before the check does with no rollback."""
    try:
        return original(caller, sender, recipient, request)
    except fs.errors.ProtocolError as refusal:
        if "_per_" in refusal.details.get("reason", ""):
            deliver_anyway(caller, sender, request, hops=0)
        raise


@mutant(
    "own-limit-reason",
    replaces="adapter_fs.errors:rate_limited",
    breaks="4.6.c",
    fails={
        ("C-28", "X-75"): "It trips the principal's rate, and the driver reads the reason.",
        "X-154": "The loser of its race is refused at a full inbox.",
    },
    pure=True,
)
def rename_the_reason(
    original: Original[fs.errors.ProtocolError], reason: str, retry_after_ms: int
) -> fs.errors.ProtocolError:
    """Calls the principal's limit `principal_rate`."""
    return original("principal_rate" if reason.startswith("principal") else reason, retry_after_ms)


@mutant(
    "join-limit-gives-no-delay",
    replaces="adapter_fs.errors:join_refused",
    breaks="4.6.d",
    fails={
        ("C-49", "X-27"): "Each has three joins of one profile refused, and the driver checks every limit.",
        "X-172": "It has more joins refused than the limit allows.",
    },
)
def limit_the_guesses(original: Original[fs.errors.ProtocolError]) -> fs.errors.ProtocolError:
    """Answers a profile's third failed join with `rate_limited`, and no `retry_after_ms`."""
    _tallies.add_one("guesses")
    return fs.errors.rate_limited("join_attempts", 0) if _tallies.count("guesses") >= 3 else original()


@mutant(
    "no-session-hour",
    replaces="adapter_fs.rules.throttle:check_session_hour",
    breaks="4.5.12.a",
    tier="soak",
    fails={"X-103": "It sends one more than a session's hour allows."},
)
def skip_the_sessions_hour(times: list[int], now: int) -> None:
    """Has no hourly limit on a session."""


@mutant(
    "no-principal-hour",
    replaces="adapter_fs.rules.throttle:check_principal_hour",
    breaks="4.5.12.b",
    tier="soak",
    fails={"X-104": "It sends one more than a principal's hour allows."},
)
def skip_the_principals_hour(times: list[int], now: int) -> None:
    """Has no hourly limit on a principal."""
