"""A message, as far as the harness reads its envelope."""

from typing import NamedTuple

from bap_harness.errors import Json
from bap_harness.files import text_at
from bap_harness.frame.sanitise import BODY_BYTES

MOST_ID_BYTES = 200


class Message(NamedTuple):
    """Nothing here is sanitised yet."""

    message_id: str
    sender_session_id: str
    sender_principal: str
    body: str
    sender_name: str = ""
    sender_label: str = ""
    summary: str = ""
    hops: int = 0
    created_at: str = ""
    reply_to: str = ""


def raw_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def message_of(envelope: Json) -> Message | None:
    """None if it could not be framed, answered or acknowledged."""
    hops = envelope.get("hop_count")
    message = Message(
        message_id=text_at(envelope, "message_id"),
        sender_session_id=text_at(envelope, "sender", "session_id"),
        sender_principal=text_at(envelope, "sender", "principal_ref"),
        body=text_at(envelope, "body"),
        sender_name=text_at(envelope, "sender", "session_name"),
        sender_label=text_at(envelope, "sender", "human_label"),
        summary=text_at(envelope, "summary"),
        hops=hops if type(hops) is int and hops > 0 else 0,
        created_at=text_at(envelope, "created_at"),
        reply_to=text_at(envelope, "reply_to"),
    )
    sized = 0 < len(raw_bytes(message.message_id)) <= MOST_ID_BYTES and 0 < len(raw_bytes(message.body)) <= BODY_BYTES
    return message if sized and message.sender_session_id and message.sender_principal else None
