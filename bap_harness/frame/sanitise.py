"""Makes remote text harmless to show. Every remote string goes through one of these functions."""

import re
import unicodedata

BODY_BYTES = 16384
SUMMARY_CHARS = 200
NAME_CHARS = 64
LABEL_CHARS = 128
MODEL_CHARS = 128
DESCRIPTION_CHARS = 256
MARKER = "[truncated]"

GUARDED_TAGS = ("brigade-message", "cross-session-message", "teammate-message", "channel", "system-reminder")
# A longer name, as in `<ChannelList>` or `<Channel.Item>`, is another tag, and code is full of them.
_GUARDED = rf"(?i)<(?=\s*+/?\s*+(?:{'|'.join(GUARDED_TAGS)})(?![.:-]?[a-z0-9_]))"
# Letters and symbols that show as a space, with which a text could push its rest to the start of a row.
_BLANKS = "[\u115f\u1160\u2800\u3164\uffa0]"
_QUOTES = '["\u00ab\u00bb\u02ba\u02dd\u02ee\u05f4\u201c-\u201f\u2033\u2036\u275d\u275e\u3003\u301d-\u301f\uff02]'


def clean(text: str) -> str:
    """Without controls, invisible formatting or tags that a host gives meaning to. A second pass changes nothing."""
    text = text.replace("\u2028", "\n").replace("\u2029", "\n")
    composed = unicodedata.normalize("NFC", re.sub("[\ud800-\udfff]", "\ufffd", text))
    visible = "".join(each for each in composed if each in "\n\t" or unicodedata.category(each) not in ("Cc", "Cf"))
    return disarm(unicodedata.normalize("NFC", visible))


def disarm(text: str) -> str:
    """Also for clean strings once they are joined, as a tag may start in one and go on in the next."""
    return re.sub(_GUARDED, "&lt;", text)


def capped(text: str, chars: int) -> str:
    text = clean(text)
    return text if len(text) <= chars else text[: chars - len(MARKER)] + MARKER


def body(text: str) -> str:
    data = clean(text).encode()
    if len(data) <= BODY_BYTES:
        return data.decode()
    return data[: BODY_BYTES - len(MARKER)].decode(errors="ignore") + MARKER


def line(text: str, chars: int = DESCRIPTION_CHARS) -> str:
    """For one item of a line of output."""
    return capped(" ".join(re.sub(_BLANKS, " ", clean(text)).split()), chars)


def quoted(text: str) -> str:
    """On one line, between quotation marks that nothing in it can seem to close."""
    return '"' + re.sub(_QUOTES, "'", line(text)) + '"'


def identifier(text: str) -> str:
    return re.sub('["<>\n]', "", clean(text))


def attribute(text: str) -> str:
    return identifier(text)[:NAME_CHARS]


def unverified(label: str) -> str:
    return f"{label} (unverified)" if label else "(unverified)"


def shell_word(text: str) -> str:
    """An id exactly as it is, for bash or zsh, with no character that could end a tag, a line or a command."""
    plain = r"[A-Za-z0-9_./:@+-]"
    if re.fullmatch(f"{plain}+", text):
        return text
    spelled = (chr(byte) if re.match(plain, chr(byte)) else f"\\x{byte:02x}" for byte in text.encode(errors="replace"))
    return f"$'{''.join(spelled)}'"
