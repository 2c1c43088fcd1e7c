"""The scripts as a suite that the matrix can run on each build."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import txtar
from mutants.toolkit.matrix import CaseInfo, Launcher, Program, Result, Session, Suite

import script_commands

SCRIPTS = Path(__file__).resolve().parent / "scripts"


class ScriptSuite(Suite):
    program = Program(catalogue="flaws:catalogue", main="cardstore.cli:main", scope_of="flaws:verb_of", fork=True)

    def cases(self) -> list[CaseInfo]:
        return [CaseInfo(path.stem, header(path)[0], (path,)) for path in sorted(SCRIPTS.glob("*.txtar"))]

    def sources(self) -> list[Path]:
        return [Path(script_commands.__file__)]

    @contextmanager
    def open(self, launcher: Launcher, options: Sequence[str], tier: str | None) -> Iterator[Session]:
        yield Session(run_script)


def run_script(case: str, launcher: Launcher) -> Result:
    path, config = SCRIPTS / f"{case}.txtar", txtar.Config()
    script_commands.setup(config, partial(through, launcher))
    result = txtar.run(path, config)
    return Result(result.status, f"line {result.line}: {result.message}" if result.line else "", header(path)[1])


def through(launcher: Launcher, script: txtar.Script, arguments: Sequence[str]) -> int:
    done = launcher.run(arguments, env=script.env, cwd=script.cwd, stdin=script.take_stdin())
    script.capture(done.stdout, done.stderr)
    return done.returncode


def header(path: Path) -> tuple[str, tuple[str, ...]]:
    """A script opens with its claim, and then with the rules that it is about."""
    claim, rules = path.read_text(encoding="utf-8").split("\n")[:2]
    return claim.removeprefix("# "), tuple(rules.removeprefix("# Rules: ").split(", "))
