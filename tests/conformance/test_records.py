"""The suite has both structs and dataclasses. Neither they nor mypy refuse the other kind's `field`."""

import dataclasses
import importlib
import inspect
import pkgutil

import msgspec

import conformance


def defaults_of(record):
    if issubclass(record, msgspec.Struct):
        return [field.default for field in msgspec.structs.fields(record)]
    return [field.default for field in dataclasses.fields(record)] if dataclasses.is_dataclass(record) else []


def test_no_record_has_the_other_kinds_field_as_a_default():
    modules = [
        importlib.import_module(each.name) for each in pkgutil.walk_packages(conformance.__path__, "conformance.")
    ]
    classes = {each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)}
    markers = (dataclasses.Field, type(msgspec.field()))

    assert [each for each in classes if any(isinstance(default, markers) for default in defaults_of(each))] == []
