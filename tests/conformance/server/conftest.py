import contextlib

import pytest

from conformance.processes import busy
from tests.conformance.server.support import mocking
from tests.server_fs.support import serving


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def mock():
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(mocking(*arguments, **options))


@pytest.fixture
def front(mock, reference):
    """The reference server, but that `change` gets each request and its reply, and may give another."""
    return lambda change=lambda *_: None: mock(
        lambda asked: change(asked, reply := asked.passed_to(reference)) or reply
    )


@pytest.fixture
def impatient(monkeypatch):
    for name in ("_PATIENCE_SECONDS", "_FIRST_PATIENCE_SECONDS"):
        monkeypatch.setattr(busy, name, 0.05)
