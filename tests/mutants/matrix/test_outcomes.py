"""Each outcome is told from the others, and only "exact" and "clean" let a check pass."""

import pytest

from tests.mutants.matrix.conftest import Project

SIGN = 'replaces="kiosk.cli:sign"'
# Name: (the declaration's further arguments, the twin's body, the outcome)
MUTANTS = {
    "exact": ("fails=BOTH", "return 0", "exact"),
    "tagged": ('fails=Tagged("prices", because="All read it.")', "return 0", "exact"),
    "refused": (f'{SIGN}, fails=RefusedAtOpening(because="It is shut.")', "return 'shut'", "exact"),
    "survivor": ("fails=BOTH", "return 10", "survived"),
    "not-refused": (f'{SIGN}, fails=RefusedAtOpening(because="It is shut.")', "return 'open'", "survived"),
    "busy": ('only="buy", fails={"buy": "It buys."}', "return 'busy'", "survived"),
    "missing": ("fails=BOTH", "return 11", "missed a case"),
    "unreached": ('only="buy", fails=BOTH', "return 0", "missed a case"),
    "extra": ('fails={"buy": "It buys."}', "return 0", "failed an extra case"),
    "shut": (f"{SIGN}, fails=BOTH", "return 'shut'", "failed an extra case"),
    "escape": ('replaces="kiosk.cli:greeting", fails=BOTH', "return '\\x1b[2J'", "missed a case"),
    "wrong-rule": ('breaks=["prices", "manners"], fails=BOTH', "return 0", "failed for another rule"),
    "typo": ("fails=BOTH", "return zero", "crashed"),
    "typo-at-opening": (f'{SIGN}, fails=RefusedAtOpening(because="It is shut.")', "return zero", "crashed"),
    "no-seam": ('replaces="kiosk.cli:prize", fails=BOTH', "return 0", "crashed"),
    "no-case": ('fails={"bye": "It buys."}', "return 0", "crashed"),
    "breaks-suite": ('only="buy", fails={"buy": "It buys."}', "return 'break the suite'", "crashed"),
    "on-a-bad-base": ('on="illegal", fails=BOTH', "return 0", "crashed"),
}
VARIANTS = {
    "legal": ("", "return 5 + 5", "clean"),
    "strict": ('only="buy", not_set_up={"buy": "It is busy."}', "return 'busy'", "clean"),
    "illegal": ("", "return 0", "failed an extra case"),
    "undeclared": ('only="buy"', "return 'busy'", "not set up"),
    "outdated": ('not_set_up={"greet": "It was busy."}', "return 10", "missed a case"),
}


def source_of(kind, table):
    twin = '@{}("{}", {})\ndef twin():\n    "A build."\n    {}\n'
    return "".join(twin.format(kind, name, arguments, body) for name, (arguments, body, _) in table.items())


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("outcomes"))
    project.declare(source_of("mutant", MUTANTS) + source_of("variant", VARIANTS))
    assert project.check() == 1, project.output
    return project


def test_each_build_gets_its_outcome(checked):
    assert checked.column("outcome") == {name: row[2] for name, row in (MUTANTS | VARIANTS).items()}


def test_an_author_is_told_the_case_its_title_and_the_reason(checked):
    assert "    missed sell  About sell.\n        it passed\n" in checked.output
    assert "    extra sell  About sell.\n        got 0\n" in checked.output
    assert "does not reach" in checked.builds["unreached"]["missed"]["sell"]
    assert checked.builds["busy"]["missed"] == {"buy": "it was not set up: the kiosk is busy"}
    assert checked.builds["wrong-rule"]["uncited_rules"] == ["manners"]
    assert "did you mean 'kiosk.cli:price'?" in checked.builds["no-seam"]["problem"]
    assert "did you mean 'buy'?" in checked.builds["no-case"]["problem"]
    assert "survived: busy not-refused survivor\n" in checked.output


def test_a_subjects_output_cannot_drive_the_terminal(checked):
    assert "got \\x1b[2J" in checked.output
    assert "\x1b" not in checked.output


def test_exact_and_clean_builds_pass(project):
    project.declare(source_of("mutant", MUTANTS) + source_of("variant", VARIANTS))

    assert project.check("exact", "legal") == 0, project.output
    assert project.column("failed") == {"exact": ["buy", "sell"], "legal": []}


def test_a_case_that_never_ends_is_no_kill(project):
    hangs = {"case": ("fails=BOTH", "time.sleep(600)", ""), "opening": (f"{SIGN}, fails=BOTH", "time.sleep(600)", "")}
    project.declare(source_of("mutant", hangs))

    assert project.check("--timeout=3", "-n2") == 1
    assert project.column("outcome") == dict.fromkeys(hangs, "timed out")


def test_nothing_is_checked_if_the_baseline_fails(project):
    project.declare(source_of("mutant", MUTANTS))
    project.write("cases/greet", "greet howdy manners")

    assert project.check("exact") == 2
    assert project.builds == {}
    assert "extra greet" in project.output
    assert "does not pass on the unchanged subject" in project.output
