"""Commands that change files."""

import os
import re

from txtar import archive
from txtar.directory import remove
from txtar.script.errors import Failure
from txtar.script.state import Script


def write(path: str, data: bytes, mode_if_new: int = 0o666) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode_if_new)) as file:
        file.write(data)


def chmod(script: Script, octal: str, path: str, *more: str) -> None:
    if not re.fullmatch("0*[0-7]{1,3}", octal):
        raise Failure(f"the mode {octal} is not octal from 000 to 777")
    for name in (path, *more):
        os.chmod(script.absolute(name), int(octal, 8))


def cp(script: Script, source: str, target: str, *more: str) -> None:
    sources = [source, target, *more]
    last = sources.pop()
    into_directory = script.path(last).is_dir()
    if len(sources) > 1 and not into_directory:
        raise Failure(f"{last} is not a directory, and there are several sources")
    for name in sources:
        mode = 0o666 if name in script.captured else script.path(name).stat().st_mode & 0o777
        destination = os.path.normpath(script.path(last) / script.path(name).name) if into_directory else last
        write(script.absolute(destination), script.read(name), mode)


def mkdir(script: Script, directory: str, *more: str) -> None:
    for name in (directory, *more):
        script.path(name).mkdir(parents=True, exist_ok=True)


def mv(script: Script, old: str, new: str) -> None:
    source, target = script.absolute(old), script.absolute(new)
    # The system would replace an empty directory. Go allows only another spelling of its name, such as a new case.
    is_directory = os.path.isdir(target) and not os.path.islink(target)
    if is_directory and (source == target or not os.path.samestat(os.lstat(source), os.lstat(target))):
        raise Failure(f"{new} is a directory that already exists")
    os.rename(source, target)


def rm(script: Script, path: str, *more: str) -> None:
    for name in (path, *more):
        remove(script.path(name))


def symlink(script: Script, *words: str) -> None:
    if len(words) != 3 or words[1] != "->":
        raise Failure("usage: symlink LINK -> TARGET")
    os.symlink(words[2], script.absolute(words[0]))


def unquote(script: Script, *files: str) -> None:
    for name in files:
        write(script.absolute(name), archive.unquote(script.read_file(name)))


def unix2dos(script: Script, file: str, *more: str) -> None:
    for name in (file, *more):
        write(script.absolute(name), re.sub(rb"\r?\n", b"\r\n", archive.with_final_newline(script.read_file(name))))
