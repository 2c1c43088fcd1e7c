import os

import pytest

from adapter_fs import clock
from tests.adapter_fs.scenarios import SCENARIOS, SWEEP
from tests.adapter_fs.support import Principal
from tests.adapter_fs.trial import Trial
from tests.adapter_fs.world import World


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """Only a power cut could tell."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def principal(tmp_path, capfd):
    """Makes principals that have no profile yet and share one store."""
    children = []
    yield lambda name: Principal(tmp_path, name, capfd, children)
    for child in children:
        with child:
            child.kill()


@pytest.fixture
def blank(principal):
    return principal("blank")


@pytest.fixture
def alice(principal):
    return principal("alice").create()


@pytest.fixture
def bob(principal, alice):
    return principal("bob").join(alice.secret)


@pytest.fixture
def advance(monkeypatch):
    """Stops the adapter's clock, and returns a function that moves it by some seconds."""
    now = clock.parse_time("2030-01-01T00:00:00Z")

    def move(seconds):
        nonlocal now
        now += round(seconds * clock.SECOND)

    monkeypatch.setattr(clock, "now", lambda: now)
    return move


@pytest.fixture
def world(advance, principal, tmp_path):
    return World(principal, tmp_path)


@pytest.fixture
def trial(world, advance):
    return lambda name: Trial(world, SWEEP if name == "sweep" else SCENARIOS[name], advance)
