"""After any edit, a check with a warm cache gives the verdicts of a cold one, and runs only what the edit touches."""

import shutil

import pytest

from tests.mutants.matrix.conftest import Project

BUILDS = """
from kiosk_builds._amounts import nothing

WRONG = "howdy"

@mutant("free", fails=BOTH)
def free():
    "Charges nothing."
    return nothing()

@mutant("rude", replaces="kiosk.cli:greeting", breaks="manners", fails={"greet": "It greets."})
def rude():
    "Is rude."
    return WRONG

@mutant("bare", replaces="kiosk.cli:stock", breaks="shelves", fails={"stock": "It asks."})
def bare():
    "Has nothing."
    yield from shelf(None)

def shelf(item):
    return [item] * bool(item)
"""
STACKED = """
@variant("adds-up")
def add_up():
    "Adds up."
    return 5 + 5

@mutant("doubled", on="adds-up", fails=BOTH)
def double(original):
    "Doubles."
    return 2 * original() if original() == 5 + 5 and isinstance(original(), int) else 10
"""
ADDED = """
@mutant("dear", fails=BOTH)
def dear():
    "Charges more."
    return 100

def shelf("""
ALL = {"free": 2, "rude": 1, "bare": 1, "adds-up": 5, "doubled": 2}
IN_BUILDS = {"free": 2, "rude": 1, "bare": 1}
B, S = "kiosk_builds/builds.py", "kiosk_builds/stacked.py"
# Name: (the file, its old text or None, its new text, how many cases of each build must run again)
EDITS = {
    "a case": ("cases/greet", "hello", "hello ", {"rude": 1, "adds-up": 1}),
    "a case's rule": ("cases/greet", "manners", "politeness", {"rude": 1, "adds-up": 1}),
    "a new case": ("cases/again", None, "buy 10 prices", {"free": 1, "adds-up": 1, "doubled": 1}),
    "the suite": ("kiosk_suite.py", '"bye")', '"bye", "howdy")', ALL),
    "the suite's helper": ("lenience.py", "()", "('howdy',)", ALL),
    "the subject": ("kiosk/cli.py", "print(price() // 2)", "print(5)", ALL),
    "the subject's data": ("kiosk/prices.txt", None, "10", ALL),
    "a mutant": (B, "return WRONG", "return 'hello'", {"rude": 1}),
    "a mutant's seam": (B, "cli:greeting", "cli:farewell", {"rude": 1}),
    "a mutant's set": (B, '"free", fails=BOTH', '"free", fails={"buy": "It buys."}', {}),
    "a new mutant": (B, "\ndef shelf(", ADDED, {"dear": 2}),
    "a constant of twins": (B, '"howdy"', '"hello" ', IN_BUILDS),
    "a helper beside twins": (B, "* bool(item)", "", IN_BUILDS),
    "a helper that twins import": ("kiosk_builds/_amounts.py", "0", "10", IN_BUILDS),
    "a helper's helper": ("kiosk_builds/_zero.py", "int()", "5 + 5", IN_BUILDS),
    "a variant": (S, "return 5 + 5", "return type('Ten', (int,), {})(10)", {"adds-up": 5, "doubled": 2}),
    "the scopes": ("kiosk_flaws.py", "arguments[0]", "arguments[0].lower()", ALL),
}


def verdicts(project):
    return {name: build | {"seconds": 0, "cases_cached": 0} for name, build in project.builds.items()}


def run_again(project):
    counts = {name: build["cases_run"] - build["cases_cached"] for name, build in project.builds.items()}
    return {name: count for name, count in counts.items() if count}


@pytest.fixture(scope="module")
def warmed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cache"))
    project.declare(BUILDS)
    project.declare(STACKED, "stacked")
    project.write("kiosk_builds/_amounts.py", "def nothing():\n    from ._zero import ZERO\n    return ZERO or 0")
    project.write("kiosk_builds/_zero.py", "ZERO = int()")
    project.write("lenience.py", "ALSO_RIGHT = ()")
    project.edit("kiosk_suite.py", "\nCASES =", "import lenience\nCASES =")
    project.edit("kiosk_suite.py", "passed = ", "passed = actual in lenience.ALSO_RIGHT or ")
    assert project.check("--cache=cache") == 0, project.output
    assert run_again(project) == ALL
    ignored = shutil.ignore_patterns("__pycache__")
    return project, shutil.copytree(project.directory, tmp_path_factory.mktemp("saved") / "toy", ignore=ignored)


@pytest.fixture
def project(warmed):
    """Put back in the same place, since a file's path is part of its digest."""
    project, saved = warmed
    shutil.rmtree(project.directory)
    shutil.copytree(saved, project.directory)
    return project


@pytest.mark.parametrize("name", EDITS)
def test_a_warm_check_agrees_with_a_cold_one(project, name):
    *change, must_run = EDITS[name]
    project.edit(*change)

    status = project.check("--cache=cache")
    warm, ran = verdicts(project), run_again(project)

    assert (status, warm) == (project.check(), verdicts(project))
    assert ran == must_run


def test_a_case_depends_on_the_cases_that_it_imports(project):
    project.edit("kiosk_suite.py", "(path,),", "(path, *CASES.parent.glob(f'case_{path.name}.py')),")
    project.write("case_buy.py", "import case_sell")
    project.write("case_sell.py", "")
    project.write("case_greet.py", "")
    project.check("--cache=cache", "free", "rude")

    project.write("case_sell.py", "CHANGED = True")
    project.check("--cache=cache", "free", "rude")
    assert run_again(project) == {"free": 2}


@pytest.mark.parametrize("name", ["kiosk/prices.txt", "prices.txt"], ids=["the subject's", "in sources()"])
def test_a_shared_file_stays_shared_though_one_case_names_it(project, name):
    project.write(name, "10")
    project.write("prices.txt", "10")
    shared = f"(path, *[CASES.parent / {name!r}] * (path.name == 'greet')),"
    project.edit("kiosk_suite.py", "(path,),", shared)
    project.edit("kiosk_suite.py", "    def cases", "    sources = lambda _: [Path('prices.txt')]\n    def cases")
    project.check("--cache=cache", "free")

    project.write(name, "11")
    project.check("--cache=cache", "free")
    assert run_again(project) == {"free": 2}


def test_a_twin_depends_on_another_builds_twin_that_it_calls(project):
    project.edit(B, "return WRONG", "return bare.twins[0].function.__doc__")
    project.check("--cache=cache", "rude")

    project.edit(B, "Has nothing.", "hello")
    project.check("--cache=cache", "rude")
    assert project.column("outcome") == {"rude": "survived"}


def test_a_surprise_is_tried_again(project):
    project.edit(B, "return WRONG", "return 'hello' if os.path.exists('unlucky') else WRONG")
    project.write("unlucky", "")
    assert project.check("--cache=cache", "rude") == 1

    (project.directory / "unlucky").unlink()
    assert project.check("--cache=cache", "rude") == 0


def test_nothing_is_kept_if_a_source_changes_during_the_check(project):
    project.edit(B, "return WRONG", "return open('lenience.py', 'a').write(' ')")
    project.check("--cache=cache", "rude")

    project.write("lenience.py", "ALSO_RIGHT = ()")
    project.check("--cache=cache", "rude")
    assert run_again(project) == {"rude": 1}


def test_a_build_with_another_opening_runs_a_new_case_that_does_not_reach_it(project):
    project.declare(
        '@variant("late", replaces="kiosk.cli:sign")\ndef late():\n    "Late."\n    return "open late"', "x"
    )
    project.check("--cache=cache", "late")

    project.write("cases/again", "buy 10 prices")
    project.check("--cache=cache", "late")
    assert (project.column("cases_run"), run_again(project)) == ({"late": 6}, {"late": 1})


def test_a_check_of_one_case_adds_to_the_cache_and_drops_nothing(project):
    project.write("cases/again", "sell 5 prices")
    project.edit(B, '"free", fails=BOTH', '"free", fails=BOTH | {"again": "It sells."}')
    project.check("--cache=cache", "--case=again", "free")

    project.check("--cache=cache", "free")
    assert (project.column("cases_run"), run_again(project)) == ({"free": 3}, {})


def test_an_exhaustive_check_takes_no_result_of_a_fork(project):
    project.check("--cache=cache", "--exhaustive", "rude")

    assert "from the cache" not in project.output


def test_a_damaged_cache_is_an_empty_one(project):
    for path in (project.directory / "cache").iterdir():
        path.write_text("{")

    assert project.check("--cache=cache") == 0
    assert run_again(project) == ALL
