"""The cases that a mutant must fail, each with the reason why its flaw must fail it."""

from collections.abc import Collection, Mapping

from mutants.toolkit.errors import CatalogueError, unknown
from mutants.toolkit.names import as_tuple

Reasons = Mapping[str | tuple[str, ...], str]
TagsByCase = Mapping[str, Collection[str]]


class Listed:
    """Fails the cases named, and no others."""

    def __init__(self, reasons: Reasons) -> None:
        self.reasons = by_case(reasons)
        if not self.reasons:
            raise CatalogueError("a mutant must fail at least one case")

    def among(self, suite: TagsByCase) -> dict[str, str]:
        """The cases of `suite` that must fail, with their reasons."""
        _require_known(self.reasons, suite)
        return dict(self.reasons)

    def __str__(self) -> str:
        return ", ".join(sorted(self.reasons))


class Tagged:
    """Fails every case that has `tag`. `but` gives the exceptions, each with the reason why it is spared."""

    def __init__(self, tag: str, *, because: str, but: Reasons | None = None) -> None:
        self.tag = tag
        self.because = _reason(because, f"the tag {tag!r}")
        self.spared = by_case(but or {})

    def takes(self, case: str, tags: Collection[str]) -> bool:
        return self.tag in tags and case not in self.spared

    def among(self, suite: TagsByCase) -> dict[str, str]:
        """The cases of `suite` that must fail, with their reasons."""
        tagged = [case for case, tags in suite.items() if self.tag in tags]
        if not tagged:
            raise unknown("tag", self.tag, {tag for tags in suite.values() for tag in tags})
        _require_known(self.spared, tagged, kind=f"{self.tag} case")
        return {case: self.because for case in tagged if case not in self.spared}

    def __str__(self) -> str:
        exceptions = f" but {', '.join(sorted(self.spared))}" if self.spared else ""
        return f"every {self.tag} case{exceptions}"


class RefusedAtOpening:
    """The suite must refuse the build before it runs any case."""

    def __init__(self, *, because: str) -> None:
        self.because = _reason(because, "a refusal at the opening")

    def __str__(self) -> str:
        return "at the opening"


def by_case(reasons: Reasons) -> dict[str, str]:
    if not isinstance(reasons, Mapping):
        raise CatalogueError(f"give a mapping from each case to its reason, not {reasons!r}")
    found: dict[str, str] = {}
    for cases, reason in reasons.items():
        for case in as_tuple(cases):
            if case in found:
                raise CatalogueError(f"the case {case!r} is listed twice")
            found[case] = _reason(reason, f"the case {case!r}")
    return found


def _reason(text: str, what: str) -> str:
    if not text.strip():
        raise CatalogueError(f"{what} needs a reason")
    return text


def _require_known(cases: Collection[str], known: Collection[str], kind: str = "case") -> None:
    for case in cases:
        if case not in known:
            raise unknown(kind, case, known)
