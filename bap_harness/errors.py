"""The protocol's twelve error codes, which are the harness's own too."""

from typing import Any

Json = dict[str, Any]

PROTOCOL_VERSION = "1"
EXIT_STATUS = {
    "internal": 1,
    "usage": 2,
    "invalid_input": 3,
    "unauthenticated": 4,
    "unauthorized": 5,
    "not_found": 6,
    "conflict": 7,
    "rate_limited": 8,
    "unavailable": 9,
    "protocol_mismatch": 10,
    "config": 11,
    "loop_detected": 12,
}


class HarnessError(Exception):
    """A failure of the harness or of an adapter. Its message never repeats the value that was rejected."""

    def __init__(self, code: str, message: str, reason: str = "", **details: str) -> None:
        super().__init__(message)
        self.code = code if code in EXIT_STATUS else "internal"
        self.message = message
        self.details = {"reason": reason, **details} if reason else details
        self.retry_after_ms: int | None = None
        self.verb = ""
        """The adapter's call that failed, if one did."""

    @classmethod
    def from_wire(cls, error: Json) -> "HarnessError":
        made = cls(error["code"], error["message"])
        if isinstance(details := error.get("details"), dict):
            made.details = {name: value for name, value in details.items() if isinstance(value, str)}
        if type(wait := error.get("retry_after_ms")) is int and wait > 0:
            made.retry_after_ms = wait
        return made

    @classmethod
    def wrapping(cls, error: BaseException) -> "HarnessError":
        if isinstance(error, cls):
            return error
        if isinstance(error, OSError):
            return cls("config", f"{error.filename or 'a file'}: {error.strerror}", "io_error")
        return cls("internal", f"{type(error).__name__}: {error}")

    @property
    def reason(self) -> str:
        return self.details.get("reason", "")

    @property
    def explained(self) -> str:
        return f"the adapter's `{self.verb}` failed: {self.message}" if self.verb else self.message

    @property
    def retryable(self) -> bool:
        return self.code in ("rate_limited", "unavailable")

    @property
    def status(self) -> int:
        return EXIT_STATUS[self.code]

    def to_wire(self) -> Json:
        optional = {"retry_after_ms": self.retry_after_ms, "details": self.details}
        present = {name: value for name, value in optional.items() if value}
        return {"code": self.code, "message": self.message, "retryable": self.retryable, **present}
