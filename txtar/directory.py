"""Between archives and directories."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from txtar.archive import Archive, ArchiveError, File, needs_quote, quote, to_bytes, with_final_newline
from txtar.script.words import quote_word


def destination(root: Path, name: str) -> Path:
    """Where a file of that name lands, which must be below `root` once links are followed."""
    if "\0" in name:
        raise ArchiveError(f"the file name {name!r} holds a NUL")
    root = root.resolve()
    path = Path(os.path.realpath(root / name))
    if root not in path.parents:
        raise ArchiveError(f"the file name {name!r} would land outside the directory")
    return path


def unpack(files: Iterable[File], root: Path, *, unique: bool = False) -> None:
    """Writes new files below `root`, once every name has been checked. Of two with one name, the last wins."""
    contents: dict[Path, bytes] = {}
    for file in files:
        path = destination(root, file.name)
        if unique and path in contents:
            raise ArchiveError(f"the file name {file.name!r} is repeated")
        if path.exists():
            raise ArchiveError(f"{path} already exists")
        contents[path] = file.data
    if clashes := contents.keys() & {parent for path in contents for parent in path.parents}:
        raise ArchiveError(f"{min(clashes)} would be both a file and a directory")
    for path, data in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def pack(root: Path, warn: Callable[[str], None]) -> Archive:
    """The files below `root`, by name. One that holds a marker is quoted, and the comment says to `unquote` it."""
    archive = Archive()
    for path in sorted(root.iterdir()):
        _add(archive, root, path, warn)
    return archive


def remove(path: Path) -> None:
    """Removes a file or a tree, read-only directories too. It follows no link, and absent is fine."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path = path.resolve()  # A name with `..` may lead through what is about to go.
    path.chmod(0o700)
    for child in path.iterdir():
        remove(child)
    path.rmdir()


def _add(archive: Archive, root: Path, path: Path, warn: Callable[[str], None]) -> None:
    name = path.relative_to(root).as_posix()
    if path.is_symlink() or not (path.is_dir() or path.is_file()):
        warn(f"{name} is left out: an archive holds only regular files")
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            _add(archive, root, child, warn)
    else:
        original = path.read_bytes()
        if (data := with_final_newline(original)) != original:
            warn(f"{name} gains a final newline")
        if needs_quote(data):
            archive.comment += to_bytes(f"unquote {quote_word(name)}\n")
        archive.files.append(quoted_if_needed(name, data))


def quoted_if_needed(name: str, data: bytes) -> File:
    """A file with that content, quoted if it holds a marker."""
    try:
        return File(name, quote(with_final_newline(data)) if needs_quote(data) else data)
    except ArchiveError as error:
        raise ArchiveError(f"{name} holds a marker line: {error}") from None
