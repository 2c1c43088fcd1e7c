"""Puts a failed case's script together."""

import math
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import txtar
from conformance.repro.environment import replay_options, settings_file
from conformance.repro.lines import ScriptLines
from conformance.repro.quoting import comment
from conformance.repro.variables import Variables, cross_out
from conformance.repro.wording import remarks, verdict
from conformance.runner.result import CaseResult, Repro
from conformance.shell import program
from conformance.text import printable
from conformance.world.findings import Failure
from conformance.world.world import World
from txtar.script.config import DEFAULT_TIMEOUT

_CROSSED_OUT = "The run sent a damaged copy of a join secret. The script sends x in place of the real characters."
_NO_ANSWER = "The fault is in no one answer. Run the script with --work, and look in the directory that it keeps."
_NOT_JUDGED = "replayed, not judged: -v shows the last answer under what was expected"


def build(result: CaseResult, world: World) -> Repro:
    """The script is for the first failure, since what follows one may depend on its wrong answer."""
    adapter, root, (transcript, environments) = world.adapter.as_given, str(world.dirs.root), world.as_if_new()
    failures, offender = result.failures, transcript.in_focus
    variables = Variables(root, world.adapter.credentials.mask)
    for exchange in transcript.exchanges:
        variables.guard(exchange.stdout.data)

    def harmless(text: str) -> list[str]:
        data = text.encode(errors="backslashreplace")
        return comment(cross_out(data, variables.secrets).decode(errors="replace"))

    lines = ScriptLines(transcript, variables, bool(adapter.shared_env), world.adapter.init)
    names = list(environments)
    directories = " ".join(["state", "tmp", *(f"{name} {name}/home {name}/config" for name in names)])
    lines.add("exec sh replay check", f"mkdir {directories}", f"chmod 700 {directories}")
    lines.replay(offender, harmless("\n".join(verdict(failures[0]))))
    lines.add(f"skip {txtar.quote_word(_NOT_JUDGED)}")

    limits = [*lines.limits, *[_CROSSED_OUT] * variables.has_crossed_out, *[_NO_ANSWER] * (offender is None)]
    path = str(Path(adapter.repro_dir, f"{result.id}.txtar"))
    options = [replay_options(adapter)]
    options += [f"--timeout={math.ceil(2 * lines.seconds)}"] * (lines.seconds > DEFAULT_TIMEOUT * 0.8)
    python = program("python", adapter.cwd)
    file = shlex.quote(f"./{path}" if path[0] == "-" else path)
    command = " ".join(filter(None, [shlex.quote(python), "-P -m txtar run -v", *options, file]))

    environment = environments[names[0]] if names else None
    settings = settings_file(adapter, environment, root)
    heading = harmless("\n".join(_heading(result, command, limits, failures[1:])))
    if txtar.needs_quote(settings):
        settings = b"".join(b">%s\n" % line for line in settings.split(b"\n")[:-1])
        heading.append("unquote settings")
    helper = Path(__file__).with_name("replay.sh").read_bytes()
    files = [txtar.File("settings", settings), txtar.File("replay", helper)]
    script = txtar.format(txtar.Archive("\n".join([*heading, *lines.lines, "", ""]).encode(), files))
    return Repro(printable(path), printable(command), tuple(limits), script)


def _heading(result: CaseResult, command: str, limits: Sequence[str], others: Sequence[Failure]) -> Iterator[str]:
    yield f"{result.id}: {result.title}".removesuffix(": ")
    yield f"\nReplay it:\n  {command}"
    yield "For another adapter add -e ADAPTER='CMD', and for another directory -e ADAPTER_DIR=DIR."
    yield from remarks(limits, others)
