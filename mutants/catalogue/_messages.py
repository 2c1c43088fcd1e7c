"""What the twins of several topics do to a mailbox."""

from __future__ import annotations

from mutants.catalogue import fs


def deliver_anyway(
    caller: fs.rules.access.Caller, sender: fs.aliases.Json, request: fs.aliases.Json, hops: int
) -> None:
    """Commits the message, so that the refusal which follows does not undo it."""
    inbox = fs.store.mailbox.Mailbox(caller.team, request["recipient_session_id"])
    fs.store.mailbox.deliver(inbox, fs.verbs.send.build_message(caller, sender, request, hops))
    caller.store.commit()


def may_be_at_a_rate(caller: fs.rules.access.Caller, sender: fs.aliases.Json, *_: object) -> bool:
    """Reads the index itself, as `recent_sends` would also write it."""
    index = caller.store.read(
        fs.store.sends.index_path(caller.team, sender["principal_ref"]), fs.store.sends.check_index
    )
    return index is not None and len(index["sends"]) >= fs.advertised.limits()["send_rate"]["per_minute"]
