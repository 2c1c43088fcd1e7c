"""`message send` and `message receive`."""

from conformance.checks.invalid import Bad
from conformance.checks.traffic import Traffic, fill_inbox, insist_that_caps_are_reachable
from conformance.lending.bounds import Share
from conformance.protocol.answers import Success
from conformance.protocol.commands import ack, heartbeat, receive, send, unique
from conformance.protocol.constants import DEFAULT_RECEIVE_LIMIT, FORBIDDEN_IN_SEND, MAX_RECEIVE_LIMIT
from conformance.protocol.violation import expect, expect_members, expect_that
from conformance.world.case import Cost, case
from conformance.world.principal import Principal
from conformance.world.world import World


@case("C-20", rules=["4.5.1.a", "4.4.5.a", "4.4.7.a", "4.5.5.a"])
def what_is_sent_is_received(alice: Principal, bob: Principal) -> None:
    """An accepted message is in the next receive, stamped with its sender and team."""
    sender, inbox, body = alice.register(), bob.session(), unique("body")

    sent = alice.do(send(sender.session_id, inbox, body=body), "4.5.1.a")
    expect_members("4.4.7.a", "the send", sent, duplicate=False, hop_count=0, recipient_session_id=inbox)

    received = bob.receive(inbox)
    expect("4.5.1.a", "the ids received", set(received), {sent.message_id})
    message = received[sent.message_id]
    expect("4.4.5.b", "`body`", message.body, body)
    expect_members("4.4.5.a", "the message", message, recipient_session_id=inbox, delivery_state="accepted")
    expect_members("4.5.5.a", "the message", message, team_ref=alice.team.ref, hop_count=0)
    stamped = {"session_id": sender.session_id, "principal_ref": alice.ref, "session_name": sender.session_name}
    expect_members("4.5.5.a", "the message's `sender`", message.sender, **stamped)


@case("C-23", rules=["4.4.6.a", "4.5.5.a"])
def only_the_adapter_stamps_a_message(alice: Principal, bob: Principal) -> None:
    """A send with a member that only the adapter may set is refused, even if that member is null.

    On a server: a send with a member that only the server may set is refused, even if that member is null.
    """
    inbox = bob.session()
    sending = send(alice.session(), inbox)
    plausible = {
        "sender": {"principal_ref": bob.ref, "session_id": inbox, "session_name": "forged"},
        "principal_ref": bob.ref,
        "human_label": "forged@example.com",
        "team_ref": alice.team.ref,
        "created_at": "2020-01-01T00:00:00Z",
        "hop_count": 0,
    }

    for member in FORBIDDEN_IN_SEND:
        for value in (plausible[member], None):
            with alice.world.part(str(Bad("4.4.6.a", member, value))):
                alice.refused("4.4.6.a", sending.with_members(**{member: value}), "invalid_input", field=member)
    if not alice.world.findings.failures:
        expect("4.4.6.a", "the inbox after refused sends", bob.inbox(inbox), set())


@case("C-32", rules=["4.5.2.a", "4.5.10.a"])
def ten_messages_arrive(world: World, alice: Principal, bob: Principal) -> None:
    """One receive returns all of ten messages."""
    sender, inbox = alice.session(), bob.session()
    sent = [alice.send(sender, inbox) for _ in range(10)]

    received = list(bob.receive(inbox))

    expect("4.5.2.a", "the ids received", set(received), set(sent))
    ordering = world.advertised.ordering
    world.advise("4.5.10.a", received == sent, f"a batch did not come oldest first (`delivery.ordering`: {ordering})")


_TRICKY_TEXTS = {
    "white space alone": " ",
    "white space around it": "\t padded  twice \r\n",
    "marks that normalising would change": "\ufeffe\u0301 \u00e9 \ufb01 \u212b \u200d\u202e \ufffd \U0001f469",
    "markup and quotes": "<b>&amp; 'a' \"b\" `c` $(d) %s {0} \\n \\u0041 %41'; --",
    "control characters": "\x01\x08\x1b[31m\x7f\x85",
    "JSON": '{"ok":false, "n":1.0}',
    "a number": "007",
    "what a log would redact": "Bearer eyJhbGciOi.eyJzdWIi.c2ln password=hunter2 brg1.example.text",
}


@case("X-62", rules=["4.4.5.b", "4.4.9.a"])
def text_arrives_unchanged(world: World, alice: Principal) -> None:
    """A body and a summary are not trimmed, normalised, escaped or redacted, in a receive or in a watch.

    On a server: a body and a summary are not trimmed, normalised, escaped or redacted.
    """
    sender, inbox = alice.session(), alice.session()
    live = alice.any_watch(inbox)
    sent = {
        alice.do(send(sender, inbox, body=text, summary=text), "4.4.5.b").message_id: kind
        for kind, text in _TRICKY_TEXTS.items()
    }
    texts = dict(_TRICKY_TEXTS)
    # Some databases cannot hold U+0000. Refusing it changes no text; dropping it or cutting at it does.
    with_nul = alice.attempt_patiently(send(sender, inbox, body="a\0b", summary="a\0b"))
    if isinstance(with_nul, Success):
        sent[with_nul.result.message_id], texts["U+0000"] = "U+0000", "a\0b"
    else:
        expect("4.4.5.b", "the error code for a body with U+0000", with_nul.error.code, "invalid_input")
        world.note("a body with U+0000 is refused")

    received = alice.receive(inbox)
    expect("4.5.1.a", "the ids received", set(received), set(sent))
    ways = {"received": [*received.values()]}
    for watch in live:
        ways["emitted live"] = watch.delivers(*sent)
        ways["emitted from the backlog"] = alice.watch(inbox).delivers(*sent, rule="4.4.9.d")
    for way, messages in ways.items():
        for message in messages:
            text = texts[kind := sent[message.message_id]]
            expect_members("4.4.5.b", f"a message with {kind}, as {way}", message, body=text, summary=text)


@case("X-63", rules=["4.4.5.a", "4.4.5.b", "4.5.5.a", "4.4.7.a"])
def the_envelope_is_whole_everywhere(alice: Principal, bob: Principal) -> None:
    """A receive and a watch both give every member of an envelope, stamped with the sender as it is at the send.

    On a server: a receive gives every member of an envelope, stamped with the sender as it is at the send.
    """
    alices, bobs = alice.session(), bob.session(session_name="before")
    question = alice.send(alices, bobs)
    bob.do(heartbeat(bobs, session_name="after"))
    full = bob.do(send(bobs, alices, summary="the gist", reply_to=question), "4.5.12.g")
    live = alice.any_watch(alices)
    full_and_live = bob.do(send(bobs, alices, summary="the gist", reply_to=question), "4.5.12.g")
    plain = bob.do(send(bobs, alices))
    blank = bob.do(send(bobs, alices, summary=""), "4.4.5.b")
    expected = [
        (full, "the gist", question),
        (full_and_live, "the gist", question),
        (plain, "", None),
        (blank, "", None),
    ]
    stamps = {"principal_ref": bob.ref, "session_id": bobs, "session_name": "after"} | (
        {"human_label": bob.label} if bob.label else {}
    )

    received = alice.receive(alices)
    expect("4.5.1.a", "the ids received", set(received), {sent.message_id for sent, _, _ in expected})
    for sent, summary, reply_to in expected:
        emitted = [("emitted", watch.delivers(sent.message_id)[0]) for watch in live]
        for way, message in (("received", received[sent.message_id]), *emitted):
            subject = f"a message as {way}"
            expect("4.4.5.b", f"`summary` of {subject}", message.summary or "", summary)
            expect("4.4.5.b", f"`reply_to` of {subject}", message.reply_to, reply_to)
            expect_members("4.5.5.a", subject, message, hop_count=sent.hop_count, team_ref=bob.team.ref)
            expect_members("4.5.5.a", f"`sender` of {subject}", message.sender, **stamps)
            expect("4.4.5.a", f"`recipient_session_id` of {subject}", message.recipient_session_id, alices)
            is_the_same = abs(message.created_at - sent.created_at) <= 1
            expect_that("4.4.7.a", f"`created_at` of {subject}", message.created_at, "that of its send", is_the_same)

    # An empty `reply_to` may count as absent or be refused. The driver sees to it that none is ever delivered.
    bob.attempt_patiently(send(bobs, alices, reply_to=""))
    alice.receive(alices)


@case("X-64", rules=["4.4.6.b", "4.4.6.a", "4.3.f"])
def a_send_is_validated(world: World, alice: Principal) -> None:
    """A send needs its three members as non-empty strings, and no stamp is allowed, however true or empty."""
    sender, inbox = alice.register(), alice.session()
    sending = send(sender.session_id, inbox)
    true_stamps = {"principal_ref": alice.ref, "human_label": alice.label or "", "created_at": sender.server_time.text}
    table = [Bad("4.4.6.a", member, value) for member, value in true_stamps.items()]
    table += [
        Bad("4.4.6.a", member, value) for member, value in (("sender", {}), ("team_ref", ""), ("hop_count", False))
    ]
    table += [Bad("4.4.6.b", member, "") for member in sending.document]
    table += [Bad("4.4.6.b", member, value, is_mistyped=True) for member in sending.document for value in (None, 7)]
    table += [Bad("4.4.6.b", member, {"a": 1}, is_mistyped=True) for member in ("body", "summary", "reply_to")]
    table += [Bad("4.4.6.b", "idempotency_key", 7, is_mistyped=True)]

    for member in sending.document:
        with world.part(f"no `{member}`"):
            alice.refused("4.4.6.b", sending.without(member), "invalid_input", field=member)
    for bad in table:
        with world.part(str(bad)):
            alice.refused(bad.rule, sending.with_members(**{bad.member: bad.value}), "invalid_input", field=bad.field)
    if not world.findings.failures:
        expect("4.4.6.b", "the inbox after refused sends", alice.inbox(inbox), set())


@case("X-65", rules=["4.5.2.a", "4.2.b", "4.5.1.a"])
def a_receive_gives_all_of_one_inbox_every_time(alice: Principal, bob: Principal) -> None:
    """A receive gives one session's messages from every sender, whatever its `inbound`, and takes none away."""
    inboxes = {policy: bob.session(inbound=policy) for policy in ("accept", "hold", "refuse")}
    senders = [(alice, alice.session()), (alice, alice.session()), (bob, bob.session())]
    sent = {policy: {alice.send(senders[0][1], inbox)} for policy, inbox in inboxes.items()}
    # The same request twice, without a key, is two messages.
    sent["accept"] |= {
        owner.send(session, inboxes["accept"], body="the same") for owner, session in (*senders, senders[0])
    }
    expect("4.5.1.a", "how many ids five sends got", len(sent["accept"]), 5)

    for policy, inbox in inboxes.items():
        expect("4.5.2.a", f"the inbox of a session whose `inbound` is {policy}", bob.inbox(inbox), sent[policy])
    expect("4.2.b", "the inbox at a second receive", bob.inbox(inboxes["accept"]), sent["accept"])
    expect("4.5.2.a", "the inbox of a session that has only sent", alice.inbox(senders[0][1]), set())


@case("X-66", rules=["4.2.b", "4.1.b", "R.4.a", "4.5.2.a"], cost=Cost(commands=66, shares={"alice": Share(sends=52)}))
def a_receive_is_one_page(world: World, alice: Principal, bob: Principal) -> None:
    """A receive gives `--limit` messages, or 50 without the flag, and acknowledged ones take no place on the page.

    On a server: a receive gives `limit` messages, or 50 without it, and acknowledged ones take no place on the page.
    """
    insist_that_caps_are_reachable(world)
    inbox = bob.session()
    count = min(DEFAULT_RECEIVE_LIMIT + 2, world.limits.max_unacked_per_recipient)
    sent = fill_inbox(Traffic(alice, bob), inbox, count)

    for limit in (None, 1, 7, DEFAULT_RECEIVE_LIMIT + 1, MAX_RECEIVE_LIMIT):
        page = bob.do(receive(inbox, *(("--limit", str(limit)) if limit else ())), "4.1.b").messages
        size, subject = (
            min(limit or DEFAULT_RECEIVE_LIMIT, count),
            f"how many of {count} come with a limit of {limit or 'default'}",
        )
        distinct = len({message.message_id for message in page})
        expect_that("4.2.b", subject, distinct, f"at most {size}", distinct <= size)
        # A repeat may take a place on the page.
        expect_that("4.1.b", subject, len(page), str(size), len(page) >= size)

    kept = sent.pop(count // 2)
    expect("4.4.8.b", "`acked` of a long batch", set(bob.do(ack(inbox, *sent)).acked), set(sent))
    page = bob.do(receive(inbox, "--limit", "1")).messages
    expect("4.5.2.a", "a page of one, with all others acknowledged", {message.message_id for message in page}, {kept})


@case("X-105", rules=["4.1.f", "4.4.5.b"])
def a_large_answer_is_written_whole(world: World, alice: Principal) -> None:
    """An answer that is larger than a pipe holds comes out whole.

    On a server: an answer of several hundred kilobytes comes whole.
    """
    sender, inbox = alice.session(), alice.session()
    # JSON spells each of these characters with six.
    body = "\x01" * world.limits.max_body_bytes
    sent = {alice.send(sender, inbox, body=body): body for _ in range(3)}

    received = {message_id: message.body for message_id, message in alice.receive(inbox).items()}
    expect("4.4.5.b", "the ids received", set(received), set(sent))
    expect("4.4.5.b", "whether every body is as it was sent", received == sent, True)
