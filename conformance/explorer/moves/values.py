"""Values for members: legal ones that are easy to get wrong, and illegal ones that are easy to let through."""

from collections.abc import Iterator, Sequence

from conformance.checks.texts import ASTRAL, NARROW, WIDE, of_bytes
from conformance.explorer.moves.dealer import Dealer, Members
from conformance.protocol import requests
from conformance.protocol.advertised import Advertised

WIDTHS = (NARROW, WIDE, ASTRAL)
AWKWARD_TEXTS = (
    " padded \t",
    "two\nlines\r\nand an end\n",
    "e\u0301 \ufb01 \u212b",
    '<b>&amp;</b> "quoted" \\n %s \'',
    '{"event":"ready"}\u2028\u2029',
    "\x1b[1m\x07\u200b\ufeff",
    " ",
    "null",
)
_MEMBERS = {member.name: member for member in (*requests.REGISTER, *requests.SEND)}


def of_size(advertised: Advertised, name: str, char: str, beyond_cap: int = 0) -> str:
    member = _MEMBERS[name]
    size = member.limit(advertised.limits) + beyond_cap
    return of_bytes(size, char) if member.unit == "bytes" else char * size


def legal_members(dealer: Dealer, members: Sequence[str], probability: float) -> Members:
    """Some of these members of a session."""
    return {member: _legal_value(dealer, member) for member in dealer.some(members, probability)}


def _legal_value(dealer: Dealer, name: str) -> object:
    advertised, member = dealer.state.advertised, _MEMBERS[name]
    values: list[object]
    if member.choices:
        values = [*member.choices]
    elif name == "lease_seconds":
        usual, longest = advertised.lease.default_seconds, advertised.lease.max_seconds
        values = [longest, (usual + longest) // 2, usual]
    elif member.kind is int:
        values = [*member.bounds(advertised.lease), 1234, 2**31 + 1]
    else:
        values = [dealer.fresh("Text "), dealer.fresh("Text "), *(of_size(advertised, name, char) for char in WIDTHS)]
    return dealer.deal(f"value of {name}", values)


def illegal_members(advertised: Advertised, names: Sequence[str]) -> Iterator[Members]:
    """One fault each, in the members that this adapter has to look at."""
    for name in names:
        if not (member := _MEMBERS[name]).is_checked(advertised.capabilities):
            continue
        if member.choices:
            yield from ({name: value} for value in ("away", member.choices[0].upper()))
        if member.kind is int:
            least, most = member.bounds(advertised.lease)
            yield from ({name: value} for value in dict.fromkeys((least - 1, most + 1, -1, least + 0.5, str(most))))
        if member.cap:
            yield from ({name: of_size(advertised, name, char, 1)} for char in WIDTHS)
