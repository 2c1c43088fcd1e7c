"""Puts a failed case's script together."""

import math
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

import txtar
from conformance.driver.world import World
from conformance.protocol.rules import RULES
from conformance.reports.pasting import program
from conformance.reports.text import printable
from conformance.repro.carrying import Carrier
from conformance.repro.seating import masked_commands, settings_file, withheld
from conformance.repro.secrecy import blot
from conformance.repro.spelling import comment
from conformance.repro.steps import Steps
from conformance.runner.case import Case
from conformance.runner.result import CaseResult, Failure, Repro
from txtar.script.config import DEFAULT_TIMEOUT

_EDITS_FILES = {"overwrite", "write_text", "write_bytes"}
_EDITED = "The suite wrote to files itself in this case, which the script does not."
_BLOTTED = "The run sent a damaged copy of a join secret. The script sends x in place of the real characters."
_NO_ANSWER = "The fault is in no one answer. Run the script with --work, and look in the directory that it keeps."
_NOT_JUDGED = "replayed, not judged: -v shows the last answer under what was expected"


def with_repro(result: CaseResult, case: Case, world: World) -> CaseResult:
    try:
        return replace(result, repro=_build(case, world, result.failures))
    except Exception as error:  # The failure matters more than its script.
        note = f"--bap-repro wrote no script, through a fault in the suite: {type(error).__name__}"
        return replace(result, notes=(*result.notes, note))


def _build(case: Case, world: World, failures: Sequence[Failure]) -> Repro:
    """The script is for the first failure, since what follows one may depend on its wrong answer."""
    adapter, transcript, root = world.adapter, world.wire.transcript, str(world.grounds.root)
    offender = world.findings.breaches[0].exchange
    carrier = Carrier(root)
    for exchange in transcript.exchanges:
        carrier.guard(exchange.stdout.data)

    def harmless(text: str) -> list[str]:
        data = adapter.credentials.mask(text).encode(errors="backslashreplace")
        return comment(blot(data, carrier.secrets).decode(errors="replace"))

    steps = Steps(transcript, carrier, shares=bool(adapter.shared_env), init=adapter.init)
    names = list(world.principals)
    directories = " ".join(["state", "tmp", *(f"{name} {name}/home {name}/config" for name in names)])
    steps.add("exec sh replay check", f"mkdir {directories}", f"chmod 700 {directories}")
    steps.replay(offender, harmless("\n".join(_verdict(failures[0]))))
    steps.add(f"skip {txtar.quote_word(_NOT_JUDGED)}")

    limits = [*steps.limits, *[_BLOTTED] * carrier.has_blotted, *[_NO_ANSWER] * (offender is None)]
    limits += [_EDITED] * bool(_EDITS_FILES.intersection(case.body.__code__.co_names))
    path = str(Path(adapter.repro_dir, f"{case.id}.txtar"))
    needed = [*withheld(adapter).values(), *(f"{name}={text}" for name, text in masked_commands(adapter).items())]
    options = [word for each in needed for word in ("-e", each)]
    options += [f"--timeout={math.ceil(2 * steps.seconds)}"] * (steps.seconds > DEFAULT_TIMEOUT * 0.8)
    python = program("python", adapter.cwd)
    command = shlex.join([python, "-m", "txtar", "run", "-v", *options, f"./{path}" if path[0] == "-" else path])

    seat = world.principals[names[0]].seat if names else None
    settings = settings_file(adapter, seat, root)
    heading = harmless("\n".join(_heading(case, command, limits, failures[1:])))
    if txtar.needs_quote(settings):
        settings = b"".join(b">%s\n" % line for line in settings.split(b"\n")[:-1])
        heading.append("unquote settings")
    helper = Path(__file__).with_name("replay.sh").read_bytes()
    files = [txtar.File("settings", settings), txtar.File("replay", helper)]
    script = txtar.format(txtar.Archive("\n".join([*heading, *steps.lines, "", ""]).encode(), files))
    return Repro(printable(path), printable(command), tuple(limits), script)


def _heading(case: Case, command: str, limits: Sequence[str], others: Sequence[Failure]) -> Iterator[str]:
    yield f"{case.id}: {case.title}" if case.body.__doc__ else case.id
    yield f"\nReplay it:\n  {command}"
    yield "For another adapter add -e ADAPTER='CMD', and for another directory -e ADAPTER_DIR=DIR."
    yield from (f"\nNot replayed exactly: {limit}" for limit in limits)
    yield from (f"\nA later failure, which this script stops short of: {failure}" for failure in others)


def _verdict(failure: Failure) -> Iterator[str]:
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
