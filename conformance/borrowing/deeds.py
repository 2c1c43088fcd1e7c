"""What a borrowed principal did, read from its exchanges: what it used of each bound, and what it may have changed."""

import contextlib
import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from conformance.lending.bounds import Bound
from conformance.processes.transcript import Exchange
from conformance.protocol.constants import INBOX_CAP, PAIR_CAP
from conformance.protocol.verbs import CREATE, JOIN, LEAVE, REGISTER, SEND, TAKE_IN, WAYS_IN
from conformance.world.sign_ups import Limit

SETUP, INIT = "--adapter-setup", "profile init"
ENDS_A_CREDENTIAL = ("profile reset", "profile revoke-credentials", "credential revoke")
CHANGES_A_MEMBER = (*WAYS_IN, LEAVE.name, *ENDS_A_CREDENTIAL, INIT, "--adapter-revoke")
CHANGES_A_TEAM = ("team rotate-secret", "team revoke-member", "team transfer", "team move", "team open-move")
OWNERS_VERBS = (*CHANGES_A_TEAM, "team close-move")


class Deed(Struct, frozen=True):
    exchange: Exchange
    verb: str
    request: dict[str, Any]
    result: dict[str, Any]
    code: str
    """Of its refusal."""

    @classmethod
    def of(cls, exchange: Exchange) -> "Deed":
        envelope = _object(exchange.stdout.data)
        result, error = (each if isinstance(each := envelope.get(name), dict) else {} for name in ("result", "error"))
        verb = exchange.verb if exchange.is_adapter else exchange.words[0]
        return cls(exchange, verb, _object(exchange.stdin), result, str(error.get("code", "")))

    @property
    def is_sure(self) -> bool:
        """Its answer says whether it took effect."""
        return self.exchange.status == 0 or self.code not in ("", "unavailable", "internal")

    @property
    def may_have_worked(self) -> bool:
        return self.exchange.status == 0 or not self.is_sure

    @property
    def age(self) -> float:
        return time.monotonic() - (self.exchange.ended or time.monotonic())

    @property
    def uses(self) -> Bound | None:
        if not self.may_have_worked:
            is_a_guess = self.verb in (JOIN.name, TAKE_IN.name) and self.code == "unauthorized"
            is_taken = self.verb == TAKE_IN.name and b"other_join_secret" in self.exchange.stdout.data
            return "failed_joins" if is_a_guess or is_taken else None
        match self.verb:
            case SEND.name if not self.result.get("duplicate"):
                return "sends"
            case REGISTER.name if not self.result.get("resumed"):
                return "sessions"
            case CREATE.name | TAKE_IN.name if self.result.get("taken_in", True):
                return "teams"
        return "teams" if self.verb == SETUP and not self.request.get("team_ref") else None

    @property
    def refused_for(self) -> tuple[Bound, float] | None:
        """The principal's bound that the backend says is used up, and for how many seconds more."""
        limit = Limit.printed_in(self.exchange) if self.exchange.status else Limit()
        if limit.retry_after_ms is None or limit.reason.startswith(("send_per_", PAIR_CAP, INBOX_CAP)):
            return None
        by_verb: dict[str, Bound] = {SEND.name: "sends", REGISTER.name: "sessions", CREATE.name: "teams"}
        by_verb |= dict.fromkeys((JOIN.name, TAKE_IN.name, SETUP), "failed_joins")
        bound = "teams" if limit.reason == "team_create" else by_verb.get(self.verb)
        return (bound, limit.seconds - self.age) if bound else None


class Deeds:
    def __init__(self, name: str, exchanges: Sequence[Exchange]) -> None:
        self._name, self._exchanges = name, exchanges
        self._read, self._deeds = 0, list[Deed]()

    def __iter__(self) -> Iterator[Deed]:
        """Those that are over. A watch is none: it can make no session, message or member."""
        for exchange in self._exchanges[self._read :]:
            if exchange.principal == self._name and exchange.verb != "message watch":
                if exchange.ended is None:
                    break
                self._deeds.append(Deed.of(exchange))
            self._read += 1
        return iter(self._deeds)

    def of(self, *verbs: str) -> list[Deed]:
        return [each for each in self if each.verb in verbs and each.may_have_worked]

    def count(self, bound: Bound) -> int:
        return sum(each.uses == bound for each in self)

    def spent(self) -> dict[Bound, list[float]]:
        ages: defaultdict[Bound, list[float]] = defaultdict(list)
        for each in self:
            if each.uses:
                ages[each.uses].append(each.age)
        return dict(ages)

    def refused(self) -> dict[Bound, float]:
        return dict(each.refused_for for each in self if each.refused_for)


def _object(data: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(data), dict):
            return value
    return {}
