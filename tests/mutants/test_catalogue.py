"""The catalogue agrees with the adapter that it names."""

import inspect
from pkgutil import resolve_name

import pytest

from adapter_fs.argv import COMMANDS
from mutants.catalogue import CATALOGUE, VERBS, verb_of
from mutants.toolkit.matrix.validation import faults_of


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


def test_every_build_can_be_turned_on():
    assert faults_of(CATALOGUE, list(CATALOGUE)) == {}


@pytest.mark.parametrize(
    ("name", "cases"),
    [("noack", "C-29b C-30 C-36 C-41"), ("list", "C-12 C-26"), ("send", "C-23 C-24"), ("caporder", "C-28")],
)
def test_the_four_original_mutants_declare_their_core_cases(name, cases):
    """The matrix shows that they fail what they declare."""
    assert sorted(case for case in CATALOGUE[name].fails.reasons if case.startswith("C-")) == cases.split()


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
