"""Where a binding rule comes from. All but a race and an outage point into `appshapes/brigade`."""

from collections.abc import Sequence

from msgspec import Struct


class Source(Struct, frozen=True, forbid_unknown_fields=True):
    conventions: tuple[int, ...] = ()
    sections: tuple[str, ...] = ()
    """These two are parts of its docs/protocol-v1.md."""
    contract: tuple[str, ...] = ()
    """Sections of its docs/backend-rest-v1.md."""
    cases: tuple[str, ...] = ()
    """Cases of its suite."""
    guide: str = ""
    """A heading of its guide for adapter authors."""
    harness: str = ""
    """What its harness does, so that an adapter has to cope with it."""
    race: tuple[str, ...] = ()
    outage: tuple[str, ...] = ()
    """These two are the rules of ours from which this one follows, when commands race or the backend fails."""

    def __str__(self) -> str:
        theirs = [
            _named("JSON convention", self.conventions),
            _named("section", self.sections),
            _named("REST contract's section", self.contract),
            _named("case", self.cases),
            self.guide and f'guide for adapter authors, under "{self.guide}"',
            self.harness and f"harness, which {self.harness}",
        ]
        upstream = "; its ".join(filter(None, theirs))
        parts = [
            upstream and f"the upstream's {upstream}",
            self.race and f"{_named('rule', self.race)}, under a race",
            self.outage and f"{_named('rule', self.outage)}, under an outage",
        ]
        return "; ".join(part for part in parts if part)


def _named(noun: str, ids: Sequence[object]) -> str:
    if not ids:
        return ""
    *others, last = map(str, ids)
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"
