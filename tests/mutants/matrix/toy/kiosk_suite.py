"""Each file in `cases/` is a case: a verb, the output that it should give, and a rule."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from mutants.toolkit.matrix import CaseInfo, Program, Refused, Result, Session, Suite

CASES = Path(__file__).parent / "cases"


class KioskSuite(Suite):
    program = Program(
        catalogue="kiosk_flaws:catalogue", main="kiosk.cli:main", scope_of="kiosk_flaws:scope_of", fork=True
    )
    tiers: ClassVar = {"slow": 60, "soak": 120}

    def cases(self):
        paths = sorted(CASES.iterdir())
        return [CaseInfo(path.name, f"About {path.name}.", (path,), path.name.startswith("long")) for path in paths]

    def options_that_matter(self, options):
        return [option for option in options if option != "--patient"]

    @contextmanager
    def open(self, launcher, options, tier):
        def ask(launcher, *arguments):
            env = {"TMPDIR": tempfile.gettempdir()}
            return launcher.run(arguments, env=env, cwd=CASES.parent).stdout.decode().strip()

        def run(case, launcher):
            if case.startswith("long") and not tier:
                return Result("skip", "it needs a longer tier")
            verb, expected, rule = (CASES / case).read_text().split()
            actual = ask(launcher, verb, *(self.options_that_matter(options) if verb == "greet" else ()))
            match actual:
                case "busy":
                    return Result("not set up", "the kiosk is busy")
                case "break the suite":
                    raise KeyError(actual)
                case "end the worker":
                    os.rmdir(tempfile.gettempdir())  # The empty scratch directory of this job.
                    os._exit(1)
            passed = actual in (expected, "bye")
            return Result("pass" if passed else "fail", "" if passed else f"got {actual}", (rule,), (rule,))

        sign = ask(launcher, "sign")
        if not sign.startswith("open"):
            raise Refused(f"the sign says {sign!r}")
        yield Session(run, opening=sign)
