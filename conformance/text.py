"""Text for people to read. An adapter's is made harmless."""

import unicodedata

# Controls, invisible formatting (which can reorder a line), surrogates, unassigned code points and line separators.
_ESCAPED_CATEGORIES = ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp")


def printable(text: str) -> str:
    """Shows every character that a terminal or XML would act on as an escape. Line feeds stay."""
    return "".join(
        char.encode("unicode_escape").decode()
        if char != "\n" and unicodedata.category(char) in _ESCAPED_CATEGORIES
        else char
        for char in text
    )


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def cut(text: str, longest: int) -> str:
    """Drops the middle of a long text. Mask secrets first: the mask would not know half of one."""
    if len(text) <= longest:
        return text
    return f"{text[: longest // 2]} [... {len(text) - longest} characters ...] {text[-(longest // 2) :]}"
