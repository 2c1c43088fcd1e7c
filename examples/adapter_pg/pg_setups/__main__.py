"""The matrix in another set-up: python server.py python -m pg_setups pool|broker|far [OPTION...]"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mutants.toolkit.matrix import Launcher, Program, Session, main

from pg_setups.link import slow_link
from pg_suite import PostgresSuite


class SetUpSuite(PostgresSuite):
    program = Program(
        catalogue="pg_flaws:catalogue",
        main="pg_setups.adapter:main",
        scope_of="mutants.catalogue:verb_of",
        fork=True,
        preload=["psycopg", "hashlib"],
    )

    @contextmanager
    def open(self, launcher: Launcher, options: Sequence[str], tier: str | None) -> Iterator[Session]:
        setup = os.environ["BAP_PG_SETUP"]
        broker = [f"--adapter-backend=broker={os.environ['BAP_PG_ADDRESS']}", "--adapter-env=BROKER={broker}"]
        more = [f"--adapter-env=SETUP={setup}", *broker * (setup == "broker")]
        with super().open(launcher, [*more, *options], tier) as session:
            yield session


if __name__ == "__main__":
    if sys.argv[1:2] not in (["pool"], ["broker"], ["far"]):
        sys.exit(__doc__)
    os.environ["BAP_PG_SETUP"] = sys.argv.pop(1)
    with slow_link(os.environ["BAP_PG_ADDRESS"]) as far_away:
        if os.environ["BAP_PG_SETUP"] == "far":
            os.environ["BAP_PG_ADDRESS"] = far_away
        sys.exit(main(SetUpSuite()))
