"""Declaring builds and looking them up."""

import pytest

from mutants.toolkit import Catalogue, CatalogueError, RefusedAtOpening, Tagged

SUITE = {"T-1": ["till"], "T-2": ["till", "slow"], "T-3": []}


def twin():
    """Gives it away.

    More than a listing has room for.
    """


@pytest.fixture
def catalogue():
    return Catalogue("shop")


def add_mutant(catalogue, name="free", function=twin, **changes):
    declaration = {"replaces": "shop:price", "breaks": "1.a", "fails": {"T-1": "It pays."}} | changes
    return catalogue.mutant(name, **declaration)(function)


def add_variant(catalogue, name, **more):
    return catalogue.variant(name, replaces="shop:price", covers=["1.b", "1.c"], **more)(twin)


def test_the_docstring_and_the_scope_describe_a_build(catalogue):
    assert add_mutant(catalogue).description == "Gives it away."
    assert add_mutant(catalogue, "scoped", only="buy").description == "Gives it away. Only in: buy."


def test_a_build_inherits_options_and_tier(catalogue):
    add_mutant(catalogue, on="middle", options=["--own"])
    add_variant(catalogue, "middle", on="bottom", tier="soak")
    add_variant(catalogue, "bottom", options=["--setup", "x"], tier="slow")

    assert [layer.name for layer in catalogue.layers("free")] == ["bottom", "middle", "free"]
    assert catalogue.options("free") == ["--setup", "x", "--own"]
    assert catalogue.tier("free") == "soak"


@pytest.mark.parametrize(("on", "message"), [("free", "not a variant"), ("odd", "on itself"), ("x", "there is no")])
def test_a_build_stands_only_on_another_variant(catalogue, on, message):
    add_mutant(catalogue)
    add_variant(catalogue, "odd", on=on)
    with pytest.raises(CatalogueError, match=message):
        catalogue.layers("odd")


def test_an_unknown_name_brings_the_nearest(catalogue):
    add_mutant(catalogue)
    with pytest.raises(CatalogueError, match=r"there is no mutant or variant 'fre'; did you mean 'free'\?"):
        catalogue["fre"]


def test_mutants_and_variants_share_one_set_of_names(catalogue):
    add_mutant(catalogue)
    with pytest.raises(CatalogueError, match="'free' is used twice"):
        add_variant(catalogue, "free")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "../free"}, "a build's name"),
        ({"name": "-free"}, "a build's name"),
        ({"replaces": "shop.price"}, "a seam is written"),
        ({"breaks": []}, "must name the rule"),
        ({"fails": {}}, "at least one case"),
        ({"fails": ["T-1"]}, "a mapping from each case to its reason"),
        ({"fails": {"T-1": " "}}, "needs a reason"),
        ({"fails": {"T-1": "One.", ("T-1", "T-2"): "Two."}}, "'T-1' is listed twice"),
        ({"function": lambda: None}, "needs a docstring"),
        ({"function": len}, "must be a function"),
    ],
)
def test_a_bad_declaration_is_refused(catalogue, changes, message):
    with pytest.raises(CatalogueError, match=message):
        add_mutant(catalogue, **changes)


@pytest.mark.parametrize(
    ("fails", "text", "reasons"),
    [
        ({("T-3", "T-1"): "Pays."}, "T-1, T-3", {"T-1": "Pays.", "T-3": "Pays."}),
        (Tagged("till", because="Pays."), "every till case", {"T-1": "Pays.", "T-2": "Pays."}),
        (Tagged("till", because="Pays.", but={"T-2": "Only looks."}), "every till case but T-2", {"T-1": "Pays."}),
    ],
)
def test_a_failure_set_gives_each_case_its_reason(catalogue, fails, text, reasons):
    expected = add_mutant(catalogue, fails=fails).fails
    assert (str(expected), expected.among(SUITE)) == (text, reasons)


@pytest.mark.parametrize(
    ("fails", "message"),
    [
        ({"T-9": "Pays."}, "no case 'T-9'"),
        (Tagged("til", because="Pays."), "no tag 'til'; did you mean 'till'"),
        (Tagged("till", because="Pays.", but={"T-3": "Only looks."}), "no till case 'T-3'"),
    ],
)
def test_a_failure_set_names_only_what_the_suite_has(catalogue, fails, message):
    with pytest.raises(CatalogueError, match=message):
        add_mutant(catalogue, fails=fails).fails.among(SUITE)


def test_a_refusal_at_the_opening_has_a_reason_too():
    assert RefusedAtOpening(because="It never starts.").because == "It never starts."
    with pytest.raises(CatalogueError, match="needs a reason"):
        RefusedAtOpening(because="")
