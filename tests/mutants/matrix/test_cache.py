"""`--cache` reuses results until any source changes, and says so."""

import json
import shutil

import pytest

from tests.mutants.matrix.conftest import Project

BUILDS = """
@mutant("free", fails=BOTH)
def free():
    "Charges nothing."
    return 0

@mutant("rude", replaces="kiosk.cli:greeting", breaks="manners", fails={"greet": "It greets."})
def rude():
    "Is rude."
    return "hello" if os.path.exists("../unlucky") else "howdy"
"""
OPEN = """
        import sys; sys.path.insert(0, str(CASES.parents[1] / "helpers")); import lenience
        sign = """
# A file, from the suite's folder.
SOURCES = {
    "the subject": "../subject/kiosk/cli.py",
    "data in a linked folder of the subject": "../linked/prices.txt",
    "the catalogue": "../flaws/kiosk_builds/builds.py",
    "a helper in a folder that `open` puts on the path": "../helpers/lenience.py",
    "a helper in a folder that the suite's import puts on the path": "../early/helper.py",
    "one of `sources()`": "../named.txt",
    "the suite": "kiosk_suite.py",
    "a case": "cases/greet",
    "a new file": "notes/new.txt",
}


def check(project, *arguments):
    """How many results it reused."""
    path = ":".join(str(project.directory.with_name(name)) for name in ("subject", "flaws"))
    project.status = project.check("--cache=cache", *arguments, env={"PYTHONPATH": path})
    assert project.status in (0, 1), project.output
    return json.loads(project.report.read_text())["reused"]


@pytest.fixture(scope="module")
def warmed(tmp_path_factory):
    project = Project(root := tmp_path_factory.mktemp("cache"))
    project.report = project.directory / "report.json"
    project.declare(BUILDS)
    for name in ("../linked/prices.txt", "../helpers/lenience.py", "../named.txt", "../early/helper.py"):
        project.write(name, "")
    shutil.move(project.directory / "kiosk", root / "subject/kiosk")
    shutil.move(project.directory / "kiosk_builds", root / "flaws/kiosk_builds")
    project.edit("kiosk_suite.py", "\nCASES =", f"import sys; sys.path.append('{root}/early')\nCASES =")
    (root / "subject/kiosk/data").symlink_to(root / "linked")
    (root / "linked/loop").symlink_to(root / "linked")
    project.edit("kiosk_suite.py", "\n        sign = ", OPEN)
    project.edit("kiosk_suite.py", "    def cases", "    sources = lambda _: [Path('../named.txt')]\n    def cases")
    assert (check(project), project.status) == (0, 0), project.output
    return project, shutil.copytree(root, tmp_path_factory.mktemp("saved") / "all", symlinks=True)


@pytest.fixture
def project(warmed):
    """Put back in the same place, since a file's path is part of the digest."""
    project, saved = warmed
    shutil.rmtree(project.directory.parent)
    shutil.copytree(saved, project.directory.parent, symlinks=True)
    return project


def test_it_says_how_many_results_it_reused(project):
    for name in (".venv/pyvenv.cfg", ".git/HEAD", ".mypy_cache/CACHEDIR.TAG"):
        project.write(name, "")

    assert check(project, f"--compare={project.report}", "--html=page.html") == 5 + 2 + 1
    assert "reused from the cache: 8." in (project.directory / "page.html").read_text()
    assert project.output.endswith("with 8 results reused from the cache\n")
    assert project.column("failed") == {"free": ["buy", "sell"], "rude": ["greet"]}


@pytest.mark.parametrize("name", SOURCES)
def test_nothing_is_reused_after_a_change_to(project, name):
    path = project.directory / SOURCES[name]
    project.write(SOURCES[name], (path.read_text() if path.exists() else "") + "\n")

    assert check(project, "rude") == 0
    assert "cache" not in project.output


def test_a_narrower_check_is_served_and_an_exhaustive_one_is_not(project):
    assert (check(project, "free", "--case=buy"), project.column("failed")) == (2, {"free": ["buy"]})
    assert check(project, "free", "--case=buy", "--exhaustive") == 0


def test_a_baseline_does_not_serve_a_build_whose_seam_it_did_not_watch(project):
    shutil.rmtree(project.directory / "cache")

    assert (check(project, "rude"), check(project, "free"), project.status) == (0, 0, 0)


def test_a_surprise_is_tried_again(project):
    shutil.rmtree(project.directory / "cache")
    project.write("../unlucky", "")
    assert (check(project, "rude"), project.status) == (0, 1)

    (project.directory / "../unlucky").unlink()
    assert (check(project, "rude"), project.status) == (5, 0), project.output


def test_nothing_is_kept_if_a_source_changes_during_the_check(project):
    project.edit(SOURCES["the catalogue"], "return 0", "return open('../named.txt', 'a').write(' ')")
    check(project, "free")

    project.write("../named.txt", "")
    check(project, "free")
    assert project.column("cases_cached") == {"free": 0}


def test_a_damaged_cache_is_an_empty_one(project):
    for path in (project.directory / "cache").iterdir():
        path.write_text("{")

    assert (check(project), project.status) == (0, 0)
