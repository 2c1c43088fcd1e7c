"""Commands that change files."""

import os
import re
from pathlib import Path

from txtar import archive
from txtar.directory import remove
from txtar.script.errors import Failure
from txtar.script.state import Script


def write(path: Path, data: bytes, mode_if_new: int) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode_if_new)) as file:
        file.write(data)


def chmod(script: Script, octal: str, path: str, *more: str) -> None:
    if not re.fullmatch("0*[0-7]{1,3}", octal):
        raise Failure(f"the mode {octal} is not octal from 000 to 777")
    for name in (path, *more):
        script.path(name).chmod(int(octal, 8))


def cp(script: Script, source: str, target: str, *more: str) -> None:
    sources = [source, target, *more]
    last = sources.pop()
    destination = script.path(last)
    if len(sources) > 1 and not destination.is_dir():
        raise Failure(f"{last} is not a directory, and there are several sources")
    for name in sources:
        mode = 0o666 if name in script.captured else script.path(name).stat().st_mode & 0o777
        write(destination / script.path(name).name if destination.is_dir() else destination, script.read(name), mode)


def mkdir(script: Script, directory: str, *more: str) -> None:
    for name in (directory, *more):
        script.path(name).mkdir(parents=True, exist_ok=True)


def mv(script: Script, old: str, new: str) -> None:
    script.path(old).rename(script.path(new))


def rm(script: Script, path: str, *more: str) -> None:
    for name in (path, *more):
        remove(script.path(name))


def symlink(script: Script, *words: str) -> None:
    if len(words) != 3 or words[1] != "->":
        raise Failure("usage: symlink LINK -> TARGET")
    os.symlink(words[2], script.path(words[0]))


def unquote(script: Script, *files: str) -> None:
    for path in map(script.path, files):
        path.write_bytes(archive.unquote(path.read_bytes()))


def unix2dos(script: Script, file: str, *more: str) -> None:
    for path in map(script.path, (file, *more)):
        path.write_bytes(re.sub(rb"\r?\n", b"\r\n", archive.with_final_newline(path.read_bytes())))
