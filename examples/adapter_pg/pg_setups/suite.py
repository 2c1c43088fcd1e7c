"""The suite on the adapter in the set-up that the variable BAP_PG_SETUP names."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mutants.toolkit.matrix import Launcher, Session

from pg_suite import PostgresSuite, started_by


class SetUpSuite(PostgresSuite):
    program = started_by("pg_setups.adapter:main")

    @contextmanager
    def open(self, launcher: Launcher, options: Sequence[str], tier: str | None) -> Iterator[Session]:
        setup = os.environ["BAP_PG_SETUP"]
        broker = [f"--adapter-backend=broker={os.environ['BAP_PG_ADDRESS']}", "--adapter-env=BROKER={broker}"]
        more = [f"--adapter-env=SETUP={setup}", *broker * (setup == "broker")]
        with super().open(launcher, [*more, *options], tier) as session:
            yield session
