"""Programs that were not written for the toolkit. Each is a package `app`, with one case: it must print `right`."""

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
    "has an executor": (
        "print(rules.POOL.submit(rules.word).result())",
        f"import concurrent.futures\nPOOL = concurrent.futures.ThreadPoolExecutor()\n{WORD}",
        {},
    ),
    "imports multiprocessing": (
        "import os; print(rules.multiprocessing.process.ORIGINAL_DIR == os.getcwd() and rules.word())",
        f"import multiprocessing\n{WORD}",
        {},
    ),
    "has a module for Windows": ("print(rules.word())", WORD, {"windows.py": "import winreg"}),
    "has a script": ("print(rules.word())", WORD, {"script.py": "open(__file__ + '.ran', 'w')"}),
    "keeps its directory": (
        "import os; open(rules.HERE + '/.ran', 'w'); print(os.path.exists('.ran') and rules.word())",
        f"import os\nHERE = os.getcwd()\n{WORD}",
        {},
    ),
}
NOT_FORKED = {"reads a variable", "keeps its directory"}

both_ways = pytest.mark.parametrize("way", [[], ["--exhaustive"]], ids=["forked", "exhaustive"])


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


@both_ways
@pytest.mark.parametrize("name", SUBJECTS)
def test_an_ordinary_program_is_judged_rightly(app, name, way):
    project = app(*SUBJECTS[name])
    project.check("--timeout=60", *way)

    assert project.column("outcome") == RIGHT, project.output
    assert not list(project.directory.rglob("*.ran"))
    assert project.output.count("note: some commands are real processes") == (name in NOT_FORKED and not way)


@both_ways
def test_a_seam_may_be_in_a_directory_without_an_init(app, way):
    main = "import app.deep.rules; print(app.deep.rules.word())"
    project = app(main, "", {"deep/rules.py": WORD}, seam="app.deep.rules:word")
    project.check(*way)

    assert project.column("outcome") == RIGHT, project.output


@both_ways
@pytest.mark.parametrize(
    ("main", "why"),
    [
        ("import multiprocessing as m; print(m.get_context('spawn').Pool(1).apply(rules.word))", "another process"),
        ("import runpy; print(runpy.run_path(rules.__file__)['word']())", "from its file"),
    ],
    ids=["spawned", "loaded by path"],
)
def test_a_build_that_was_never_on_is_broken_and_says_why(app, main, why, way):
    project = app(main, WORD)
    project.check("wrong", "same", *way)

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


@both_ways
@pytest.mark.parametrize(
    "look", ["rules.word.__code__.co_varnames", "__import__('inspect').getfullargspec(rules.word).varargs"]
)
def test_a_failure_after_a_look_at_the_stand_ins_code_is_no_kill(app, look, way):
    project = app(f"print(rules.word() + '?' * bool({look}))", WORD)
    project.check("harmless", *way)

    assert (project.column("outcome"), project.column("failed")) == ({"harmless": "crashed"}, {"harmless": []})
    assert "reads the `__code__` of app.rules:word" in project.builds["harmless"]["problem"]


def test_a_seam_that_no_case_calls_is_in_doubt_if_the_subject_starts_a_program(app):
    project = app("import subprocess; subprocess.run(['/bin/echo', 'right'])", WORD)
    project.check("wrong")

    assert project.column("outcome") == {"wrong": "crashed"}
    assert "Either it does not reach the seam" in project.builds["wrong"]["problem"]
    assert "(echo)" in project.builds["wrong"]["problem"]


@pytest.mark.parametrize("source", ["os.getenv('WORD')", "os.getcwd() != '/' and 'right'"])
def test_a_library_that_the_catalogue_imports_first_sees_the_commands_surroundings(app, source):
    project = app("print(rules.word())", "import library\ndef word(): return library.WORD")
    project.write("library.py", f"import os\nWORD = {source}")
    project.edit("flaws.py", "\ncatalogue =", "\nimport library\ncatalogue =")
    project.check()

    assert project.column("outcome") == RIGHT, project.output


def test_a_twin_that_breaks_in_a_child_of_the_subject_is_no_kill(app):
    project = app("import os; os.wait() if os.fork() else print(rules.word())", WORD)
    project.write("flaws.py", FLAWS.replace("SEAM", "'app.rules:word'").replace('return "wrong"', "return misspelt"))
    project.check("wrong")

    assert project.column("outcome") == {"wrong": "crashed"}
    assert "NameError" in project.builds["wrong"]["problem"]


def test_the_subject_may_use_the_status_of_a_broken_build(app):
    assert app("print(rules.word()); return 99", WORD).check("wrong") == 0


def test_an_exhaustive_check_forks_not_even_its_baseline(app):
    """A fork keeps its server's command line."""
    project = app("import sys; print('server' not in sys.orig_argv[3] and rules.word())", WORD)

    assert (project.check("wrong", "--exhaustive"), project.check("wrong")) == (0, 2), project.output
