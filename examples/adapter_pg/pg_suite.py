"""The conformance suite on this adapter, through the relay, as the matrix runs it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mutants.suite import ConformanceSuite
from mutants.toolkit.matrix import CaseInfo, Launcher, Program, Session

from server import Server

# The cases about what a database brings with it. `make postgres` runs the others once, on the adapter as it is.
_TOPICS = ("cuts", "generated_races", "late_answers", "long_outages", "outages", "races", "watch_gaps")
_OTHERS = ("X-13", "X-22", "X-161")


def started_by(main: str) -> Program:
    return Program(
        catalogue="pg_flaws:catalogue",
        main=main,
        scope_of="mutants.catalogue:verb_of",
        fork=True,
        preload=["psycopg", "hashlib"],
    )


class PostgresSuite(ConformanceSuite):
    """`server.py` says where the database is."""

    program = started_by("adapter_pg.cli:main_and_exit")

    def cases(self) -> list[CaseInfo]:
        return [case for case in super().cases() if case.files[0].stem in _TOPICS or case.id in _OTHERS]

    def command(self, build: str) -> list[str]:
        return [f"adapter-pg-{build}"]

    @contextmanager
    def open(self, launcher: Launcher, options: Sequence[str], tier: str | None) -> Iterator[Session]:
        backend = f"--adapter-backend={os.environ['BAP_PG_ADDRESS']}"
        init = f"--adapter-init=profile init --url {Server('{backend}').url}"
        with super().open(launcher, [backend, init, *options], tier) as session:
            yield session
