"""The conformance suite on this adapter, through the relay, as the matrix runs it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mutants.suite import ConformanceSuite
from mutants.toolkit.matrix import Launcher, Program, Session

from server import Server


class PostgresSuite(ConformanceSuite):
    """`server.py` says where the database is."""

    program = Program(catalogue="pg_flaws:catalogue", main="adapter_pg.cli:main", preload=["psycopg", "hashlib"])

    def command(self, build: str) -> list[str]:
        return [f"adapter-pg-{build}"]

    @contextmanager
    def open(self, launcher: Launcher, options: Sequence[str], tier: str | None) -> Iterator[Session]:
        backend = f"--adapter-backend={os.environ['BAP_PG_ADDRESS']}"
        init = f"--adapter-init=profile init --url {Server('{backend}').url}"
        with super().open(launcher, [backend, init, *options], tier) as session:
            yield session
