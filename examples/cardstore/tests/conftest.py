import pytest

from cardstore import CardStore
from support import ME


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def store(tmp_path, warnings):
    return CardStore(tmp_path / "root", warn=warnings.append)


@pytest.fixture
def card(store):
    return store.create("Job", "The body.", by=ME)
