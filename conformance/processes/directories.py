"""A world's directories, and the environment built from nothing that each principal gets."""

import contextlib
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct, field

from conformance.processes.adapter import ACCOUNT, Adapter, filled

# The last entry lets `.venv/bin/pytest --adapter=brigade-adapter-fs` work in a venv that is not activated.
_SEARCH_PATH = (os.environ.get("PATH") or os.defpath, sysconfig.get_path("scripts"))
_LONGEST_LINE = 1 << 16


class PrincipalEnv(Struct, frozen=True):
    """One principal's profile name, its own directories, and the variables that its commands get."""

    name: str
    home: Path
    config: Path
    variables: Mapping[str, str]
    common: tuple[Path, Path, Path]
    """What it has in common with the others: the state directory, TMPDIR, and that of `--adapter-shared-env`."""
    filling: Mapping[str, str] = field(default_factory=dict)
    """For a lent principal, what takes the place of `{account}`, and of the addresses of the world's relay."""

    @property
    def profile(self) -> str:
        return self.home.parent.name

    @property
    def account(self) -> str:
        return self.filling.get(ACCOUNT, "")

    def shared_files(self) -> list[Path]:
        state, _, shared = self.common
        return files_under(state, shared)

    def changed(self, changes: Mapping[str, str | None]) -> dict[str, str]:
        return {name: value for name, value in {**self.variables, **changes}.items() if value is not None}


class CaseDirs:
    """All the directories of one world."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self.overrides: Mapping[str, str | None] = {}
        """The case's own changes to the variables of each principal."""
        self._environments: list[PrincipalEnv] = []
        self.root = Path(tempfile.mkdtemp(prefix=adapter.directory_prefix)).resolve()
        self.state = self._make("state")
        self.tmp = self._make("tmp")
        self.shared = self.root / "shared"
        """Made only when a command other than `describe` runs, so that C-01 can see `describe` create it."""

    def environment(self, name: str) -> PrincipalEnv:
        return self.lent_environment(name, self._make(name), (self.state, self.tmp, self.shared), {})

    def lent_environment(
        self, name: str, directory: Path, common: tuple[Path, Path, Path], filling: Mapping[str, str]
    ) -> PrincipalEnv:
        """With directories that may outlast the world. The profile has the name of the principal's own."""
        (state, tmp, shared), home, config = common, directory / "home", directory / "config"
        for each in (directory, home, config):
            each.mkdir(mode=0o700, exist_ok=True)
        env = {
            "PATH": os.pathsep.join(_SEARCH_PATH),
            "HOME": str(home),
            "TMPDIR": str(tmp),
            "BRIGADE_CONFIG_DIR": str(config),
            "BRIGADE_STATE_DIR": str(state),
            "BRIGADE_PROFILE": directory.name,
            "BRIGADE_LOG_LEVEL": "debug",
            **dict(zip(self._adapter.env, filled(self._adapter.env.values(), filling), strict=True)),
            **dict.fromkeys(self._adapter.shared_env, str(shared)),
            **self.overrides,
        }
        variables = {name: value for name, value in env.items() if value is not None}
        self._environments.append(PrincipalEnv(name, home, config, variables, common, filling))
        return self._environments[-1]

    def created_files(self) -> list[str]:
        """What stands in the adapter's own directories. A runtime's caches in HOME and TMPDIR are not its doing."""
        own = [self.state, self.shared, *(each.config for each in self._environments)]
        paths = [entry.path for directory in own for entry in entries_under(directory)]
        homes = [entry for each in self._environments for entry in entries_under(each.home)]
        paths += [entry.path for entry in homes if entry.name in ("brigade", ".brigade")]
        paths += [str(self.shared)] if self.shared.exists() else []
        return sorted(os.path.relpath(path, self.root) for path in paths)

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


def first_line(path: Path) -> str:
    """What a file of a secret or a ticket holds. Empty for anything but a readable regular file."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.readline(_LONGEST_LINE).decode(errors="replace").strip()
    except OSError:
        pass
    return ""
