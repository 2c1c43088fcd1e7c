"""What a script says about the failure that it replays."""

import textwrap
from collections.abc import Iterator, Sequence

from conformance.protocol.rules import RULES
from conformance.world.findings import Failure


def remarks(limits: Sequence[str], others: Sequence[Failure]) -> Iterator[str]:
    yield from (f"\nNot replayed exactly: {limit}" for limit in limits)
    yield from (f"\nA later failure, which this script stops short of: {failure}" for failure in others)


def verdict(failure: Failure) -> Iterator[str]:
    yield textwrap.fill(f"Rule {failure.rule}: {RULES[failure.rule].text}", 110, subsequent_indent="  ")
    facts = {
        "checking": failure.part,
        "in": failure.subject,
        "expected": failure.expected,
        "the run got": failure.actual,
    }
    for label, text in facts.items():
        if text:
            yield f"  {label:<12}" + text.replace("\n", "\n" + " " * 14)
    yield "Any ids above are the run's. A replay has its own."
