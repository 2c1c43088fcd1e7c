"""The document on stdin: its size, its framing and its encoding."""

import json

from msgspec import UNSET

from conformance.checks.requests import requests_with_input, whole
from conformance.checks.texts import ASTRAL, WIDE
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import heartbeat, padded, receive, register, send
from conformance.protocol.constants import MAX_INPUT_BYTES
from conformance.protocol.violation import expect, expect_that, show
from conformance.text import cut
from conformance.world.calls import as_post
from conformance.world.case import case
from conformance.world.principal import Principal
from conformance.world.world import World

_PIPE_BYTES = 1 << 16


@case("X-10", rules=["4.1.d", "R.1.g", "4.3.f"])
def input_is_capped_at_one_mebibyte(world: World, alice: Principal) -> None:
    """Every verb takes a document of exactly 1 MiB, and refuses a longer one and an empty one.

    On a server: every endpoint with an input takes a body of exactly 1 MiB, and refuses an empty one.
    """
    own, inbox = alice.session(), alice.session()
    rule, field = ("R.1.g", "") if world.is_server else ("4.1.d", "stdin")

    for principal, plain in requests_with_input(world, alice, own, inbox, rule, "4.3.f"):
        command = whole(principal, plain)
        fitting = padded(command.document, MAX_INPUT_BYTES)
        # What is left of the first after a cut at 1 MiB is valid. The second is short enough in characters.
        too_long = [
            fitting + b" ",
            padded(command.document, MAX_INPUT_BYTES + 1).replace(b"p" * 64, WIDE.encode() * 32),
        ]
        with world.part(f"`{command.verb}`", rule, "4.3.f"):
            principal.refused("4.1.d", command.with_stdin(b""), "invalid_input", field=field)
            for data in () if world.is_server else too_long:
                principal.refused(rule, command.with_stdin(data), "invalid_input", field=field)
            principal.do(command.with_stdin(fitting), rule)

    expect(rule, "how many of the sends arrived", len(alice.inbox(inbox)), 1)


@case("X-11", rules=["4.1.d", "R.1.f", "4.3.h", "4.3.e"])
def input_is_one_json_object(world: World, alice: Principal) -> None:
    """Every verb refuses input that is not exactly one JSON object, and does not quote it."""
    own, inbox = alice.session(), alice.session()

    for principal, command in requests_with_input(world, alice, own, inbox, "4.1.d", "4.3.h", "4.3.e"):
        valid = command.with_members(x_future=0).stdin
        malformed = {"a bare word": valid[:-2] + b"zqxj}", "a second document": valid + b"\n" + valid}
        if command.verb == "message send":
            malformed |= {
                "no closing brace": valid[:-1],
                "text after the document": valid + b" zqxj",
                "a trailing comma": valid[:-1] + b",}",
                "NaN": valid[:-2] + b"NaN}",
                "a raw line feed in a string": valid[:-2] + b'"zqxj\n"}',
            }
        for fault, data in malformed.items():
            with world.part(f"`{command.verb}` with {fault}", "4.1.d", "4.3.h", "4.3.e"):
                refusal = principal.refused("4.1.d", command.with_stdin(data), "invalid_input")
                expect("4.3.h", "`details.reason`", refusal.error.detail("reason"), "malformed_json")
                expect("4.3.h", "`details.field`", refusal.error.detail("field"), UNSET)
                source = "the request" if world.is_server else "stdin"
                expect_that("4.3.e", "the error", refusal.error, f"no piece of {source}", b"zqxj" not in refusal.stdout)
        others = {"session heartbeat": [b"7", b'"text"', b" \n"], "session register": [b"null"]}.get(command.verb, [])
        for data in (b"[" + valid + b"]", *others):
            with world.part(f"`{command.verb}` with {cut(show(data), 30)}", "4.1.d"):
                principal.refused("4.1.d", command.with_stdin(data), "invalid_input")

    expect("4.1.d", "the inbox after refused sends", alice.inbox(inbox), set())


@case("X-12", rules=["4.1.d", "J.a", "4.4.5.b"])
def any_spelling_of_a_document_is_read(world: World, alice: Principal) -> None:
    """A document may be indented, escaped, ended by a newline, and arrive in pieces that split a character."""
    own, inbox = alice.session(), alice.session()
    for principal, command in requests_with_input(world, alice, own, alice.session(), "4.1.d"):
        with world.part(f"`{command.verb}`, indented", "4.1.d"):
            indented = json.dumps(command.document, indent="\t", sort_keys=True).replace("\n", "\r\n")
            principal.do(command.with_stdin(f" \n{indented}\n".encode()), "4.1.d")

    body = ASTRAL * 100 + WIDE
    sending = send(own, inbox, body=body)
    escaped = json.dumps(sending.document).replace('"body"', '"\\u0062ody"').encode()
    # A reader gets at most a pipe's worth at a time, and that ends in the middle of a character here.
    split = b" " * (_PIPE_BYTES - sending.stdin.index(ASTRAL.encode()) - 2) + sending.stdin
    spellings = {
        "in escapes": sending.with_stdin(escaped),
        "split inside a character": sending.with_stdin(split),
        "under LC_ALL=C": sending.with_env(LC_ALL="C"),
    }
    if world.is_server:  # Its reads may end with a packet, as well as with a full buffer.
        request = as_post(alice, sending)
        inside = request.stdin.index(ASTRAL.encode()) + 2
        spellings["with a pause inside a character"] = request.pausing_after(inside)
    sent = {how: alice.do(command, "J.a").message_id for how, command in spellings.items()}

    page = alice.do(receive(inbox).with_env(LC_ALL="C"), "J.a")
    bodies = {message.message_id: message.body for message in page.messages}
    for how, message_id in sent.items():
        expect("4.4.5.b", f"a body that was sent {how}", bodies.get(message_id), body)


@case("X-13", rules=["J.a"])
def input_must_be_utf8(world: World, alice: Principal) -> None:
    """Every verb refuses input that is not valid UTF-8, and does not repair it."""
    own, inbox = alice.session(), alice.session()
    text_member = {
        "message send": "body",
        "team create": "team_name",
        "team join": "human_label",
        "message ack": "x_note",
    }

    for principal, command in requests_with_input(world, alice, own, inbox, "J.a"):
        valid = command.with_members(**{text_member.get(command.verb, "session_name"): "a~b"}).stdin
        faults = {"a stray byte": b"\xff"}
        if command.verb == "message send":
            faults |= {"half a character": b"\xe2\x82", "an overlong form": b"\xc0\xaf", "a surrogate": b"\xed\xa0\x80"}
        for fault, data in faults.items():
            with world.part(f"`{command.verb}` with {fault}", "J.a"):
                principal.refused("J.a", command.with_stdin(valid.replace(b"a~b", b"a" + data + b"b")), "invalid_input")
    expect("J.a", "the inbox after refused sends", alice.inbox(inbox), set())

    # Valid UTF-8 that spells no valid text: the protocol leaves it open, but it is not the adapter's own failure.
    spelt = [send(own, inbox, body="a~b"), send(own, inbox, summary="a~b"), heartbeat(own, session_name="a~b")]
    for command in (*spelt, register(session_description="a~b")):
        lone = command.with_stdin(command.stdin.replace(b"a~b", b"cut \\ud83d"))
        exchange = world.runner.run(alice.environment, lone)
        # A success is not read, as one that repeats the text is JSON that not every reader takes.
        if (
            exchange.status
            and isinstance(answer := world.runner.judge(exchange, lone), Refusal)
            and not answer.is_throttle
            and not (world.is_server and answer.is_unavailable)
        ):
            expect(
                "J.a", f"the error code of `{lone.verb}` for half a surrogate pair", answer.error.code, "invalid_input"
            )
