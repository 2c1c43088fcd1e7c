"""What an adapter advertises, read leniently from the run's first `describe`."""

from collections.abc import Set
from typing import Any, TypeVar

import msgspec

from conformance.protocol.constants import VERSION
from conformance.protocol.shapes import V1_LIMITS, Lease, Limits, Retention
from conformance.protocol.violation import expect_that

_USUAL_LEASE = Lease(default_seconds=90, min_seconds=30, max_seconds=600)
_USUAL_RETENTION = Retention(unacked_message_seconds=604800, acked_message_seconds=86400, closed_session_seconds=604800)

Figures = TypeVar("Figures", Lease, Retention)


class Advertised(msgspec.Struct, frozen=True):
    name: str = ""
    version: str = ""
    protocol_version: str = VERSION
    capabilities: tuple[str, ...] = ()
    limits: Limits = V1_LIMITS
    lease: Lease = _USUAL_LEASE
    retention: Retention = _USUAL_RETENTION
    ordering: str = ""
    created_by_describe: tuple[str, ...] = ()
    """What the first `describe` left on disk, for C-01 to judge."""
    is_server: bool = False

    def less(self, capabilities: Set[str]) -> "Advertised":
        kept = tuple(name for name in self.capabilities if name not in capabilities)
        return msgspec.structs.replace(self, capabilities=kept)


def read_advertised(envelope: object, created: tuple[str, ...]) -> Advertised:
    """Raises only for what a run cannot do without. The cases judge the rest."""
    result = _member(envelope, "result")
    readable = _member(envelope, "ok") is True and isinstance(result, dict)
    expect_that("4.2.a", "the answer to `describe`", envelope, "`ok: true` and a `result` object", readable)
    version = str(result.get("protocol_version", _member(envelope, "protocol_version") or VERSION))
    expect_that("4.5.13.a", "`protocol_version`", version, "major version 1", version.split(".")[0] == VERSION)
    capabilities = result.get("capabilities")
    expect_that("4.4.1.a", "`capabilities`", capabilities, "an array", isinstance(capabilities, list))
    return Advertised(
        name=str(_member(result, "adapter", "name") or ""),
        version=str(_member(result, "adapter", "version") or ""),
        protocol_version=version,
        capabilities=tuple(name for name in capabilities if isinstance(name, str)),
        limits=msgspec.convert(_at_most(msgspec.to_builtins(V1_LIMITS), result.get("limits")), Limits),
        lease=_or_usual(result.get("lease"), _USUAL_LEASE),
        retention=_or_usual(result.get("retention"), _USUAL_RETENTION),
        ordering=str(_member(result, "delivery", "ordering") or ""),
        created_by_describe=created,
    )


def _member(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _is_positive(value: object) -> bool:
    return type(value) is int and value > 0


def _at_most(fixed: Any, advertised: Any) -> Any:
    """The advertised limits, but none looser than version 1 fixes: a case must not try to reach a million sends."""
    if isinstance(fixed, dict):
        return {name: _at_most(value, _member(advertised, name)) for name, value in fixed.items()}
    return min(fixed, advertised) if _is_positive(advertised) else fixed


def _or_usual(advertised: object, usual: Figures) -> Figures:
    given = {name: _member(advertised, name) for name in usual.__struct_fields__}
    return msgspec.structs.replace(usual, **{name: n for name, n in given.items() if _is_positive(n)})
