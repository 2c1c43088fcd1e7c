"""The `[condition]` prefixes."""

import platform
import re
import sys

from txtar.script.config import Config
from txtar.script.errors import Failure
from txtar.script.state import Script

# No Go is involved, so `[go1.N]` answers for the release whose testscript this runner follows.
_GO_RELEASE = (1, 25)
_SYSTEMS = """aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 solaris wasip1
    windows zos"""
_CPUS = """386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le mips64p32 mips64p32le ppc
    ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm"""
_GO_CPU_NAMES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm", "loongarch64": "loong64"}
_FIXED = {"unix": True, "link": True, "symlink": True, "gc": True, "gccgo": False}


def holds(script: Script, config: Config, name: str) -> bool:
    known = _FIXED | {"short": config.short, "net": not config.short}
    if name in known:
        return known[name]
    if name in _SYSTEMS.split():
        return sys.platform.startswith(name)
    if name in _CPUS.split():
        return name == _GO_CPU_NAMES.get(platform.machine(), platform.machine())
    if release := re.fullmatch(r"go([1-9][0-9]*)\.([1-9][0-9]*)", name):
        return (int(release[1]), int(release[2])) <= _GO_RELEASE
    prefix, colon, argument = name.partition(":")
    if prefix + colon == "exec:":
        return script.known_programs.setdefault(argument, script.find_program(argument) is not None)
    if condition := config.conditions.get(prefix + colon):
        return condition(script, argument) if colon else condition(script)
    raise Failure(f"unknown condition [{name}]")
