"""Reads a frame back. Rehearsals and tests use it to see what a model would be told."""

import re
from typing import NamedTuple

from bap_harness.frame import sanitise
from bap_harness.frame.render import ATTRIBUTES, HEADLINE, REPLY_ATTRIBUTE, SEPARATOR, SUMMARY_PREFIX

_VALUE = r'"([^"<>\n]*)"'
_HEADLINE = rf'(?:{HEADLINE} [0-9a-f]{{8}}: "[^"\n]*"\n)?'
_WRAPPER = rf"(?s)<cross-session-message from-name={_VALUE}>\n{_HEADLINE}(.*)\n</cross-session-message>"
_ATTRIBUTES = " ".join(f"{name}={_VALUE}" for name in ATTRIBUTES) + f"(?: {REPLY_ATTRIBUTE}={_VALUE})?"
_FRAME = rf"(?s)<brigade-message {_ATTRIBUTES}>\n(.*)\n</brigade-message>"
_INSIDE = rf"(?s)([^\n]+)\n{SEPARATOR}\n{re.escape(SUMMARY_PREFIX)}([^\n]*)\n(.*)"


class Frame(NamedTuple):
    wrapper_name: str | None
    """None if the frame is bare."""
    attributes: dict[str, str]
    preamble: str
    summary: str
    body: str


def parse(text: str) -> Frame:
    """Raises ValueError unless the text is exactly one frame."""
    wrapped = re.fullmatch(_WRAPPER, text)
    if not (framed := re.fullmatch(_FRAME, wrapped[2] if wrapped else text)):
        raise ValueError("the text is not a frame with the eight attributes")
    *values, reply_to, inside = framed.groups()
    if sanitise.disarm(inside) != inside:
        raise ValueError("the frame holds a reserved tag")
    if not (parts := re.fullmatch(_INSIDE, inside)):
        raise ValueError("the frame lacks its preamble, separator or summary")
    attributes = dict(zip(ATTRIBUTES, values, strict=True)) | ({} if reply_to is None else {REPLY_ATTRIBUTE: reply_to})
    return Frame(wrapped[1] if wrapped else None, attributes, *parts.groups())
