"""Tables of values that must be refused, one fault each."""

from collections.abc import Iterator
from dataclasses import dataclass

from conformance.checks.requests import supported
from conformance.checks.texts import ASTRAL, NARROW, WIDE, of_bytes
from conformance.protocol.answers import Refusal, counting_hint
from conformance.protocol.commands import unique
from conformance.protocol.constants import MAX_TOKEN_COUNT, UNPUBLISHED_CAPS
from conformance.protocol.violation import Violation, show
from conformance.text import cut
from conformance.world.principal import Principal


@dataclass(frozen=True)
class Bad:
    rule: str
    member: str
    value: object
    is_mistyped: bool = False
    """The refusal of a wrong JSON type need not name the member."""

    @property
    def field(self) -> str:
        return "" if self.is_mistyped else self.member

    def __str__(self) -> str:
        return f"`{self.member}`: {cut(show(self.value), 40)}"


def bad_choices(owner: Principal) -> list[Bad]:
    """For the required members that a registration and a heartbeat share."""
    table = [
        Bad("4.4.2.a", "session_name", ""),
        Bad("4.4.2.a", "session_name", 7, is_mistyped=True),
        Bad("4.4.2.a", "activity", ""),
        Bad("4.4.2.a", "activity", "BUSY"),
        Bad("4.4.2.a", "activity", "active"),
        Bad("4.4.2.a", "activity", unique("no-such-activity")),
        Bad("4.4.2.a", "activity", ["busy"], is_mistyped=True),
        Bad("4.4.2.a", "inbound", ""),
        Bad("4.4.2.a", "inbound", "Accept"),
        Bad("4.4.2.a", "inbound", unique("no-such-policy")),
    ]
    return _applicable(owner, table)


def bad_numbers(owner: Principal) -> list[Bad]:
    lease = owner.world.lease
    out_of_range = dict.fromkeys((lease.min_seconds - 1, 0, -1, lease.max_seconds + 1, 2**32 + lease.min_seconds))
    table = [
        *(Bad("4.4.2.b", "lease_seconds", value) for value in out_of_range),
        *(
            Bad("4.4.2.b", "lease_seconds", value, True)
            for value in (lease.min_seconds + 0.5, str(lease.min_seconds), True)
        ),
        *(Bad("4.4.2.d", "context_used_tokens", value) for value in (-1, MAX_TOKEN_COUNT + 1)),
        *(Bad("4.4.2.d", "context_used_tokens", value, True) for value in (1.5, "7", True, 2**64)),
    ]
    return _applicable(owner, table)


def _applicable(owner: Principal, table: list[Bad]) -> list[Bad]:
    return [bad for bad in table if supported(owner, {bad.member: bad.value})]


@dataclass(frozen=True)
class Cap:
    member: str
    limit: int
    unit: str = "codepoints"

    def at(self, char: str) -> str:
        return of_bytes(self.limit, char) if self.unit == "bytes" else char * self.limit

    def over(self) -> Iterator[tuple[str, str]]:
        """Texts that are one over the cap, each of which some wrong way of counting lets through."""
        for char in (NARROW, WIDE, ASTRAL):
            yield f"`{self.member}` over its cap in {len(char.encode())}-byte characters", self.at(char) + NARROW
        if self.unit == "codepoints":
            # One grapheme fewer, one code point fewer once normalised, and one fewer again once trimmed.
            yield f"`{self.member}` over its cap with a combining mark", NARROW * (self.limit - 2) + "e\u0301 "

    def expect_details(self, refusal: Refusal) -> None:
        for key, value in {"limit": str(self.limit), "actual": str(self.limit + 1), "unit": self.unit}.items():
            if (given := refusal.error.detail(key)) != value:
                subject, hint = f"`details.{key}` for `{self.member}`", counting_hint(refusal.error)
                raise Violation("4.3.g", subject, expected=show(value), actual=show(given), hint=hint)


def session_caps(owner: Principal, *left_out: str) -> list[Cap]:
    """The caps that bind this adapter. The description's does even if it keeps no description."""
    limits = owner.world.limits
    always = {"session_name": limits.max_session_name_codepoints, "session_description": limits.max_description_chars}
    others = {"workspace_label": limits.max_workspace_label_chars, "model": limits.max_model_chars, **UNPUBLISHED_CAPS}
    table = always | supported(owner, others)
    return [Cap(member, limit) for member, limit in table.items() if member not in left_out]
