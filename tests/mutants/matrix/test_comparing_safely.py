"""Trying twins in a baseline changes no verdict, whatever a subject passes around and whatever a twin declares."""

from textwrap import dedent

import pytest

SUBJECT = """
import collections, dataclasses, functools, sys

PRICES = {{"buy": 10, "sell": 5}}
OTHERS = {{"greet": "hello", "sign": "open", "currency": "EUR", "stock": "stocked"}}
{}

def main():
    verb = sys.argv[1]
    print(answer(verb) if verb in PRICES else OTHERS[verb])
"""
BUILDS = """
from mutants.toolkit import LazyModule

cli = LazyModule("kiosk.cli")

@variant("tried", replaces="kiosk.cli:seam", pure=True)
def tried(original, x):
    "Is not legal at all."
    {}
"""


def write(project, subject, twin, more=""):
    project.write("kiosk/cli.py", SUBJECT.format(dedent(subject)))
    project.declare(BUILDS.format(twin) + dedent(more))


UNLIKE = {
    "no copy": (
        """
        def seam(x): return list(x)
        def answer(verb):
            old = seam(prices := [PRICES[verb]])
            prices[0] = 0
            return old[0]
        """,
        "return x",
    ),
    "a field that equality leaves out": (
        """
        @dataclasses.dataclass
        class Quote:
            price: int = dataclasses.field(compare=False, repr=False)
        def seam(x): return Quote(PRICES[x])
        def answer(verb): return seam(verb).price
        """,
        "return cli.Quote(0)",
    ),
    "a subclass of dict": (
        """
        def seam(x): x["n"] += 1
        def answer(verb):
            seam(count := collections.defaultdict(int))
            return PRICES[verb] * count["n"]
        """,
        "x['n'] += 2",
    ),
    "an iterator": (
        """
        def seam(x): return sum(x)
        def answer(verb): return seam(iter([PRICES[verb]]))
        """,
        "return original(x) + 1",
    ),
    "a cycle": (
        """
        def seam(x): return x["price"]
        def answer(verb):
            node = {"price": PRICES[verb]}
            node["parent"] = node
            return seam(node)
        """,
        "return 0",
    ),
}


@pytest.mark.parametrize("name", UNLIKE)
def test_a_difference_is_seen_and_the_baseline_is_left_alone(project, name):
    write(project, *UNLIKE[name])

    project.check()

    assert project.column("failed") == {"tried": ["buy", "sell"]}, project.output
    assert "note:" not in project.output


def test_two_twins_of_one_seam_are_not_judged_apart(project):
    write(
        project,
        """
        def seam(x): return PRICES[x.lower()]
        def answer(verb): return seam(verb)
        """,
        "return 0 if x.isupper() else original(x)",
        """
        @tried.also(replaces="kiosk.cli:seam", pure=True)
        def shout(original, x):
            return original(x.upper())
        """,
    )

    project.check()

    assert project.column("failed") == {"tried": ["buy", "sell"]}, project.output


@pytest.mark.parametrize("pure", [False, True])
def test_a_cache_that_one_twin_fills_hides_no_call_from_another_build(project, pure):
    write(
        project,
        """
        def rate(): return 1
        cached_rate = functools.cache(lambda: rate())
        def seam(x): return PRICES[x]
        def answer(verb): return seam(verb) * cached_rate()
        """,
        "return original(x) * cli.cached_rate()",
        f"""
        @variant("other", replaces="kiosk.cli:rate", pure={pure})
        def other():
            "Is not legal either."
            return 2
        """,
    )

    project.check("other")

    assert project.column("failed") == {"other": ["buy", "sell"]}, project.output


def test_a_mutant_that_is_wrongly_declared_pure_still_shows_its_whole_set(project):
    write(
        project,
        """
        saved = {}
        def seam(x): saved[x] = PRICES[x]
        def answer(verb): return seam(verb) or saved.get(verb)
        """,
        "original(x)",
        """
        @mutant("forgets", replaces="kiosk.cli:seam", pure=True, fails={"buy": "It buys."})
        def forget(x):
            "Saves nothing."
        """,
    )

    assert (project.check("forgets"), project.column("failed")) == (1, {"forgets": ["buy", "sell"]})
    assert "Is a twin wrongly declared pure?" in project.output


def test_a_twin_that_disturbs_the_baseline_is_not_blamed_on_the_subject(project):
    write(
        project,
        """
        def seam(x): return PRICES[x]
        def answer(verb): return seam(verb)
        """,
        "print('noise')",
        """
        @mutant("other", replaces="kiosk.cli:answer", fails=BOTH)
        def other(verb):
            "Answers nothing."
        """,
    )

    for _ in ("cold", "warm"):
        assert (project.check("--cache=cache", "other"), project.column("outcome")) == (0, {"other": "exact"})
        assert "a `when` or a pure twin disturbs the baseline" in project.output
