"""The catalogue agrees with the adapter that it names."""

import inspect
import sys
from pkgutil import resolve_name

import pytest

from adapter_fs.argv import COMMANDS
from mutants.catalogue import CATALOGUE, VERBS, verb_of
from tests.mutants.conftest import run


def test_every_twin_takes_the_arguments_of_its_seam():
    """A seam is named by a string, so mypy cannot check this."""
    misfits = []
    for build in CATALOGUE:
        for twin in build.twins:
            seam = resolve_name(str(twin.seam))
            arguments = inspect.signature(getattr(seam, "fget", getattr(seam, "__func__", seam))).parameters
            original = ["original"] if twin.takes_original else []
            named = [name for name, each in arguments.items() if each.kind is not each.VAR_KEYWORD]
            try:
                inspect.signature(twin.function).bind(*original, *named)
            except TypeError as error:
                misfits.append(f"{build.name}, {twin.seam}: {error}")
    assert misfits == []


def test_every_build_can_be_turned_on(tmp_path):
    """Each in a fork of one interpreter, which imports the modules of its seams."""
    program = """
import os
from mutants.catalogue import CATALOGUE
for build in list(CATALOGUE):
    if os.fork() == 0:
        CATALOGUE.turn_on(build.name)
        for twin in build.twins:
            __import__(twin.seam.module)
        print(build.name, flush=True)
        os._exit(0)
    os.wait()
"""
    done = run([sys.executable, "-c", program], cwd=tmp_path, timeout=240)

    assert done.stdout.split() == [build.name for build in CATALOGUE], done.stderr


def test_the_scopes_are_the_adapters_commands():
    assert sorted(VERBS) == sorted(COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "verb"),
    [
        ("describe --profile x", "describe"),
        ("message ack --session s", "message ack"),
        ("--root /x --log-level=debug --profile describe session list", "session list"),
        ("message frob", None),
        ("--profile", None),
        ("", None),
    ],
)
def test_the_scope_of_a_command_is_its_verb(arguments, verb):
    assert verb_of(arguments.split()) == verb
