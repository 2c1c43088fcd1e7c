"""`send`."""

import base64
import hashlib
import json
import math
import os
import re
import time

from bap_harness.adapter import wire
from bap_harness.adapter.client import Adapter
from bap_harness.commands import output, selection
from bap_harness.errors import HarnessError, Json
from bap_harness.frame.message import raw_bytes
from bap_harness.frame.sanitise import BODY_BYTES, SUMMARY_CHARS, clean, shell_word
from bap_harness.invocation import Arguments, Invocation, usage
from bap_harness.log import JOIN_SECRET

RETRY_SECONDS = 1.0
_MOST_COUNTED_BYTES = 16 << 20


def send(call: Invocation, words: list[str]) -> None:
    given = Arguments(words, ["summary", "reply-to", "body-file"])
    if len(operands := given.operands()) != 1 or not operands[0]:
        raise usage("name one session to send to, by its id")
    session, recipient = selection.own_session(call), operands[0]
    summary = _text("summary", os.fsencode(given["summary"]))
    if len(summary) > SUMMARY_CHARS:
        raise _bad_size("summary", "too_long", SUMMARY_CHARS, len(summary), "codepoints")
    if not 0 < len(data := _read_body(call, given)) <= BODY_BYTES:
        raise _bad_size("body", "too_long" if data else "empty", BODY_BYTES, len(data), "bytes")
    body = _text("body", data)
    if any(re.search(JOIN_SECRET, clean(text)) for text in (body, summary, recipient, given["reply-to"])):
        raise HarnessError("invalid_input", "the message holds what looks like a join secret", "secret_shaped")
    optional = {name: value for name, value in (("summary", summary), ("reply_to", given["reply-to"])) if value}
    request = {
        "sender_session_id": session.brigade_session_id,
        "recipient_session_id": recipient,
        "body": body,
        "idempotency_key": idempotency_key(session.brigade_session_id, recipient, body, time.time(), optional),
        **optional,
    }
    result = _send(Adapter(call, session.route), request)
    accepted = f"accepted: message {shell_word(wire.required(result, 'message_id'))} to {shell_word(recipient)}"
    duplicate = " (a duplicate of one already sent)" * (result.get("duplicate") is True)
    output.answer(call, result, [f"{accepted}{duplicate}. It is stored, and not yet read."])


def idempotency_key(sender: str, recipient: str, body: str, now: float, optional: Json) -> str:
    """The same within a minute, so that a command that is run twice sends once."""
    text = f"{sender}\0{recipient}\0{body}\0{int(now) // 60}{json.dumps(optional) if optional else ''}"
    digest = hashlib.sha256(raw_bytes(text)).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def _send(adapter: Adapter, request: Json) -> Json:
    try:
        try:
            return adapter.ask("message send", request=request)
        except HarnessError as error:
            if error.code != "unavailable" or error.reason == "timeout":
                raise
        time.sleep(RETRY_SECONDS)
        return adapter.ask("message send", request=request)
    except HarnessError as error:
        if error.code == "rate_limited" and error.retry_after_ms:
            error.message += f" (try again in {math.ceil(error.retry_after_ms / 1000)} s)"
        raise


def _read_body(call: Invocation, given: Arguments) -> bytes:
    if "body-file" not in given:
        if call.stdin.isatty():
            raise usage("give the body on stdin, as in a quoted heredoc, or with --body-file")
        return call.stdin.read(_MOST_COUNTED_BYTES)
    # The host does not see this read, so a rule that allows `send` would else open every file of the user's.
    here, path = os.path.realpath(call.cwd), os.path.realpath(os.path.join(call.cwd, given["body-file"]))
    if here == "/" or os.path.commonpath([here, path]) != here:  # The root also stands for a directory that is gone.
        raise usage("--body-file must lie under the working directory: give any other text on stdin", "in_session")
    try:
        with open(path, "rb") as file:
            return file.read(_MOST_COUNTED_BYTES)
    except OSError as error:
        message = f"--body-file cannot be read: {error.strerror}"
        raise HarnessError("invalid_input", message, "unreadable_file", field="body") from None


def _text(field: str, data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise HarnessError("invalid_input", f"the {field} is not UTF-8", "not_utf8", field=field) from None


def _bad_size(field: str, reason: str, limit: int, actual: int, unit: str) -> HarnessError:
    message = f"the {field} has {actual} {unit}, and the limit is {limit}" if actual else f"the {field} is empty"
    return HarnessError("invalid_input", message, reason, field=field, limit=str(limit), actual=str(actual), unit=unit)
