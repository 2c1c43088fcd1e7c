"""The one pytest plugin that `bap-conformance` names. It brings the others along.

For each `-p`, every process of a run would search all installed packages. This is no part of `conformance`, because a
worker loads it while that name may still lead to a package of the user's.
"""

import gc
import importlib

import pytest

# By the names of their entry points, which `-p` and `-p no:` take.
_PLUGINS = {"bap": "pytest_bap", "xdist": "xdist.plugin", "timeout": "pytest_timeout"}


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    gc.disable()  # Imports make little garbage. The suite's `pytest_configure` follows them, and turns it on again.
    for name, module in _PLUGINS.items():
        pluginmanager.register(importlib.import_module(module), name)
