import contextlib

import pytest

from tests.server_fs.support import serving


@pytest.fixture
def start(tmp_path):
    """Starts a server with these options, on the test's own store."""
    with contextlib.ExitStack() as stack:
        yield lambda *options, **env: stack.enter_context(serving(tmp_path, *options, **env))


@pytest.fixture
def server(start):
    return start()
