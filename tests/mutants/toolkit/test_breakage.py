"""A twin that breaks is told apart from a flaw that works."""

import pytest

from mutants.toolkit import BROKEN_MARKER, BROKEN_STATUS

PAY = "print(shop.checkout.pay('tea'))"


def build(body, *, parameters="item", seam="price", decorator="", more=""):
    return f"""
        import contextlib, json
        @mutant("odd", replaces="shop.prices:{seam}", {more})
        {decorator}
        def twin({parameters}):
            "Is odd."
            {body}
        catalogue.turn_on("odd")
    """


def assert_broken(done, problem):
    assert (done.returncode, done.stdout) == (BROKEN_STATUS, "")
    assert f"{BROKEN_MARKER} {problem}" in done.stderr.splitlines()


@pytest.mark.parametrize(
    ("body", "parameters", "error"),
    [
        ("return misspelt", "item", "NameError"),
        ("return item.cost", "item", "AttributeError"),
        ("return shop.prices.gone()", "item", "AttributeError"),
        ("return 0", "item, extra", "TypeError"),
        ("return original()", "original, item", "TypeError"),
        ("return json.loads(item)", "item", "JSONDecodeError"),
        ("return shop.prices.each(lambda item: misspelt, [item])", "item", "NameError"),
    ],
)
def test_the_subject_cannot_swallow_a_twins_own_error(toy, body, parameters, error):
    done = toy.run(build(body, parameters=parameters), PAY)

    assert_broken(done, f"the twin of shop.prices:price raised {error}")
    assert "Traceback" in done.stderr


@pytest.mark.parametrize(
    ("body", "more", "error"),
    [
        ("raise shop.errors.SoldOut()", "", "SoldOut"),
        ("return shop.stock.shelves.count('coffee')", "", "KeyError"),
        ("open('absent')", "raises=OSError", "FileNotFoundError"),
    ],
)
def test_the_subjects_errors_and_declared_ones_reach_the_subject(toy, body, more, error):
    assert toy.prints(build(body, more=more), PAY) == f"handled {error}"


def test_a_declared_error_passes_through_the_twin_above(toy):
    beneath = """
        @variant("closed", raises=OSError)
        def refuse(item):
            "Refuses."
            raise OSError
    """
    above = build("return original(item)", parameters="original, item", more="on='closed'")
    assert toy.prints(beneath, above, PAY) == "handled OSError"


def test_a_twin_may_exit(toy):
    done = toy.run(build("sys.exit(3)"), PAY)
    assert (done.returncode, done.stderr) == (3, "")


@pytest.mark.parametrize(
    ("seam", "decorator", "use"),
    [
        ("offers", "", "print(*shop.prices.offers())"),
        ("opened", "", "with shop.prices.opened() as value: print(value)"),
        ("opened", "@contextlib.contextmanager", "with shop.prices.opened() as value: print(value)"),
    ],
)
def test_a_twin_that_yields_is_guarded_while_it_runs(toy, seam, decorator, use):
    shape = {"parameters": "", "seam": seam, "decorator": decorator}

    assert toy.prints(build("yield 'odd'", **shape), use) == "odd"
    assert_broken(toy.run(build("yield misspelt", **shape), use), f"the twin of shop.prices:{seam} raised NameError")


def test_the_subjects_error_inside_a_twins_with_block_is_the_subjects(toy):
    twin = build("yield", parameters="", seam="opened", decorator="@contextlib.contextmanager")
    use = "with contextlib.suppress(KeyError), shop.prices.opened(): shop.stock.shelves.count('coffee')"
    assert toy.prints(twin, use, "print('went on')") == "went on"


@pytest.mark.parametrize(
    ("body", "use"),
    [
        ("return lambda: misspelt", "shop.prices.price('tea')()"),
        ("return (misspelt for _ in item)", "list(shop.prices.price('tea'))"),
    ],
)
def test_code_that_a_twin_hands_back_is_guarded_too(toy, body, use):
    assert_broken(toy.run(build(body), use), "the twin of shop.prices:price raised NameError")


def test_an_async_twin_is_guarded_while_it_runs(toy):
    twin = build("await asyncio.sleep(0); misspelt", parameters="", seam="quote").replace("def ", "async def ")
    done = toy.run("import asyncio", twin, "asyncio.run(shop.prices.quote())")
    assert_broken(done, "the twin of shop.prices:quote raised NameError")


def test_an_async_twin_of_a_plain_function_is_broken(toy):
    done = toy.run(build("return 0").replace("def ", "async def "), PAY)
    assert_broken(done, "the twin of shop.prices:price is async, and the seam is not")


def test_a_twin_that_gives_no_context_manager_for_one_is_broken(toy):
    done = toy.run(build("pass", parameters="", seam="opened"), "with shop.prices.opened(): pass")
    assert_broken(done, "the twin of shop.prices:opened raised TypeError")


def test_a_twin_that_cannot_be_put_in_place_is_broken(toy):
    done = toy.run(build("pass", seam="never"), PAY)
    assert_broken(done, "the seam shop.prices:never was not defined when its module ran")
