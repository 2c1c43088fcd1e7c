"""A mark is the part of a frame, or of a delivery check, by which it is known again in the host's transcript."""

import os
import re
import zlib

from bap_harness.frame import render
from bap_harness.frame.message import Message

_CHECK = "Brigade: delivery check"
# The ids come from the reply command, as the attributes leave characters out. A frame that was cut short is no match.
_FRAME = re.compile(
    r'<brigade-message [^\n]* sent-at="([^"\n]*)"[^\n]*>\n'
    rf"[^\n]*To answer, run `([^`\n]*)`[^\n]*\n{render.SEPARATOR}\n"
    r"(?:[^<]++|<(?!/?brigade-message[ >]))*+</brigade-message>"
)


def of_message(message: Message) -> str:
    return f"{render.sent_at(message)} {render.reply_command(message)}"


def tag_of(mark: str) -> str:
    """It stands in the headline, which is all that the host records of a post about which it asks the user."""
    return f"{zlib.crc32(mark.encode()):08x}"


def tags_in(text: str) -> set[str]:
    return set(re.findall(rf"preview: «{render.HEADLINE} ([0-9a-f]{{8}})", text))


def new_check() -> str:
    """A text that shows whether posts reach the model, without repeating a message. It is its own mark."""
    return f"{_CHECK} {os.urandom(4).hex()}. It needs no answer."


def may_be_in(line: bytes) -> bool:
    return b"brigade-message" in line or _CHECK.encode() in line or render.HEADLINE.encode() in line


def found_in(text: str) -> set[str]:
    checks = re.findall(rf"{_CHECK} [0-9a-f]{{8}}\. It needs no answer\.", text)
    return {*map(" ".join, _FRAME.findall(text)), *checks}
