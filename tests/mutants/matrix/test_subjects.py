"""Programs that were not written for the toolkit. Each is a package `app`, with one case: it must print `right`."""

import sys
from textwrap import dedent

import pytest

from tests.mutants.matrix.conftest import Project

SUITE = """
import sys, tempfile
from contextlib import contextmanager
from mutants.toolkit.matrix import *

class AppSuite(Suite):
    program = Program(catalogue="flaws:catalogue", main="app.cli:main")

    def cases(self):
        return [CaseInfo("word")]

    @contextmanager
    def open(self, launcher, options, tier):
        yield Session(run)

def run(case, launcher):
    with tempfile.TemporaryDirectory() as home:
        done = launcher.run([], env={"WORD": "right", "HOME": home}, cwd=home)
    return Result("pass" if done.stdout == b"right\\n" else "fail", done.stderr.decode(), ("words",))

sys.exit(main(AppSuite()))
"""
FLAWS = """
from mutants.toolkit import Catalogue
catalogue = Catalogue("app")

@catalogue.mutant("wrong", replaces=SEAM, breaks="words", fails={"word": "It reads the word."})
def wrong():
    "Gives another word."
    return "wrong"

@catalogue.mutant("harmless", replaces=SEAM, breaks="words", fails={"word": "It should not."})
def harmless(original):
    "Changes nothing."
    return original()

@catalogue.variant("same", replaces=SEAM, covers="words")
def same(original):
    "Changes nothing."
    return original()
"""
WORD = "def word(): return 'right'"
RIGHT = {"wrong": "exact", "harmless": "survived", "same": "clean"}
# Name: (the body of `main`, the module `rules`, further files)
SUBJECTS = {
    "cached": ("rules.word.cache_clear(); print(rules.word())", f"import functools\n@functools.lru_cache\n{WORD}", {}),
    "async": (
        "import asyncio, inspect; print(inspect.iscoroutinefunction(rules.word) and asyncio.run(rules.word()))",
        f"async {WORD}",
        {},
    ),
    "in a table": ("print(rules.TABLE[0]())", f"TABLE = []\n@TABLE.append\n{WORD}", {}),
    "reads a variable": ("print(rules.word())", "import os\nW = os.environ.get('WORD')\ndef word(): return W", {}),
    "keeps its directory": (
        "import os; open(rules.HERE + '/.ran', 'w'); print(os.path.exists('.ran') and rules.word())",
        f"import os\nHERE = os.getcwd()\n{WORD}",
        {},
    ),
    "uses a trace function": ("import sys; sys.settrace(None); print(rules.word())", WORD, {}),
    "catches a RecursionError": (
        "print(rules.dive())",
        f"def dive():\n try: return dive()\n except RecursionError: return word()\n{WORD}",
        {},
    ),
    "has a docstring": ("print(rules.word.__doc__ and rules.word())", "def word():\n 'Says.'\n return 'right'", {}),
}


@pytest.fixture
def app(tmp_path):
    project = Project(tmp_path)

    def write(main, rules, files=(), seam="app.rules:word"):
        project.write("check.py", SUITE)
        project.write("flaws.py", FLAWS.replace("SEAM", repr(seam)))
        sources = {"__init__.py": "", "cli.py": f"from app import rules\ndef main():\n    {main}", "rules.py": rules}
        for name, source in (sources | dict(files)).items():
            project.write(f"app/{name}", dedent(source))
        return project

    return write


@pytest.mark.parametrize("name", SUBJECTS)
def test_an_ordinary_program_is_judged_rightly(app, name):
    project = app(*SUBJECTS[name])
    project.check("--timeout=60")

    assert project.column("outcome") == RIGHT, project.output
    assert (project.builds["same"]["cases_run"], list(project.directory.rglob("*.ran"))) == (1, [])


def test_a_seam_may_be_in_a_directory_without_an_init(app):
    main = "import app.deep.rules; print(app.deep.rules.word())"
    project = app(main, "", {"deep/rules.py": WORD}, seam="app.deep.rules:word")
    project.check()

    assert project.column("outcome") == RIGHT, project.output


@pytest.mark.parametrize(
    ("main", "why"),
    [
        ("import multiprocessing as m; print(m.get_context('spawn').Pool(1).apply(rules.word))", "another process"),
        ("import runpy; print(runpy.run_path(rules.__file__)['word']())", "from its file"),
    ],
    ids=["spawned", "loaded by path"],
)
def test_a_build_that_was_never_on_is_broken_and_says_why(app, main, why):
    project = app(main, WORD)
    project.check("wrong", "same")

    assert project.column("outcome") == {"wrong": "crashed", "same": "crashed"}, project.output
    assert all(why in problem for problem in project.column("problem").values())


def test_a_function_that_no_case_calls_leaves_a_survivor(app):
    project = app("print('right')", WORD)
    project.check("wrong")

    assert project.column("outcome") == {"wrong": "survived"}


def test_a_failure_that_the_twin_had_no_part_in_is_no_kill(app):
    project = app("print('confused' if hasattr(rules.word, '__wrapped__') else 'right')", WORD)
    project.check("wrong")

    assert (project.column("outcome"), project.column("failed")) == ({"wrong": "crashed"}, {"wrong": []})


@pytest.mark.parametrize(
    "look", ["rules.word.__code__.co_varnames", "__import__('inspect').getfullargspec(rules.word).varargs"]
)
def test_a_failure_after_a_look_at_the_stand_ins_code_is_no_kill(app, look):
    project = app(f"print(rules.word() + '?' * bool({look}))", WORD)
    project.check("harmless")

    assert (project.column("outcome"), project.column("failed")) == ({"harmless": "crashed"}, {"harmless": []})
    assert "reads the `__code__` of app.rules:word" in project.builds["harmless"]["problem"]


def test_a_seam_that_no_case_calls_is_in_doubt_if_the_subject_starts_a_program(app):
    project = app("import subprocess; subprocess.run(['/bin/echo', 'right'])", WORD)
    project.check("wrong")

    assert project.column("outcome") == {"wrong": "crashed"}
    assert "Either it does not reach the seam" in project.builds["wrong"]["problem"]
    assert "(echo)" in project.builds["wrong"]["problem"]


def test_a_twin_that_breaks_in_a_child_of_the_subject_is_no_kill(app):
    project = app("import os; os.wait() if os.fork() else print(rules.word())", WORD)
    project.write("flaws.py", FLAWS.replace("SEAM", "'app.rules:word'").replace('return "wrong"', "return misspelt"))
    project.check("wrong")

    assert project.column("outcome") == {"wrong": "crashed"}
    assert "NameError" in project.builds["wrong"]["problem"]


def test_the_subject_may_use_the_status_of_a_broken_build(app):
    assert app("print(rules.word()); return 99", WORD).check("wrong") == 0


def test_commands_are_forks_only_if_the_program_asks_and_the_check_is_not_exhaustive(app):
    """A fork keeps its server's command line."""
    project = app("import sys; print('processes.server' not in sys.orig_argv[3] and rules.word())", WORD)
    assert project.check("wrong") == 0, project.output

    project.edit("check.py", 'cli:main"', 'cli:main", fork=True')
    assert (project.check("wrong", "--exhaustive"), project.check("wrong")) == (0, 2), project.output


def test_each_command_has_a_hash_seed_of_its_own(app):
    project = app("print(rules.word())", WORD)
    project.edit("check.py", 'done.stdout == b"right\\n"', 'done.stdout == launcher.run([], env={}, cwd="/").stdout')
    project.edit("flaws.py", "return original()", "return list(set('abcdefghijklmnopqrstuvwxyz'))")
    project.check("same")

    assert project.column("failed") == {"same": ["word"]}, project.output


def test_a_variant_runs_a_case_that_only_looks_at_its_seams_code(app):
    project = app("print('right' + '?' * len(rules.word.__code__.co_varnames))", WORD)
    project.check("same")

    assert project.column("outcome") == {"same": "crashed"}, project.output


SERVED = """
        (asked, ask), (hear, told) = os.pipe(), os.pipe()
        launcher.start([], (asked, told, 2), env={}, cwd="/")
        def run(case, _):
            os.write(ask, b"?")
            return Result("pass" if os.read(hear, 5) == b"right" else "fail", "", ("words",))
        yield Session(run)
"""


def test_a_server_that_the_opening_starts_may_call_the_seam_during_a_case(app):
    project = app("import os; os.read(0, 1); os.write(1, rules.word().encode())", WORD)
    project.edit("check.py", "        yield Session(run)", "        import os" + SERVED)
    project.edit("flaws.py", "return original()", "return 'other'")
    project.check("wrong", "same")

    assert project.column("outcome") == {"wrong": "exact", "same": "failed an extra case"}, project.output


RECURSIVE = """
def word(n): return word(n - 1) if n else 'right'
def too_deep():
    try: return word(1200) and 'unnoticed'
    except RecursionError: return 'right'
"""


@pytest.mark.parametrize(
    ("call", "declaration"),
    [("word(900)", ""), ("word(400)", "pure=True,"), ("word(400)", "when=lambda n: n < 5,"), ("too_deep()", "")],
)
def test_a_twin_leaves_a_recursion_the_depth_that_it_had(app, call, declaration):
    project = app(f"print(rules.{call})", RECURSIVE)
    for old, new in {"wrong()": "wrong(n)", "(original)": "(original, n)", "original()": "original(n)"}.items():
        project.edit("flaws.py", old, new)
    project.edit("flaws.py", "replaces=", f"{declaration} replaces=")
    project.check()

    assert project.column("outcome") == RIGHT, project.output


@pytest.mark.parametrize("body", ["(lambda: (lambda: original(n))())()", "__import__('app').rules.word(n)"])
def test_a_twin_that_uses_up_the_stack_is_no_kill(app, body):
    project = app("print(rules.word(400))", RECURSIVE)
    project.edit("flaws.py", "harmless(original)", "harmless(original, n)")
    project.edit("flaws.py", "original()", body)
    project.check("harmless")

    assert project.column("outcome") == {"harmless": "crashed"}, project.output
    assert "recurses too deep" in project.output


@pytest.mark.skipif(sys.version_info < (3, 14), reason="earlier, annotations are evaluated at once")
def test_a_seam_may_name_its_own_class_in_an_annotation(app):
    rules = "import dataclasses\n@dataclasses.dataclass\nclass Count:\n def following(self) -> Count: return 'right'"
    project = app("print(rules.Count().following())", rules, seam="app.rules:Count.following")
    project.edit("flaws.py", "wrong()", "wrong(self)")

    assert project.check("wrong") == 0, project.output
