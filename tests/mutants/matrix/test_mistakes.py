"""What someone gets wrong in a first suite. Each mistake is named, and none is taken for a result."""

import pytest

from tests.mutants.matrix.conftest import CHECK

BUILD = '@mutant("{name}", only="buy", fails={{"buy": "It buys."}})\ndef twin():\n    "Free."\n    return 0\n'
SUITE, FLAWS = "kiosk_suite.py", "kiosk_flaws.py"


@pytest.fixture
def project(project):
    project.declare(BUILD.format(name="a") + BUILD.format(name="b"))
    return project


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (SUITE, "kiosk_flaws:catalogue", "kiosk_flaws:catalog", "has no attribute 'catalog'"),
        (SUITE, "kiosk_flaws:catalogue", "kiosk_flaws:mutant", "'kiosk_flaws:mutant' is not a Catalogue"),
        (SUITE, "kiosk_flaws:catalogue", "__main__:catalogue", "cannot import the main script"),
        (SUITE, "kiosk.cli:main", "kiosk.cli.main", "`main` is written 'module:attribute'"),
        (SUITE, ', scope_of="kiosk_flaws:scope_of"', "", "'a' has a twin with `only`, so the Program needs `scope_of`"),
        (SUITE, "(path,),", "(str(path),),", "files[0]"),
        (SUITE, "(path,),", "path,", "files"),
        (SUITE, "(path,),", "(path.with_suffix('.txt'),),", "buy.txt, which does not exist"),
        (SUITE, "CaseInfo(path.name,", "CaseInfo(path,", "$.id"),
        (SUITE, "for path in paths", "for path in paths * 2", "two cases have the id 'buy'"),
        (SUITE, "for path in paths", "for path in ()", "the suite has no cases"),
        (SUITE, "    def cases", "    sources = lambda _: [CASES / 'gone']\n    def cases", "gone, which does not"),
        (FLAWS, 'Catalogue("kiosk"', 'Catalogue("tea-kiosk"', "the subject 'tea-kiosk' cannot be imported"),
        (FLAWS, ', breaks="prices"', "", "argument: 'breaks'"),
    ],
)
def test_a_bad_description_is_named_before_anything_runs(project, name, old, new, message):
    project.edit(name, old, new)

    assert project.check() == 2, project.output
    assert message in project.output
    assert "Running" not in project.output


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("class S(KioskSuite): pass\nsuite = S()", "move S to the top of a module"),
        ("suite = suites.local()", "move Local to the top of a module"),
        ("suite = suites.Configured(strict=True)", "Configured must take no arguments"),
    ],
)
def test_a_suite_that_workers_cannot_make_is_named_before_anything_runs(project, script, message):
    suites = "class Configured(KioskSuite):\n def __init__(self, strict=False): pass\n"
    suites += "def local():\n class Local(KioskSuite): pass\n return Local()"
    project.write("suites.py", f"from kiosk_suite import *\n{suites}")
    check = CHECK.replace("kiosk_suite.KioskSuite()", "suite")
    project.write("check.py", f"import suites\nfrom kiosk_suite import *\n{script}\n{check}")

    assert project.check("-n2") == 2, project.output
    assert message in project.output
    assert "Running" not in project.output


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("Result('failed')", "'failed'"),
        ("None", "gave None"),
        ("Result('pass', b'stderr')", "$.reason"),
        ("Result('pass', '', rule)", "$.rules"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_case_that_gives_no_proper_result_is_named(project, result, message):
    project.edit(SUITE, "            passed = ", f"            return {result}\n            passed = ")

    assert project.check("--case=buy") == 2, project.output
    assert "    buy: " in project.output
    assert message in project.output


def test_a_case_that_uses_the_launcher_of_the_opening_is_told_so(project):
    project.edit(SUITE, "def run(case, launcher)", "def run(case, _)")

    assert project.check("a") == 2, project.output
    assert "a case used the launcher of `open`" in project.output


def test_a_case_that_uses_no_launcher_is_told_so(project):
    project.edit(SUITE, "actual = ask(", "actual = expected or ask(")

    assert project.check("a") == 1, project.output
    assert "no command through the launcher that it is given" in project.output
