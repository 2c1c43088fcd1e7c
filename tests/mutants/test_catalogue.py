"""The catalogue agrees with the adapter that it names."""

import inspect
from pkgutil import resolve_name

import pytest

from adapter_fs.argv import COMMANDS
from mutants.catalogue import CATALOGUE, VERBS, verb_of
from mutants.toolkit import BROKEN_MARKER
from tests.mutants.conftest import MUTANTS, run

every_build = pytest.mark.parametrize("build", list(CATALOGUE), ids=lambda build: build.name)


@every_build
def test_a_build_turns_on(store, build):
    done = run([*MUTANTS, "run", build.name, "describe"], env=store.env)
    assert BROKEN_MARKER not in done.stderr


@every_build
def test_a_twin_takes_the_arguments_of_its_seam(build):
    """A seam is named by a string, so mypy cannot check this."""
    for twin in build.twins:
        seam = resolve_name(str(twin.seam))
        arguments = inspect.signature(getattr(seam, "fget", getattr(seam, "__func__", seam))).parameters
        original = ["original"] if twin.takes_original else []
        named = [name for name, each in arguments.items() if each.kind is not each.VAR_KEYWORD]
        inspect.signature(twin.function).bind(*original, *named)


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
