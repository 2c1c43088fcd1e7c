"""A failed case, as its adapter's author reads it."""

import math
import os
import shlex
import textwrap
from collections.abc import Iterator, Sequence

from bap_masking import MASK
from conformance.processes.adapter import Adapter, Tier
from conformance.protocol.answers import ending
from conformance.protocol.constants import ANSWER_SECONDS
from conformance.protocol.rules import RULES, Subject
from conformance.runner.result import CaseResult, ExchangeRecord, Exploration, Repro, RequestRecord
from conformance.runner.settings import Settings
from conformance.shell import program, quoted
from conformance.text import cut, one_line, printable
from conformance.world.findings import Failure

# How many exchanges are shown beside an offending one, and how much of each of their streams.
_LEAD_IN, _LONGEST_LEAD_IN_STREAM = 5, 400
_INDENT = 12


def explain(result: CaseResult, settings: Settings) -> str:
    blocks = [
        *("\n".join(_failure(failure)) for failure in result.failures),
        "\n".join(_sequence(result.exploration)),
        "\n".join(_transcript(result)),
        "\n".join(_rerun(result, settings)),
        "\n".join(_replay(result.repro)),
    ]
    return printable("\n\n".join(block for block in blocks if block))


def explain_suite_error(result: CaseResult, subject: Subject) -> str:
    return f"A fault in the suite, not in the {subject}:\n{printable(result.suite_error)}"


def rerun_line(case_id: str, settings: Settings, exploration: Exploration | None = None) -> str:
    words = [shlex.quote(program("bap-conformance", settings.adapter.cwd)), rerun_options(settings.adapter)]
    words += [f"--bap-{settings.tier.label}"] * (settings.tier != Tier.DEFAULT)
    return " ".join([*words, f"--bap-case={case_id}"]) + _explore_options(exploration, settings)


def rerun_options(adapter: Adapter, as_typed: bool = False) -> str:
    options = [(option, adapter.spelled(option, as_typed)) for option in adapter.commands]
    if server := adapter.server:
        options += [
            ("--bap-server", server.url),
            *[("--bap-server-token", server.token_variable)] * bool(server.create_token),
        ]
    options += [("--adapter-shared-env", name) for name in adapter.shared_env]
    taken = _from_environment(adapter, as_typed)
    options += [("--adapter-env", name if name in taken else f"{name}={value}") for name, value in adapter.env.items()]
    options += [("--adapter-backend", backend.option) for backend in adapter.backends]
    options += [("--adapter-accounts", str(adapter.accounts))] * bool(adapter.accounts)
    options += [("--adapter-timeout", f"{adapter.timeout:g}")] * (adapter.timeout != ANSWER_SECONDS)
    options += [("--adapter-poll-interval", f"{adapter.poll_interval:g}")] * bool(adapter.poll_interval)
    options += [("--bap-without", name) for name in sorted(adapter.without)]
    return " ".join(f"{option}={quoted(value)}" for option, value in options)


def rerun_needs(adapter: Adapter, as_typed: bool = False) -> str:
    """What the reader has to add to the line."""
    names = _from_environment(adapter, as_typed)
    needs = [f"It takes {', '.join(names)} from your environment."] * bool(names)
    needs += [f"Put your own value in the place of each {MASK}."] * (MASK in rerun_options(adapter, as_typed))
    return " ".join(needs)


def _from_environment(adapter: Adapter, as_typed: bool) -> list[str]:
    if adapter.server and adapter.server.create_token:
        return [adapter.server.token_variable]
    return [name for name, value in adapter.env.items() if value and (not as_typed or os.environ.get(name) == value)]


def _rerun(result: CaseResult, settings: Settings) -> Iterator[str]:
    yield f"Run it again:\n  {rerun_line(result.id, settings, result.exploration)}"
    if needs := rerun_needs(settings.adapter):
        yield f"  {needs}"


def _explore_options(exploration: Exploration | None, settings: Settings) -> str:
    if exploration is None or settings.explore is None:
        return ""
    # With time to spare, so that a slower run gets as far.
    seconds = max(settings.explore.seconds, math.ceil(2 * exploration.search_ms / 1000))
    return f" --bap-explore={seconds:g} --bap-explore-seed={exploration.seed}"


def _replay(repro: Repro | None) -> Iterator[str]:
    if repro is not None:
        yield f"Replay it without the suite:\n  {repro.command}"
        yield from (f"  Not replayed exactly: {limit}" for limit in repro.limits)


def _sequence(exploration: Exploration | None) -> Iterator[str]:
    if exploration is not None:
        yield f"Sequence (seed {exploration.seed}; s1 is a session's id, m1 a message's):"
        yield from (f"  {number:>3}. {step}" for number, step in enumerate(exploration.steps, 1))


def _failure(failure: Failure) -> Iterator[str]:
    yield _labelled(f"Rule {failure.rule}", textwrap.fill(RULES[failure.rule].text, 100), width=16)
    if source := RULES[failure.rule].source:
        yield _labelled("  source", textwrap.fill(source, 100), width=16)
    if failure.part:
        yield _labelled("  checking", failure.part, width=16)
    yield _labelled("  in", failure.subject, width=16)
    yield _labelled("  expected", failure.expected, width=16)
    yield _labelled("  actual", failure.actual, width=16)
    if failure.hint:
        yield _labelled("  hint", failure.hint, width=16)


def _transcript(result: CaseResult) -> Iterator[str]:
    offending = {failure.exchange for failure in result.failures if failure.exchange is not None}
    anchors = offending or {len(result.transcript) - 1}
    shown = sorted({index for anchor in anchors for index in _around(anchor, result.transcript)})
    if shown:
        whole = len(shown) == len(result.transcript)
        yield "Transcript:" if whole else f"Transcript ({len(shown)} of {len(result.transcript)}; --bap-json has all):"
    for index in shown:
        yield from _exchange(index, result.transcript[index], index in offending)


def _around(anchor: int, transcript: Sequence[ExchangeRecord]) -> list[int]:
    """A watch stands where it started, so what it should have emitted is often in the last exchanges."""
    lead_in, last = range(max(anchor - _LEAD_IN, 0), anchor + 1), range(len(transcript))[-_LEAD_IN:]
    is_watch = anchor >= 0 and "watch" in transcript[anchor].argv
    return [*lead_in, *(index for index in last if is_watch and index > anchor)]


def _exchange(index: int, exchange: ExchangeRecord, offending: bool) -> Iterator[str]:
    if exchange.http:
        yield from _request(index, exchange.http, offending)
        return
    changes = [
        f"-u {name}" if value is None else shlex.quote(f"{name}={value}") for name, value in exchange.env.items()
    ]
    env = f"[env {' '.join(changes)}] " if changes else ""
    end = "did not start" if exchange.exit is None else exchange.ended_by or ending(exchange.exit)
    command = cut(shlex.join(exchange.argv), _LONGEST_LEAD_IN_STREAM)
    mark = ">>" if offending else "  "
    yield f"{mark} {index + 1}. {exchange.principal}$ {env}{command}    ({end}, {exchange.duration_ms} ms)"
    streams = {
        "fault": exchange.fault,
        "stdin": exchange.stdin,
        "stdout": exchange.stdout,
        "stderr": exchange.stderr if offending else "",
    }
    for name, text in streams.items():
        if text:
            shown = text if offending else cut(text, _LONGEST_LEAD_IN_STREAM)
            yield _labelled(f"     {name}", shown.removesuffix("\n"), width=_INDENT)


def _request(index: int, http: RequestRecord, offending: bool) -> Iterator[str]:
    """Of the headers, the others show only whose request it is."""
    mark, line = ">>" if offending else "  ", cut(http.line, _LONGEST_LEAD_IN_STREAM)
    yield f"{mark} {index + 1}. {http.principal}: {line}    ({one_line(http.outcome)}, {http.duration_ms} ms)"
    messages = {
        "request": (
            [each for each in http.request_headers if offending or each[0] == "Authorization"],
            http.request_body,
        ),
        "response": (list(http.response_headers if offending else ()), http.response_body),
    }
    for label, (headers, body) in messages.items():
        shown = body if offending else cut(body, _LONGEST_LEAD_IN_STREAM)
        if text := "\n".join([*(f"{name}: {value}" for name, value in headers), shown]).strip("\n"):
            yield _labelled(f"     {label}", text, width=_INDENT + 2)


def _labelled(label: str, text: str, width: int) -> str:
    """Every line of the text is indented, so that none can pass for one of ours."""
    return f"{label:<{width - 1}} " + text.replace("\n", "\n" + " " * width)
