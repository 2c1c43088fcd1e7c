"""Trying twins in a baseline changes no verdict, whatever a subject passes around. A wrong declaration is an error."""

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
    "the subject's own list for a copy": (
        """
        KEPT = [2, 1]
        def seam(x): return {"items": list(KEPT)}
        def answer(verb):
            seam(verb)["items"].sort()
            return PRICES[verb] * KEPT[1]
        """,
        "return {'items': cli.KEPT}",
    ),
    "a copy for the subject's own list": (
        """
        KEPT = []
        def seam(x): return KEPT
        def answer(verb):
            seam(verb).append(PRICES[verb])
            return sum(KEPT)
        """,
        "return list(original(x))",
    ),
    "a copy of what it takes out of its argument": (
        """
        def seam(x): return x.pop()
        def answer(verb):
            seam([inner := []]).append(PRICES[verb])
            return sum(inner)
        """,
        "return list(x.pop())",
    ),
    "an argument that is told by its identity": (
        """
        def seam(x): return x is PRICES
        def answer(verb): return PRICES[verb] * seam(PRICES)
        """,
        "return x is not cli.PRICES",
    ),
    "an argument that is also read by another name": (
        """
        KEPT = []
        def seam(x): x.append(1); return len(KEPT)
        def answer(verb): return PRICES[verb] * seam(KEPT) * len(KEPT)
        """,
        "before = len(cli.KEPT); x.append(1); return before",
    ),
    "a dict that its caller is going through": (
        """
        def seam(x): x[0][x[1]] += 1
        def answer(verb):
            counts = dict.fromkeys("abc", 0)
            del counts["a"]
            for key in counts: seam((counts, key))
            return PRICES[verb] * counts["c"]
        """,
        "x[0][x[1]] += 2",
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

    project.check()

    assert project.column("failed") == {"tried": [], "other": ["buy", "sell"]}, project.output


def test_equal_lists_that_are_both_new_spare_the_case(project):
    subject = """
        def seam(x): return [[PRICES[x]]]
        def answer(verb): return seam(verb)[0][0]
        """
    write(project, subject, "return [list(each) for each in original(x)]")

    assert (project.check(), project.column("cases_spared")) == (0, {"tried": 2}), project.output


def test_a_twin_that_is_broken_is_not_spared_for_raising_what_its_seam_does(project):
    subject = """
        def seam(x): return {}[x]
        def answer(verb):
            try: return seam(verb)
            except KeyError: return PRICES[verb]
        """
    write(project, subject, "return {}[x]")

    assert (project.check(), project.column("outcome")) == (1, {"tried": "crashed"}), project.output


def test_a_list_that_another_thread_could_change_spares_nothing(project):
    subject = """
        import threading
        def seam(x): return x[0]
        def answer(verb):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            return seam([PRICES[verb]])
        """
    write(project, subject, "return original(x)")

    assert (project.check(), project.column("cases_spared")) == (0, {"tried": 0}), project.output


def test_a_build_that_is_spared_every_case_is_not_taken_for_one_that_was_never_on(project):
    subject = """
        import os
        def seam(x): return PRICES[x]
        def answer(verb): return os.system(":") + seam(verb)
        """
    write(project, subject, "return original(x)")

    assert (project.check(), project.column("outcome")) == (0, {"tried": "clean"}), project.output


SAVING = """
    saved = {}
    def seam(x): saved[x] = PRICES[x]
    def answer(verb): return seam(verb) or saved.get(verb)
"""
FORGETS = """
    @mutant("forgets", replaces="kiosk.cli:seam", pure=True, fails={"buy": "It buys."})
    def forget(x):
        "Saves nothing."
        {}
"""


def test_a_wrong_pure_that_a_declared_case_shows_is_an_error(project):
    write(project, SAVING, "original(x)", FORGETS)

    assert (project.check("forgets"), project.column("outcome")) == (1, {"forgets": "crashed"})
    assert "its `pure` or `when` is wrong: by them no twin changes anything in buy" in project.output


def test_a_wrong_pure_that_only_another_case_shows_is_caught_without_the_declarations(project):
    write(project, SAVING, "original(x)", FORGETS.replace("{}", "return x == 'buy' or None"))

    assert (project.check("forgets"), project.column("cases_spared")) == (0, {"forgets": 1}), project.output
    assert project.check("--ignore-pure-and-when", "forgets") == 1
    assert project.column("failed") == {"forgets": ["buy", "sell"]}


def test_a_twin_that_disturbs_the_baseline_is_named(project):
    write(project, "def seam(x): return PRICES[x]\ndef answer(verb): return seam(verb)", "print('noise')")

    assert project.check() == 2
    assert "the `pure` or `when` of one of these has a side effect: tried" in project.output
