"""A pytest plugin that forks the adapter's commands from one interpreter, so that psycopg is imported only once."""

from collections.abc import Generator
from dataclasses import replace

import pytest
from conformance.plugin.state import SETTINGS
from mutants.suite import through
from mutants.toolkit.processes.launcher import launch

from pg_suite import PostgresSuite


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    with launch(PostgresSuite.program, "pristine", "forked") as launcher:
        settings = session.config.stash[SETTINGS]
        session.config.stash[SETTINGS] = replace(settings, adapter=through(launcher, settings.adapter))
        return (yield)
