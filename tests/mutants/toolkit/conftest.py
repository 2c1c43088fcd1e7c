"""A toy subject, `shop`. A flag lasts as long as its process, so each program gets a process of its own."""

import subprocess
import sys
from textwrap import dedent

import pytest

SHOP = {
    "__init__.py": "",
    "errors.py": "class SoldOut(Exception): pass",
    "stock/__init__.py": "",
    "stock/shelves.py": "def count(item): return {'tea': 3}[item]",
    "prices.py": """
        from contextlib import asynccontextmanager, contextmanager
        from functools import cached_property

        def price(item, amount=1):
            return 10 * amount

        def each(function, items):
            return [function(item) for item in items]

        def offers():
            yield "tea"

        @contextmanager
        def opened():
            yield "open"

        async def quote():
            return 7

        async def bids():
            try:
                yield (yield 1)
            except KeyError:
                yield "caught"

        @asynccontextmanager
        async def reserved():
            yield "reserved"

        if __name__ == "elsewhere":
            def never(): pass

        TABLE = {"price": price}

        class Till:
            def total(self, amount): return amount
            @staticmethod
            def currency(): return "EUR"
            @classmethod
            def model(cls): return cls.__name__
            @property
            def cash(self): return 5
            @cash.setter
            def cash(self, amount): print("set", end=" ")
            @cached_property
            def serial(self): return 1
        """,
    "checkout.py": """
        from shop.prices import price

        def pay(item):
            try:
                return price(item)
            except Exception as error:
                return f"handled {type(error).__name__}"
        """,
}

PRELUDE = """
import sys
from functools import partial
from mutants.toolkit import *

shop = LazyModule("shop")
catalogue = Catalogue("shop", scopes=["buy", "sell", "return"])
mutant = partial(catalogue.mutant, replaces="shop.prices:price", breaks="1.a", fails={"T-1": "It checks the price."})
variant = partial(catalogue.variant, replaces="shop.prices:price", covers="1.b")
"""


class Toy:
    def __init__(self, directory):
        self.directory = directory
        for name, source in SHOP.items():
            self.write(f"shop/{name}", source)

    def write(self, name, source):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(source))

    def run(self, *parts):
        program = PRELUDE + "\n".join(dedent(part) for part in parts)
        return subprocess.run(
            [sys.executable, "-c", program], cwd=self.directory, env={}, capture_output=True, text=True, timeout=60
        )

    def prints(self, *parts):
        done = self.run(*parts)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    def refuses(self, *parts):
        """The message of the CatalogueError that ends the program."""
        last_line = self.run(*parts).stderr.rstrip().rpartition("\n")[2]
        kind, _, message = last_line.partition(": ")
        assert kind.endswith(".CatalogueError"), last_line
        return message


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)
