"""Which cases a build runs, which baseline says so, and how long a baseline is kept."""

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
    "Replaces a generator that is called, and never started."

@mutant("at-import", replaces="kiosk.cli:currency", only="currency", breaks="money", fails={"currency": "It asks."})
def twin():
    "Changes a constant, in one scope."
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
        **dict.fromkeys(["generator", "at-import", "new-sign", "own-price"], 5),
        **dict.fromkeys(["free", "on-same-seam", "on-new-path", "patient"], 2),
        **dict.fromkeys(["scoped", "by-option"], 1),
        "unused": 0,
    }

    earlier = project.report.rename(project.report.with_name("earlier.json"))
    assert project.check("--exhaustive", "--compare", earlier) == 0, project.output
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


def test_a_cached_baseline_lasts_until_what_it_depends_on_changes(project):
    def baseline(name):
        assert project.check("--cache=cache", name) == 0, project.output
        return next(line for line in project.output.splitlines() if line.startswith("baseline"))

    project.declare(FREE)
    assert "cache" not in baseline("free")

    project.declare(AWKWARD, "more")
    assert "5 from the cache" in baseline("scoped")

    project.write("cases/greet", "greet hello politeness")
    assert "4 from the cache" in baseline("free")

    assert "cache" not in baseline("on-same-seam")
    assert "5 from the cache" in baseline("on-same-seam")
    project.declare(AWKWARD + "# The variant's module changes.", "more")
    assert "cache" not in baseline("on-same-seam")

    project.write("kiosk/new.py", "NEW = 1")
    assert "cache" not in baseline("free")

    for path in (project.directory / "cache").iterdir():
        path.write_text("{")
    assert "cache" not in baseline("free")
