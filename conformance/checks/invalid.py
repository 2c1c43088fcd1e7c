"""Tables of values that must be refused, one fault each."""

from collections.abc import Iterator

from msgspec import Struct

from conformance.checks.texts import ASTRAL, NARROW, WIDE, of_bytes
from conformance.protocol import requests
from conformance.protocol.answers import Refusal, counting_hint
from conformance.protocol.commands import unique
from conformance.protocol.requests import Member, Request
from conformance.protocol.violation import Violation, show
from conformance.text import cut
from conformance.world.principal import Principal


class Bad(Struct, frozen=True):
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
    table = []
    for member in _checked(owner, requests.HEARTBEAT):
        if member in requests.REGISTER.required:
            wrong = [member.choices[0].upper(), unique("no-such-value")] if member.choices else []
            # `active` is a session's state, and easily taken for its activity.
            wrong += ["active"] * (member.name == "activity")
            table += [Bad(member.rule, member.name, value) for value in ("", *wrong)]
            table += [Bad(member.rule, member.name, [member.choices[0]] if member.choices else 7, is_mistyped=True)]
    return table


def bad_numbers(owner: Principal) -> list[Bad]:
    table = []
    for member in _checked(owner, requests.HEARTBEAT):
        if member.kind is int:
            least, most = member.bounds(owner.world.lease)
            # The last is in range again once it is cut to 32 bits.
            outside = dict.fromkeys((least - 1, 0, -1, most + 1, 2**32 + least))
            mistyped = [least + 0.5, str(least), True] + [2**64] * (most > 2**32)
            table += [Bad(member.rule, member.name, value) for value in outside if not least <= value <= most]
            table += [Bad(member.rule, member.name, value, is_mistyped=True) for value in mistyped]
    return table


def _checked(owner: Principal, request: Request) -> list[Member]:
    """The members that this adapter has to look at."""
    return [member for member in request if not member.checked_with or owner.world.offers(member.checked_with)]


class Cap(Struct, frozen=True):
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


def caps_of(owner: Principal, request: Request) -> list[Cap]:
    """The request's caps that bind this adapter."""
    limits = owner.world.limits
    return [Cap(member.name, member.limit(limits), member.unit) for member in _checked(owner, request) if member.cap]
