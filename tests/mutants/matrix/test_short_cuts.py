"""Which cases a build runs, and which baseline says so."""

import json

FREE = """
@mutant("free", fails=BOTH)
def twin():
    "Charges nothing."
    return 0
"""
AWKWARD = """
@mutant("scoped", only="sell", fails={"sell": "It sells."})
def twin():
    "Pays nothing."
    return 0

@mutant("generator", replaces="kiosk.cli:stock", breaks="shelves", fails={"stock": "It asks."})
def twin():
    "Has nothing to yield."

@mutant("at-import", replaces="kiosk.cli:currency", breaks="money", fails={"currency": "It asks."})
def twin():
    "Changes a constant."
    return "USD"

@variant("new-sign", replaces="kiosk.cli:sign")
def twin():
    "Changes what the suite learns at the opening."
    return "open late"

@variant("unused", replaces="kiosk.cli:unused")
def twin():
    "Changes nothing that runs."

@variant("own-price")
def twin():
    "Never calls the original, and calls a function that nothing else does."
    from kiosk.cli import unused
    return unused() or 10

@mutant("on-same-seam", on="own-price", fails=BOTH)
def twin():
    "Replaces the variant's twin."
    return 0

@mutant("on-new-path", on="own-price", replaces="kiosk.cli:unused", fails=BOTH)
def twin():
    "Is reached only through the variant."
    return 2

@mutant("by-option", options="--leaving", replaces="kiosk.cli:farewell", breaks="manners", fails={"greet": "It asks."})
def twin():
    "Is reached only with an option."

@mutant("patient", options="--patient", fails=BOTH)
def twin():
    "Has an option that changes nothing."
    return 0
"""


def test_a_build_runs_only_the_cases_that_can_differ_and_exhaustive_agrees(project):
    project.declare(FREE + AWKWARD)

    assert project.check() == 0, project.output
    assert project.baselines == ["own-price", "pristine", "pristine --leaving"]
    assert project.column("cases_run") == {
        **dict.fromkeys(["new-sign", "own-price", "at-import"], 5),
        **dict.fromkeys(["free", "on-same-seam", "on-new-path", "patient"], 2),
        **dict.fromkeys(["generator", "scoped", "by-option"], 1),
        "unused": 0,
    }

    earlier = project.report.rename(project.report.with_name("earlier.json"))
    assert project.check("--exhaustive", "--compare", earlier, "generator", "on-new-path") == 0, project.output
    assert set(project.column("cases_run").values()) == {5}


def test_a_comparison_fails_on_any_difference(project):
    project.declare(FREE + AWKWARD)
    project.check("free")
    report = json.loads(project.report.read_text())
    report["builds"][0]["failed"].remove("sell")
    project.write("earlier.json", json.dumps(report))

    assert project.check("free", "scoped", "--compare=earlier.json") == 1
    assert "free: only one of the two runs failed sell" in project.output
    assert "scoped: the earlier run did not check it" in project.output


def test_a_call_counts_even_if_its_command_is_killed(project):
    source = (project.directory / "kiosk/cli.py").read_text()
    project.write("kiosk/cli.py", source.replace("print(CURRENCY,", "print(unused() or CURRENCY,"))
    project.declare("""
        @mutant("killed", replaces="kiosk.cli:unused", breaks="money", fails={"currency": "It asks."})
        def twin():
            "Changes the currency."
            return "USD"
        """)

    assert project.check() == 0, project.output
    assert project.column("cases_run") == {"killed": 1}


ONE_CASE = """
@mutant("tagged", fails=Tagged("prices", because="All read it.", but={"buy": "It is wrongly spared."}))
def twin():
    "Charges nothing."
    return 0

@mutant("too-few", fails={"buy": "It buys."})
def twin():
    "Charges nothing."
    return 0

@mutant("too-many", fails=BOTH)
def twin():
    "Charges a little more, which selling rounds away."
    return 11

@mutant("rude", replaces="kiosk.cli:greeting", breaks="manners", fails=Tagged("manners", because="All greet."))
def twin():
    "Is rude."

@mutant("shut", replaces="kiosk.cli:sign", fails=RefusedAtOpening(because="It is shut."))
def twin():
    "Never opens."
    return "shut"

@variant("new-sign", replaces="kiosk.cli:sign", not_set_up={"buy": "It is another case."})
def twin():
    "Changes what the suite learns at the opening."
    return "open late"

@variant("no-seam", replaces="kiosk.cli:prize")
def twin():
    "Is broken, and reached by no case."
"""


def test_one_case_is_checked_against_every_build(project):
    project.declare(FREE + ONE_CASE)
    project.write("cases/stock", "stock never-run shelves")

    assert project.check("--case=sell") == 1
    assert {name: (build["outcome"], build["cases_run"]) for name, build in project.builds.items()} == {
        "free": ("exact", 1),
        "tagged": ("exact", 1),
        "too-few": ("failed an extra case", 1),
        "too-many": ("missed a case", 1),
        "rude": ("clean", 0),
        "shut": ("exact", 0),
        "new-sign": ("clean", 1),
        "no-seam": ("crashed", 0),
    }, project.output
    assert "rude" not in project.output


def test_only_the_declared_cases_can_be_checked(project):
    project.declare(FREE + ONE_CASE)

    assert project.check("--declared", "too-few") == 0, project.output
    assert json.loads(project.report.read_text())["only_cases"] == ["buy"]
    assert project.check("--declared", "new-sign") == 2
    assert "--declared needs a mutant" in project.output


def test_every_case_runs_if_the_suite_does_not_say_what_it_keeps_from_its_opening(project):
    project.edit("kiosk_suite.py", "run, opening=sign", "run")
    project.edit("kiosk_suite.py", 'actual in (expected, "bye")', 'actual == expected and sign == "open"')
    project.declare(ONE_CASE)

    project.check("new-sign")

    assert len(project.builds["new-sign"]["failed"]) == 5, project.output


def test_a_twin_with_a_scope_cannot_be_forked_if_the_import_calls_its_seam(project):
    project.declare(AWKWARD.replace('cli:currency",', 'cli:currency", only="currency",'))

    assert (project.check("at-import"), project.column("outcome")) == (1, {"at-import": "crashed"})
    assert "with `fork`, a twin cannot have `only`" in project.output
    project.edit("kiosk_suite.py", ", fork=True", "")
    assert (project.check("at-import"), project.column("cases_run")) == (0, {"at-import": 1}), project.output


def test_a_check_of_some_cases_is_compared_on_those(project):
    project.declare(FREE)
    project.check()
    earlier = project.report.rename(project.report.with_name("earlier.json"))

    assert project.check("--case=sell", "--case=gr*", "--compare", earlier) == 0, project.output
    assert project.column("failed") == {"free": ["sell"]}
    assert json.loads(project.report.read_text())["only_cases"] == ["sell", "greet"]
