"""Diagnostics: one JSON object per line of stderr, with secrets taken out (4.5.14.a)."""

from __future__ import annotations

from adapter_fs import clock
from adapter_fs.wire import codec, streams

LEVELS = ("error", "warn", "info", "debug")
REDACTED = "[redacted]"
SECRET_KEY_PARTS = ("token", "secret", "authorization", "apikey", "api_key", "password")
SECRET_TEXT = r"eyJ[\w-]+\.[\w-]+\.[\w-]*|(?:brg1\.|sb_secret_)\S*|(?i:\bbearer\s+\S+)"


class Log:
    def __init__(self, level: str = "info") -> None:
        self.level = level
        self.secrets: list[str] = []
        self.holds = 0
        self.held: list[bytes] = []

    def hold(self) -> None:
        """Keeps lines back while a lock is held, as an unread stderr would stall everyone who waits for it."""
        self.holds += 1

    def release(self) -> None:
        self.holds -= 1
        self.flush()

    def flush(self) -> None:
        if self.held and not self.holds:
            lines, self.held = self.held, []
            for line in lines:
                streams.write_stderr(line)

    def hide(self, secret: str) -> None:
        """Redacts this exact text from now on."""
        self.secrets.append(secret)

    def enabled(self, level: str) -> bool:
        return LEVELS.index(level) <= LEVELS.index(self.level)

    def write(self, level: str, message: str, *, always: bool = False, **attributes: object) -> None:
        if not (always or self.enabled(level)):
            return
        line: dict[str, object] = {
            "time": clock.format_time(clock.now()),
            "level": level.upper(),
            "msg": redact_text(message, self.secrets),
            "comp": "adapter-fs",
        }
        for key, value in attributes.items():
            line[key] = redact_attribute(key, value, self.secrets)
        self.held.append(codec.encode_line(line))
        self.flush()


def redact_attribute(key: str, value: object, secrets: list[str]) -> object:
    if is_secret_key(key):
        return REDACTED
    if isinstance(value, BaseException):
        value = f"{type(value).__name__}: {value}"
    if isinstance(value, str):
        return redact_text(value, secrets)
    return value if value is None or isinstance(value, int | float) else "[not a scalar]"


def is_secret_key(key: str) -> bool:
    plain = key.lower().replace("-", "_")
    return any(part in plain for part in SECRET_KEY_PARTS)


def redact_text(text: str, secrets: list[str]) -> str:
    lowered = text.lower()
    if any(start in lowered for start in ("eyj", "brg1.", "sb_secret_", "bearer")):  # Spares compiling the pattern.
        import re

        text = re.sub(SECRET_TEXT, REDACTED, text)
    for secret in secrets:
        text = text.replace(secret, REDACTED)
    return text
