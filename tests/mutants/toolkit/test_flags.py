"""Turning a build on."""

import pytest

FREE = """
    @mutant("free")
    def charge_nothing(item, amount=1):
        "Gives it away."
        return 0
"""
TURN_ON = "flag = catalogue.turn_on('free')"


def twin_of(seam, **more):
    return f"""
        @mutant("free", replaces={seam!r}, **{more!r})
        def exclaim(original, *args):
            "Adds a mark."
            return f"{{original(*args)}}!"
    """


def test_declaring_a_mutant_changes_nothing(toy):
    assert toy.prints(FREE, "print(shop.checkout.pay('tea'))") == "10"


@pytest.mark.parametrize(
    "call", ["shop.prices.price('tea')", "shop.checkout.pay('tea')", "shop.prices.TABLE['price']('tea')"]
)
def test_every_reference_to_the_seam_gets_the_twin(toy, call):
    assert toy.prints(FREE, TURN_ON, f"print({call})") == "0"


@pytest.mark.parametrize(
    ("member", "use", "expected"),
    [
        ("total", "Till().total(7)", "7!"),
        ("currency", "Till().currency()", "EUR!"),
        ("model", "Till.model()", "Till!"),
        ("cash", "Till().cash", "5!"),
        ("cash", "Till().__setattr__('cash', 1)", "set None"),
        ("serial", "Till().serial", "1!"),
    ],
)
def test_a_twin_replaces_any_kind_of_method(toy, member, use, expected):
    assert toy.prints(twin_of(f"shop.prices:Till.{member}"), TURN_ON, f"print(shop.prices.{use})") == expected


PASS_ON = """
    import asyncio, inspect, pickle
    @variant("same", replaces="shop.prices:{}")
    def pass_on(original, *args, **kwargs):
        "Changes nothing."
        print("twin", end=" ")
        return original(*args, **kwargs)
"""
LOOKS = """
    kinds = inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction
    print([kind(seam) for kind in kinds], inspect.getfullargspec(seam), inspect.getsource(seam))
    print(seam.__qualname__, seam.__module__, seam.__defaults__, pickle.loads(pickle.dumps(seam)) is seam)
"""


@pytest.mark.parametrize("seam", ["price", "offers", "quote", "bids"])
def test_a_replaced_function_looks_as_it_did(toy, seam):
    looks = [f"seam = shop.prices.{seam}", LOOKS]
    assert toy.prints(PASS_ON.format(seam), "catalogue.turn_on('same')", *looks) == toy.prints(
        PASS_ON.format(seam), *looks
    )


@pytest.mark.parametrize(
    ("seam", "use", "expected"),
    [
        ("quote", "print(await shop.prices.quote())", "7"),
        ("bids", "print([bid async for bid in shop.prices.bids()])", "[1, None]"),
        (
            "bids",
            "b = shop.prices.bids(); print(await anext(b), await b.asend(2), await b.athrow(KeyError))",
            "1 2 caught",
        ),
        ("reserved", "async with shop.prices.reserved() as value: print(value)", "reserved"),
    ],
)
def test_an_async_seam_works_through_its_twin(toy, seam, use, expected):
    program = f"catalogue.turn_on('same')\nasync def main():\n    {use}\nasyncio.run(main())"
    assert toy.prints(PASS_ON.format(seam), program) == f"twin {expected}"


def test_a_module_that_runpy_runs_has_the_twin(toy):
    assert toy.prints(FREE, TURN_ON, "import runpy; print(runpy.run_module('shop.prices')['price']('tea'))") == "0"


def test_a_build_has_several_twins_and_stacks_on_a_variant(toy):
    program = """
        @mutant("free", on="dear")
        def add_one(original: Original[int], item):
            "Charges one too many."
            return original(item, amount=2) + 1

        @add_one.also(replaces="shop.stock.shelves:count")
        def count_nothing(item):
            return 0

        @variant("dear")
        def double(original, item, amount=1):
            "Charges double."
            return 2 * original(item, amount)
    """
    assert toy.prints(program, TURN_ON, "print(shop.checkout.pay('tea'), shop.stock.shelves.count('tea'))") == "41 0"


@pytest.mark.parametrize(("only", "expected"), [("buy", "10 10! 10 10"), (["buy", "sell"], "10 10! 10! 10")])
def test_a_twin_runs_only_in_its_scope_which_can_change_after_the_import(toy, only, expected):
    program = """
        from shop.checkout import pay
        for flag.scope in (None, "buy", "sell", "return"):
            print(pay("tea"), end=" ")
    """
    assert toy.prints(twin_of("shop.prices:price", only=only), TURN_ON, program) == expected


def test_turning_on_imports_none_of_the_subject(toy):
    imported = "print([name for name in sys.modules if name.startswith('shop')])"
    assert toy.prints(twin_of("shop.stock.shelves:count"), TURN_ON, imported) == "[]"


def test_a_module_with_a_twin_keeps_its_own_loader(toy):
    loader = "import shop.prices as prices; print(type(prices.__spec__.loader).__name__)"
    assert toy.prints(FREE, TURN_ON, loader) == "SourceFileLoader"


@pytest.mark.parametrize(
    ("seam", "message"),
    [
        ("shop.prices:prize", "there is no seam 'shop.prices:prize'; did you mean 'shop.prices:price'?"),
        ("shop.prices:Till.totl", "did you mean 'shop.prices:Till.total'?"),
        ("shop.prices:Till", "there is no seam"),
        ("shop.prices:TABLE", "there is no seam"),
        ("shop.checkout:price", "there is no seam"),
        ("shop.stock.cellar:count", "there is no module 'shop.stock.cellar'"),
        ("shop.prices.json:loads", "there is no module 'shop.prices.json'"),
        ("json:loads", "the seam json:loads is not in 'shop'"),
    ],
)
def test_a_missing_seam_is_refused_though_nothing_imports_it(toy, seam, message):
    assert message in toy.refuses(twin_of(seam), TURN_ON)


def test_a_misspelt_scope_is_refused(toy):
    message = toy.refuses(twin_of("shop.prices:price", only="sel"), TURN_ON)
    assert message == "there is no scope 'sel'; did you mean 'sell'?"


def test_it_is_too_late_once_the_subject_is_imported(toy):
    assert "'shop' is already imported" in toy.refuses(FREE, "import shop", TURN_ON)


def test_a_process_holds_one_build(toy):
    assert "already on" in toy.refuses(FREE, TURN_ON, TURN_ON)


def test_the_modules_of_a_package_are_discovered(toy):
    toy.write("flaws/__init__.py", "")
    toy.write("flaws/_draft.py", "raise SystemExit('imported')")
    toy.write("flaws/notes.txt", "")
    toy.write("flaws/money.py", "from __main__ import found, SEAM, twin; found.variant('a', **SEAM)(twin)")
    toy.write("flaws/deep/__init__.py", "")
    toy.write("flaws/deep/stock.py", "from __main__ import found, SEAM, twin; found.variant('b', **SEAM)(twin)")
    program = """
        found = Catalogue("shop", package="flaws")
        SEAM = {"replaces": "shop.prices:price", "covers": "1.b"}
        def twin(): "Differs."
        print(sorted(build.name for build in found))
    """
    assert toy.prints(program) == "['a', 'b']"
