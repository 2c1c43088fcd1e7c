"""The protocol's errors (4.6). No message or detail repeats a value that the caller sent (4.3.e)."""

from __future__ import annotations

CODES_BY_EXIT_STATUS = (
    "internal",
    "usage",
    "invalid_input",
    "unauthenticated",
    "unauthorized",
    "not_found",
    "conflict",
    "rate_limited",
    "unavailable",
    "protocol_mismatch",
    "config",
    "loop_detected",
)


class ProtocolError(Exception):
    """A refusal that the caller is told about."""

    def __init__(self, code: str, message: str, *, retry_after_ms: int = 0, **details: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retry_after_ms = retry_after_ms
        self.details = details


def exit_status(code: str) -> int:
    return CODES_BY_EXIT_STATUS.index(code) + 1 if code in CODES_BY_EXIT_STATUS else 1


def is_retryable(code: str) -> bool:
    return code in ("rate_limited", "unavailable")


def usage(message: str) -> ProtocolError:
    return ProtocolError("usage", message)


def invalid(field: str, reason: str, complaint: str, **details: str) -> ProtocolError:
    return ProtocolError(
        "invalid_input", f"{field} {complaint}", retry_after_ms=0, field=field, reason=reason, **details
    )


def required(field: str) -> ProtocolError:
    return invalid(field, "required", "is required")


def too_long(field: str, limit: int, actual: int, unit: str) -> ProtocolError:
    return invalid(field, "too_long", "is too long", limit=str(limit), actual=str(actual), unit=unit)


def malformed_json() -> ProtocolError:
    return ProtocolError("invalid_input", "input is not one well-formed JSON object", reason="malformed_json")


def unauthenticated() -> ProtocolError:
    return ProtocolError("unauthenticated", "the profile has no credential", reason="credential_missing")


def unauthorized() -> ProtocolError:
    """One answer for a revoked member, a stranger and a team that does not exist (4.5.7.b)."""
    return ProtocolError("unauthorized", "not an active member of this team")


def not_owner() -> ProtocolError:
    """One answer for a teammate, a revoked member and a stranger (4.4.10.m)."""
    return ProtocolError("unauthorized", "not the owner of this team")


def join_refused() -> ProtocolError:
    """One answer for a wrong secret, an unknown team and a ban (4.5.7.c)."""
    return ProtocolError("unauthorized", "the join secret was refused")


def not_found() -> ProtocolError:
    """One answer for an unknown id, another team's and a teammate's (4.5.6.b)."""
    return ProtocolError("not_found", "no such session or message")


def conflict(reason: str, message: str) -> ProtocolError:
    return ProtocolError("conflict", message, reason=reason)


def rate_limited(reason: str, retry_after_ms: int) -> ProtocolError:
    return ProtocolError("rate_limited", "a send limit was reached", retry_after_ms=retry_after_ms, reason=reason)


def loop_detected() -> ProtocolError:
    return ProtocolError("loop_detected", "the reply chain is too long", reason="max_hop_count")


def config(reason: str, message: str, **details: str) -> ProtocolError:
    return ProtocolError("config", message, retry_after_ms=0, reason=reason, **details)


def from_exception(error: BaseException) -> ProtocolError:
    """What the caller is told about any failure. The text of an unforeseen one stays out of stdout."""
    if isinstance(error, ProtocolError):
        return error
    if isinstance(error, OSError):
        return from_storage_failure(error)
    return ProtocolError("internal", "internal error")


def from_storage_failure(error: OSError) -> ProtocolError:
    import errno

    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return ProtocolError("unavailable", "the disk is full", reason="disk_full")
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.EISDIR, errno.EEXIST):
        return config("storage_unwritable", "the store or the profile directory cannot be written")
    return ProtocolError("unavailable", "a file could not be read or written", reason="io_error")
