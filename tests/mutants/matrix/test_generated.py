"""On generated programs and builds, whose declarations are true, the default check agrees with `--exhaustive`."""

import random

import pytest

from tests.mutants.matrix.conftest import Project

FUNCTIONS, BUILDS, CASES = 4, 7, 3
# Each function takes a small number and gives a list. `{f}` is an earlier one, and `{me}` the function itself.
PURE_BODIES = [
    "return [n, 1]",
    "return KEPT",
    "return list(KEPT)",
    "return [len({f}(n))]",
    "return {f}(n) if n else [0]",
    "return {me}(n - 1) if n else [2, 1]",
    "return [1 // n]",
]
OTHER_BODIES = ["KEPT.append(n); return []", "return remembered({f}, n)"]
PURE_TWINS = [
    "return original(n)",
    "return list(original(n))",
    "return original(n) if n != {k} else [9]",
    "return cli.KEPT if original(n) == cli.KEPT else original(n)",
    "return original({k})",
    "return [2, 1]",
]
OTHER_TWINS = ["cli.KEPT.append(0); return original(n)", "print('noise'); return original(n)"]
STEPS = ["print({f}({k}))", "{f}({k}).append(7)", "{f}({k})", "sys.settrace(None); print(len({f}({k})))"]
SUBJECT = """
import functools, sys
KEPT = [2, 1]
remembered = functools.cache(lambda function, n: function(n))
def f0(n): return list(KEPT)

def main(arguments=None):
    for step in (arguments or sys.argv[1:])[1:]:
        try: exec(step)
        except ZeroDivisionError: print("refused")
    print(KEPT)
"""
FLAWS = """
from mutants.toolkit import Catalogue, LazyModule
catalogue, cli = Catalogue("app", scopes=["a", "b"]), LazyModule("app.cli")
def scope_of(arguments): return arguments[0]
"""
SUITE = """
import contextlib, io, runpy, sys
from mutants.toolkit.matrix import *

def output_of(arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_path("app/cli.py")["main"](arguments)
    return output.getvalue().encode()

CASES = {cases!r}
EXPECTED = {{case: output_of(arguments) for case, arguments in CASES.items()}}

def run(case, launcher):
    return Result("pass" if launcher.run(CASES[case], env={{}}, cwd="/").stdout == EXPECTED[case] else "fail")

class AppSuite(Suite):
    program = Program(catalogue="flaws:catalogue", main="app.cli:main", scope_of="flaws:scope_of", fork={fork})
    def cases(self): return [CaseInfo(case) for case in CASES]
    def open(self, launcher, options, tier): return contextlib.nullcontext(Session(run))

sys.exit(main(AppSuite()))
"""


def generate(project, rng):
    subject, is_pure = SUBJECT, {"f0": True}
    for name in (f"f{number}" for number in range(1, FUNCTIONS)):
        body, earlier = rng.choice(PURE_BODIES + OTHER_BODIES), rng.choice(list(is_pure))
        subject += f"def {name}(n): {body.format(f=earlier, me=name)}\n"
        is_pure[name] = body in PURE_BODIES and (is_pure[earlier] or "{f}" not in body)

    def twin(decorator):
        seam, body = rng.choice(list(is_pure)), rng.choice(PURE_TWINS * 2 + OTHER_TWINS)
        more = rng.choice(["", "", "only='a'", f"when=lambda n: n == {rng.randrange(3)}"])
        return (
            f"@{decorator} replaces='app.cli:{seam}', pure={is_pure[seam] and body in PURE_TWINS}, {more})\n"
            f"def twin(original, n):\n    'Generated.'\n    {body.format(k=rng.randrange(3))}\n"
        )

    def step():
        return rng.choice(STEPS).format(f=rng.choice(list(is_pure)), k=rng.randrange(3))

    flaws = FLAWS
    for number in range(BUILDS):
        flaws += twin(f"catalogue.variant('v{number}', covers='all',") + (twin("twin.also(") * (rng.random() < 0.3))
    cases = {f"c{number}": [rng.choice("ab"), step(), step(), step()] for number in range(CASES)}
    project.write("app/__init__.py", "")
    project.write("app/cli.py", subject)
    project.write("flaws.py", flaws)
    project.write("check.py", SUITE.format(cases=cases, fork=rng.random() < 0.7))


@pytest.mark.parametrize("seed", range(4))
def test_the_short_cuts_change_no_verdict(tmp_path, seed):
    generate(project := Project(tmp_path), random.Random(seed))

    status = project.check()
    default = status, project.column("outcome"), project.column("failed")
    assert sum(project.column("cases_run").values()) < BUILDS * CASES, project.output

    assert default == (project.check("--exhaustive"), project.column("outcome"), project.column("failed"))
