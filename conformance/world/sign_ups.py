"""Tells a backend's quota on sign-ups, which no case can get past, from its other rate limits."""

import contextlib
import json
import time
from collections.abc import Hashable
from typing import Any

from msgspec import Struct

from conformance.obstacles import SignUpQuota
from conformance.processes.transcript import Exchange
from conformance.protocol.answers import Refusal, Success

_LOCKOUT = "join_attempts"
_BOUNDS_OF_A_PRINCIPAL = ("team_create", _LOCKOUT)


class Limit(Struct, frozen=True):
    """What a `rate_limited` says."""

    reason: str = ""
    retry_after_ms: float | None = None

    @classmethod
    def of(cls, refusal: Refusal) -> "Limit":
        return cls(str(refusal.error.detail("reason")), refusal.error.retry_after_ms or 0)

    @classmethod
    def printed_in(cls, exchange: Exchange) -> "Limit":
        """The user's own command need not answer with an envelope, but may pass the adapter's on among its output."""
        for stream in (exchange.stdout.data, exchange.stderr.data):
            for text in (stream, *reversed(stream.splitlines())):
                with contextlib.suppress(
                    ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError
                ):
                    error = json.loads(text)["error"]
                    return cls(str((error.get("details") or {}).get("reason", "")), float(error["retry_after_ms"]))
        return cls()

    @property
    def seconds(self) -> float:
        return max(50, self.retry_after_ms or 1000) / 1000


class SignUps:
    """One world's. A quota keeps a profile that has no principal yet waiting for longer than `patience` seconds."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._signed_up: set[Hashable] = set()
        self._refused_since: dict[Hashable, float] = {}
        self._has_guessed = False

    def let_in(self, profile: Hashable) -> None:
        self._signed_up.add(profile)

    def forget(self, profile: Hashable) -> None:
        self._signed_up.discard(profile)
        self._refused_since.pop(profile, None)

    def heed(self, profile: Hashable, verb: str, answer: Success[Any] | Refusal) -> None:
        """Takes each answer to a way into a team, and raises if it shows a quota."""
        if isinstance(answer, Success):
            self.let_in(profile)
        elif answer.error.code == "unauthorized" or answer.error.detail("reason") == "other_join_secret":
            self._has_guessed = True
        elif answer.is_throttle and profile not in self._signed_up:
            limit = Limit.of(answer)
            # A backend may lock a team or an address after wrong secrets, and call that what it likes.
            if verb == "team create" or not (self._has_guessed or limit.reason == _LOCKOUT):
                self._refused(profile, f"`{verb}`", limit)

    def may_be_a_quota(self, profile: Hashable, limit: Limit) -> bool:
        """For a refusal that `heed` has let pass as a lockout."""
        return profile not in self._signed_up and limit.reason != _LOCKOUT

    def heed_hook(self, profile: Hashable, option: str, limit: Limit) -> None:
        """Likewise for the user's own command, which may sign in as an old principal, with its bounds spent."""
        if limit.reason not in _BOUNDS_OF_A_PRINCIPAL:
            self._refused(profile, option, limit)

    def _refused(self, profile: Hashable, what: str, limit: Limit) -> None:
        now = time.monotonic()
        seconds = now - self._refused_since.setdefault(profile, now) + limit.seconds
        if seconds > self._patience:
            reason = f" ({limit.reason})" if limit.reason else ""
            raise SignUpQuota(f"{what} is rate-limited{reason} for {seconds:.0f} s or more")
