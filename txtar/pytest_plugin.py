"""Makes each script a test. It has no entry point: ask for it with `-p txtar.pytest_plugin` or `pytest_plugins`."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from txtar.runner import run
from txtar.script.config import Config, SetupError, seconds

_CONFIG = pytest.StashKey[Config]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("txtar", "txtar scripts")
    group.addoption("--txtar-update", action="store_true", help="rewrite the archived files that a failing cmp expects")
    group.addoption("--txtar-work", action="store_true", help="keep each script's work directory")
    group.addoption("--txtar-timeout", type=seconds, metavar="S", help="each script's deadline")
    parser.addini("txtar_files", "glob patterns of the scripts", type="args", default=["*.txtar"])
    parser.addini("txtar_setup", "modules, or .py files, whose setup(config) is called", type="args")


def pytest_configure(config: pytest.Config) -> None:
    settings = Config(update=config.getoption("txtar_update"), keep_work=config.getoption("txtar_work"))
    try:
        for module in config.getini("txtar_setup"):
            settings.load(str(config.rootpath / module) if module.endswith(".py") else module)
    except SetupError as error:
        raise pytest.UsageError(str(error)) from None
    settings.timeout = config.getoption("txtar_timeout") or settings.timeout
    config.stash[_CONFIG] = settings


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if any(file_path.match(pattern) for pattern in parent.config.getini("txtar_files")):
        return ScriptFile.from_parent(parent, path=file_path)
    return None


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScriptItem.from_parent(self, name=self.path.stem)


class ScriptItem(pytest.Item):
    def runtest(self) -> None:
        result = run(self.path, self.config.stash[_CONFIG])
        if result.work:
            self.add_report_section("call", "work directory", str(result.work))
        if result.status == "fail":
            pytest.fail(result.log, pytrace=False)
        if result.status == "skip":
            pytest.skip(f"{self.path.name}:{result.line}: {result.message}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name
