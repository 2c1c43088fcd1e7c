"""Which binding rules a run checked, in whole or in part, and what would check the rest."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct

from conformance.processes.adapter import Adapter
from conformance.protocol.capabilities import capabilities_for
from conformance.protocol.constants import ANSWER_SECONDS
from conformance.protocol.rest import SERVER_CAPABILITIES
from conformance.protocol.rules import UNOBSERVABLE, binding_for
from conformance.runner.result import CaseResult
from conformance.world.case import Case

NOT_RUN = "its cases were not run"
SOME_NOT_RUN = "some of its cases were not run"

_ENVIRONMENT_RULE = "4.1.g"
_FROM_A_HARNESS = re.compile(
    r"BRIGADE_(PROFILE|CONFIG_DIR|STATE_DIR|LOG_LEVEL)|HOME|XDG_\w+|PATH|TMPDIR|LANG|LC_\w+|CLAUDE_CONFIG_DIR"
    r"|(HTTPS?|NO)_PROXY|(https?|no)_proxy|SSL_CERT_(FILE|DIR)"
)


class UncheckedRule(Struct, frozen=True):
    rule: str
    why: str


class RuleCoverage(Struct, frozen=True):
    checked: tuple[str, ...]
    """Those that hold, and those that are broken."""
    broken: tuple[str, ...]
    partly_checked: tuple[UncheckedRule, ...]
    unchecked: tuple[UncheckedRule, ...]


def cover(
    results: Sequence[CaseResult], not_run: Iterable[Case], adapter: Adapter, advertised: Collection[str]
) -> RuleCoverage:
    """A rule holds only if every part of every case that applies to it ran."""
    broken = {failure.rule for result in results for failure in result.failures}
    tried = {rule for result in results for rule in _tried(result)}
    missing = {rule: SOME_NOT_RUN for case in not_run for rule in case.rules if rule in tried}
    missing |= {rule: why for result in reversed(results) for rule, why in _missing(result)}
    if own := [name for name in (*adapter.env, *adapter.shared_env) if not _FROM_A_HARNESS.fullmatch(name)]:
        tried.discard(_ENVIRONMENT_RULE)
        missing[_ENVIRONMENT_RULE] = f"the adapter was given {', '.join(own)}, which no harness passes on"
    if adapter.env.get("BRIGADE_LOG_LEVEL", "debug") != "debug":
        missing["4.5.14.a"] = "--adapter-env keeps most commands from logging at `debug`"
    if adapter.timeout > ANSWER_SECONDS:
        missing["R.1.e" if adapter.server else "4.1.h"] = (
            f"--adapter-timeout lets an answer take more than {ANSWER_SECONDS:g} s"
        )
    out_of_reach = dict(_out_of_reach(advertised, adapter))
    tried -= out_of_reach.keys()
    gaps = [gap for result in results for gap in result.unchecked if gap.cause == "capability"]
    reasons = {rule: f"it cannot be seen from outside: {why}" for rule, why in UNOBSERVABLE.items()}
    reasons |= {rule: gap.why for gap in gaps for rule in gap.rules} | missing | out_of_reach

    binding = binding_for(adapter.subject)
    checked = broken | (tried - missing.keys())
    others = [UncheckedRule(rule, reasons.get(rule, NOT_RUN)) for rule in binding if rule not in checked]
    return RuleCoverage(
        checked=tuple(rule for rule in binding if rule in checked),
        broken=tuple(rule for rule in binding if rule in broken),
        partly_checked=tuple(each for each in others if each.rule in tried),
        unchecked=tuple(each for each in others if each.rule not in tried),
    )


def _out_of_reach(advertised: Collection[str], adapter: Adapter) -> Iterator[tuple[str, str]]:
    """The rules of capabilities that are not there. No case checks those, whatever it lists, and no tier would."""
    for rule in binding_for(adapter.subject):
        needed = [name for name in capabilities_for(rule) if not adapter.server or name in SERVER_CAPABILITIES]
        present = [name for name in needed if name in advertised]
        if needed and not present:
            yield rule, f"the {adapter.subject} does not advertise " + " or ".join(f"`{name}`" for name in needed)
        elif needed and all(name in adapter.without for name in present):
            yield rule, "--bap-without leaves out " + " and ".join(f"`{name}`" for name in present)


def _tried(result: CaseResult) -> set[str]:
    """A case checks its first rule with what its `needs` name, unless that rule has a capability of its own."""
    subject = None if capabilities_for(result.rule) else result.rule
    left_out = {rule for gap in result.unchecked for rule in gap.rules if gap.cause != "capability" or rule != subject}
    return set(result.rules) - left_out if result.status == "pass" else set()


def _missing(result: CaseResult) -> Iterator[tuple[str, str]]:
    """What needs a capability that the adapter lacks does not apply to it, and so is not missing."""
    for gap in result.unchecked:
        if gap.cause != "capability":
            yield from ((rule, gap.why) for rule in gap.rules or result.rules)
    if result.status == "fail":
        yield from ((rule, "a case of it failed on another rule") for rule in result.rules)
