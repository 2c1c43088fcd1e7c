"""Values for members: legal ones that are easy to get wrong, and illegal ones that are easy to let through."""

from collections.abc import Iterator, Sequence

from conformance.driver.offer import Offer
from conformance.explorer.model.validation import CHOICES, caps, is_stored, ranges
from conformance.explorer.moves.dealer import Dealer, Members
from conformance.steps.texts import ASTRAL, NARROW, WIDE, of_bytes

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


def of_size(offer: Offer, member: str, char: str, beyond_cap: int = 0) -> str:
    size = caps(offer)[member] + beyond_cap
    return of_bytes(size, char) if member == "body" else char * size


def legal_members(dealer: Dealer, members: Sequence[str], probability: float) -> Members:
    """Some of these members of a session."""
    return {member: _legal_value(dealer, member) for member in dealer.some(members, probability)}


def _legal_value(dealer: Dealer, member: str) -> object:
    offer = dealer.state.offer
    values: list[object]
    if member in CHOICES:
        values = [*CHOICES[member]]
    elif member == "lease_seconds":
        usual, longest = offer.lease.default_seconds, offer.lease.max_seconds
        values = [longest, (usual + longest) // 2, usual]
    elif member in ranges(offer):
        values = [*ranges(offer)[member], 1234, 2**31 + 1]
    else:
        values = [dealer.fresh("Text "), dealer.fresh("Text "), *(of_size(offer, member, char) for char in WIDTHS)]
    return dealer.deal(f"value of {member}", values)


def illegal_members(offer: Offer, members: Sequence[str]) -> Iterator[Members]:
    """One fault each. An adapter that does not store a member need not look at it."""
    for member in members:
        if not is_stored(offer, member):
            continue
        if member in CHOICES:
            yield from ({member: value} for value in ("away", CHOICES[member][0].upper()))
        if member in ranges(offer):
            least, most = ranges(offer)[member]
            yield from ({member: value} for value in dict.fromkeys((least - 1, most + 1, -1, least + 0.5, str(most))))
        if member in caps(offer):
            yield from ({member: of_size(offer, member, char, 1)} for char in WIDTHS)
