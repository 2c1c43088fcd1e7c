import pytest

from tests.harness.support import Machine


@pytest.fixture
def machine(tmp_path):
    with Machine(tmp_path) as made:
        yield made


@pytest.fixture
def team(machine):
    """A machine on which the profiles alice and bob are in one team."""
    machine.form_team()
    return machine
