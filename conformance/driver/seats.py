"""A world's directories, and the environment built from nothing that each principal sits in."""

import contextlib
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from conformance.driver.adapter import Adapter

# The last entry lets `.venv/bin/pytest --adapter=brigade-adapter-fs` work in a venv that is not activated.
_SEARCH_PATH = (os.environ.get("PATH") or os.defpath, sysconfig.get_path("scripts"))


@dataclass(frozen=True)
class Seat:
    """One principal's place: a profile name, and directories of its own."""

    name: str
    home: Path
    config: Path
    env: Mapping[str, str]

    def env_with(self, changes: Mapping[str, str | None]) -> dict[str, str]:
        return {name: value for name, value in {**self.env, **changes}.items() if value is not None}


class Grounds:
    """All the directories of one world."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self.root = Path(tempfile.mkdtemp(prefix=adapter.directory_prefix)).resolve()
        self.state = self._make("state")
        self.tmp = self._make("tmp")
        self.shared = self.root / "shared"
        """Made only when a command other than `describe` runs, so that C-01 can see `describe` create it."""

    def seat(self, name: str) -> Seat:
        self._make(name)
        home, config = self._make(f"{name}/home"), self._make(f"{name}/config")
        env = {
            "PATH": os.pathsep.join(_SEARCH_PATH),
            "HOME": str(home),
            "TMPDIR": str(self.tmp),
            "BRIGADE_CONFIG_DIR": str(config),
            "BRIGADE_STATE_DIR": str(self.state),
            "BRIGADE_PROFILE": name,
            "BRIGADE_LOG_LEVEL": "debug",
            **self._adapter.env,
            **dict.fromkeys(self._adapter.shared_env, str(self.shared)),
        }
        return Seat(name, home, config, env)

    def share(self) -> None:
        if self._adapter.shared_env:
            self.shared.mkdir(mode=0o700, exist_ok=True)

    def remove(self) -> None:
        remove_tree(self.root)

    def _make(self, name: str) -> Path:
        directory = self.root / name
        directory.mkdir(mode=0o700)
        return directory


def remove_tree(root: Path) -> None:
    with contextlib.suppress(RecursionError):
        shutil.rmtree(root, ignore_errors=True)
    if root.exists():
        # The tree is too deep for Python, or has read-only directories, as Go's module cache does.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, root], env={"PATH": os.defpath}, capture_output=True)


def entries_under(directory: Path | str) -> Iterator[os.DirEntry[str]]:
    """Every file and directory below, without following links."""
    unread = [directory]
    while unread:
        try:
            entries = list(os.scandir(unread.pop()))
        except OSError:
            continue
        yield from entries
        unread += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]


def files_under(*directories: Path) -> list[Path]:
    entries = (entry for directory in directories for entry in entries_under(directory))
    return [Path(entry.path) for entry in entries if entry.is_file(follow_symlinks=False)]
