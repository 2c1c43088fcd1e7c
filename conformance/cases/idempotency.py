"""Idempotency keys."""

import json

from conformance.checks.texts import WIDE
from conformance.checks.traffic import expect_repeat
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command, ack, close, heartbeat, send, unique
from conformance.protocol.shapes import Sent
from conformance.protocol.violation import expect, expect_members, expect_that, show
from conformance.text import cut
from conformance.world.case import case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("C-21", rules=["4.5.4.a"])
def a_repeated_key_makes_one_message(alice: Principal, bob: Principal) -> None:
    """Repeating a keyed request gives the same message again, marked as a duplicate."""
    inbox = alice.session()
    keyed = send(bob.session(), inbox, idempotency_key=unique("key"))

    first = bob.do(keyed)
    expect("4.5.4.a", "`duplicate` of the first send", first.duplicate, False)
    again = bob.do(keyed, "4.5.4.a")

    expect_members(
        "4.5.4.a", "the repeat", again, duplicate=True, message_id=first.message_id, recipient_session_id=inbox
    )
    expect("4.5.4.a", "the ids received", alice.inbox(inbox), {first.message_id})


@case("C-22", rules=["4.5.4.b"])
def a_key_belongs_to_one_payload(alice: Principal, bob: Principal) -> None:
    """The same key with another body, or another recipient, is `conflict`."""
    other_inbox = alice.session()
    keyed = send(bob.session(), alice.session(), idempotency_key=unique("key"))
    bob.do(keyed)

    bob.refused("4.5.4.b", keyed.with_members(body=unique("body")), "conflict")
    bob.refused("4.5.4.b", keyed.with_members(recipient_session_id=other_inbox), "conflict")

    expect("4.5.4.b", "the other recipient's inbox", alice.inbox(other_inbox), set())


def _expect_replay(rule: str, when: str, sender: Principal, keyed: Command[Sent], first: Sent) -> None:
    expect_repeat(rule, f"a repeat {when}", sender.do(keyed, rule), first)


@case("X-71", rules=["4.5.4.a", "4.5.4.d", "4.5.3.b", "4.5.4.b"])
def a_key_outlasts_whatever_happens_next(alice: Principal, bob: Principal) -> None:
    """A repeat is a duplicate however it is spelt, and after other traffic, an ack or the recipient's close."""
    sender, inbox = bob.session(), alice.session()
    keyed = send(sender, inbox, idempotency_key="key", body=unique(WIDE), summary="gist")
    first = bob.do(keyed)

    respelt = json.dumps({"x_attempt": 2, **dict(reversed(list(keyed.document.items())))}, indent=1).encode()
    _expect_replay("4.5.4.a", "in another spelling", bob, keyed.with_stdin(respelt), first)
    other = bob.send(sender, inbox, idempotency_key="other key")
    alice.send(inbox, sender)
    bob.do(heartbeat(sender, session_name="renamed"))
    _expect_replay("4.5.4.a", "after other traffic", bob, keyed, first)

    alice.do(ack(inbox, first.message_id))
    _expect_replay("4.5.4.d", "after the ack", bob, keyed, first)
    bob.refused("4.5.4.b", keyed.with_members(body=unique("body")), "conflict")
    alice.do(close(inbox))
    _expect_replay("4.5.4.a", "after a conflict and the recipient's close", bob, keyed, first)
    expect("4.5.3.b", "the inbox after the repeats", alice.inbox(inbox), {other})


@case("X-72", rules=["4.5.4.c"])
def keys_belong_to_one_session(alice: Principal, bob: Principal) -> None:
    """Sessions of one principal, and of two, can use one key without meeting."""
    inbox = alice.session()
    senders = [(bob, bob.session()), (bob, bob.session()), (alice, alice.session())]
    requests = [(owner, send(session, inbox, idempotency_key="key", body="the same")) for owner, session in senders]
    requests.append((bob, send(bob.session(), inbox, idempotency_key="key")))

    firsts = [owner.do(keyed, "4.5.4.c") for owner, keyed in requests]

    expect("4.5.4.c", "`duplicate` of each session's first send", [sent.duplicate for sent in firsts], [False] * 4)
    for (owner, keyed), first in zip(requests, firsts, strict=True):
        _expect_replay("4.5.4.c", "of a key that others have used too", owner, keyed, first)
    expect("4.5.4.c", "how many messages arrived", len(alice.inbox(inbox)), 4)


@case("X-73", rules=["4.5.4.b", "4.5.4.a"])
def keys_and_bodies_are_compared_exactly(world: World, alice: Principal) -> None:
    """Bodies that differ slightly conflict, keys that differ slightly do not, and a refused send uses up no key."""
    sender, inbox = alice.session(), alice.session()
    body = "b" * (world.limits.max_body_bytes - 2) + "c"
    keyed = send(sender, inbox, idempotency_key="key", body=body)
    alice.refused("4.5.6.b", keyed.with_members(recipient_session_id=world.unknown_like(inbox)), "not_found")
    first = alice.do(keyed, "4.5.4.a")
    expect("4.5.4.a", "`duplicate` of a key's first accepted send", first.duplicate, False)

    for difference, ending in (("last character", "d"), ("last letter's case", "C"), ("trailing space", "c ")):
        with world.part(f"the same key, with a long body that differs only in its {difference}", "4.5.4.b"):
            alice.refused("4.5.4.b", keyed.with_members(body=body[:-1] + ending), "conflict")
    either = alice.attempt_patiently(keyed.with_members(summary="new"))
    outcome = either.error.code if isinstance(either, Refusal) else either.result.message_id
    expect_that(
        "4.5.4.b",
        "a repeat with a new summary",
        str(either),
        "`conflict`, or the same message",
        outcome in ("conflict", first.message_id),
    )

    long = "k" * (world.limits.max_idempotency_key_chars - 1)
    sent = {first.message_id}
    for key in ("KEY", "key ", "./key", "../../key", "k_y", "__proto__", long + "1", long + "2"):
        with world.part(f"the key {cut(show(key), 30)}"):
            answer = alice.do(send(sender, inbox, idempotency_key=key), "4.5.4.a")
            expect("4.5.4.a", "`duplicate` for a new key", answer.duplicate, False)
            sent.add(answer.message_id)
    received = alice.receive(inbox)
    expect("4.5.4.b", "the ids received", set(received), sent)
    expect("4.5.4.b", "the first body, after the conflicts", received[first.message_id].body, body)


# What a fingerprint may put between the parts of a request. U+0000 is apart, as an adapter may refuse it.
_SEPARATORS = ("", "\n", " ", "|", ":", ",", "\x1f")


def _resplit(body: str, summary: str, separator: str) -> list[dict[str, str]]:
    """Other bodies and summaries that give the same text when joined by the separator, in either order."""
    head, tail = body.split(separator, 1) if separator else (body[:1], body[1:])
    return [
        {"body": head, "summary": tail + separator + summary},
        {"body": tail, "summary": summary + separator + head},
    ]


@case("X-132", rules=["4.5.4.b"])
def text_moved_into_the_summary_is_another_body(world: World, alice: Principal) -> None:
    """Another body under one key is `conflict`, however the text is split between `body` and `summary`."""
    sender, inbox, body = alice.session(), alice.session(), "a".join(_SEPARATORS) + "b"
    alice.do(keyed := send(sender, inbox, idempotency_key="key", body=body, summary="c"))

    for separator in _SEPARATORS:
        with world.part(f"text moved across {show(separator)}", "4.5.4.b"):
            for members in _resplit(body, "c", separator):
                alice.refused("4.5.4.b", keyed.with_members(**members), "conflict")

    with_nul = keyed.with_members(idempotency_key="other key", body="a\0b")
    if not isinstance(alice.attempt_patiently(with_nul), Refusal):
        for members in _resplit("a\0b", "c", "\0"):
            alice.refused("4.5.4.b", with_nul.with_members(**members), "conflict", "invalid_input")
