"""With `pure` or `when`, a build runs only the cases in which a twin would make a difference."""

import pytest

SUBJECT = """
import os, sys

class Refusal(Exception):
    __slots__ = ("code",)
    def __init__(self, code):
        self.code = code

def check(verb):
    if verb == "stock":
        raise Refusal("stocked")

def measure(verb):
    return {"verb": verb, "size": len(verb)}

def arrange(words):
    words.append(words[-1])

def label(verb):
    return verb

def shelves(verb):
    yield verb

def main():
    arrange(words := sys.argv[1:])
    verb = words[-1]
    answers = {"buy": 10, "sell": 5, "greet": "hello", "sign": "open", "currency": "EUR"}
    try:
        check(verb)
    except Refusal as refusal:
        return print(refusal.code)
    is_right = repr(measure(verb)) == repr({"verb": verb, "size": len(verb)}) and label(verb) == verb
    print(answers[verb] if is_right and (verb != "greet" or list(shelves(verb))) else "wrong")
"""
BUILDS = """
from functools import partial
from mutants.toolkit import LazyModule

cli = LazyModule("kiosk.cli")
pure = partial(mutant, pure=True, replaces="kiosk.cli:measure", fails={"buy": "It buys."})

@pure("other-value")
def other_value(original, verb):
    "Is wrong for two verbs, and declares one."
    return original(verb) | ({"size": 0} if verb in ("buy", "sell") else {})

@pure("other-type")
def other_type(original, verb):
    "Gives what `==` cannot tell from the right answer."
    return original(verb) | ({"size": float(len(verb))} if verb in ("buy", "sell") else {})

@pure("other-order")
def other_order(original, verb):
    "Gives the members in another order."
    return dict(reversed(original(verb).items())) if verb in ("buy", "sell") else original(verb)

@pure("other-error", replaces="kiosk.cli:check")
def other_error(verb):
    "Refuses in other words, and refuses more."
    if verb in ("buy", "stock"):
        error = cli.Refusal("stocked")
        error.code = "empty"
        raise error

@pure("scoped", only="buy")
def scoped(verb):
    "Would be wrong everywhere."

@pure("nested")
def nested(original, verb):
    "Calls its other twin as the subject never does."
    return original(cli.label(verb.upper()).lower() if verb in ("buy", "sell") else verb)

@nested.also(replaces="kiosk.cli:label", pure=True)
def nested_label(verb):
    return "" if verb.isupper() else verb

@pure("other-argument", replaces="kiosk.cli:arrange")
def other_argument(words):
    "Returns what the seam does, and changes its argument in another way."
    words.append("sign" if words[-1] in ("buy", "sell") else words[-1])

@mutant("noisy", replaces="kiosk.cli:measure", when=lambda verb: verb in ("buy", "sell"), fails=BOTH)
def noisy(original, verb):
    "Prints, which it must never do in a baseline."
    print("noise")
    return original(verb)

@pure("deferred", replaces="kiosk.cli:shelves")
def deferred(verb):
    "Yields nothing."
    yield from ()
"""
RUN = {
    **dict.fromkeys(["other-value", "other-type", "other-order", "nested", "other-argument", "noisy"], ("buy", "sell")),
    "other-error": ("buy", "stock"),
    "scoped": ("buy",),
}


@pytest.fixture
def project(project):
    project.write("kiosk/cli.py", SUBJECT)
    project.declare(BUILDS)
    return project


def test_it_runs_the_cases_that_can_differ_and_misses_none(project):
    project.check()
    failed = project.column("failed")

    assert failed == {name: list(cases) for name, cases in RUN.items()} | {"deferred": ["greet"]}, project.output
    assert project.column("cases_run") == {name: len(cases) for name, cases in RUN.items()} | {"deferred": 2}
    assert project.builds["other-value"]["cases_spared"] == 2
    assert "taken on trust: the `pure` and `when` of 7 builds" in project.output

    project.check("--ignore-pure-and-when")
    assert project.column("failed") == failed
    assert (project.builds["other-value"]["cases_run"], set(project.column("cases_spared").values())) == (4, {0})


BROKEN = {
    "no-seam": ('replaces="kiosk.cli:mesure"', "pass"),
    "twin": ('replaces="kiosk.cli:measure"', "oops"),
    "when": ('replaces="kiosk.cli:measure", when=lambda verb: oops', "pass"),
    "when-refuses": ('replaces="kiosk.cli:measure", when=lambda verb: cli.check("stock")', "pass"),
    "when-raises": ('replaces="kiosk.cli:measure", when=lambda verb: {}[verb], raises=KeyError', "pass"),
}


def test_a_broken_one_is_its_own_crash_and_spares_the_baseline(project):
    twin = '@mutant("{}", pure=True, fails=BOTH, {})\ndef twin(verb):\n    "Is broken."\n    {}\n'
    twins = "".join(twin.format(name, *rest) for name, rest in BROKEN.items())
    project.declare(f"from kiosk_builds.builds import cli\n{twins}", "more")

    project.check(*BROKEN, "scoped")

    assert project.column("outcome") == dict.fromkeys(BROKEN, "crashed") | {"scoped": "exact"}, project.output
