"""Values for members: legal ones that are easy to get wrong, and illegal ones that are easy to let through."""

from collections.abc import Iterator, Sequence

from conformance.checks.texts import ASTRAL, NARROW, WIDE, of_bytes
from conformance.explorer.moves.dealer import Dealer, Members
from conformance.protocol.advertised import Advertised
from conformance.protocol.model.validation import CHOICES, caps, is_stored, ranges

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


def of_size(advertised: Advertised, member: str, char: str, beyond_cap: int = 0) -> str:
    size = caps(advertised)[member] + beyond_cap
    return of_bytes(size, char) if member == "body" else char * size


def legal_members(dealer: Dealer, members: Sequence[str], probability: float) -> Members:
    """Some of these members of a session."""
    return {member: _legal_value(dealer, member) for member in dealer.some(members, probability)}


def _legal_value(dealer: Dealer, member: str) -> object:
    advertised = dealer.state.advertised
    values: list[object]
    if member in CHOICES:
        values = [*CHOICES[member]]
    elif member == "lease_seconds":
        usual, longest = advertised.lease.default_seconds, advertised.lease.max_seconds
        values = [longest, (usual + longest) // 2, usual]
    elif member in ranges(advertised):
        values = [*ranges(advertised)[member], 1234, 2**31 + 1]
    else:
        values = [dealer.fresh("Text "), dealer.fresh("Text "), *(of_size(advertised, member, char) for char in WIDTHS)]
    return dealer.deal(f"value of {member}", values)


def illegal_members(advertised: Advertised, members: Sequence[str]) -> Iterator[Members]:
    """One fault each. An adapter that does not store a member need not look at it."""
    for member in members:
        if not is_stored(advertised, member):
            continue
        if member in CHOICES:
            yield from ({member: value} for value in ("away", CHOICES[member][0].upper()))
        if member in ranges(advertised):
            least, most = ranges(advertised)[member]
            yield from ({member: value} for value in dict.fromkeys((least - 1, most + 1, -1, least + 0.5, str(most))))
        if member in caps(advertised):
            yield from ({member: of_size(advertised, member, char, 1)} for char in WIDTHS)
