"""The file `settings` of a script: the adapter's command, and the environment that the suite gives a principal."""

import os
import re
import shlex
import sysconfig
from collections.abc import Iterator

from bap_masking import MASK
from conformance.processes.adapter import Adapter
from conformance.processes.directories import PrincipalEnv
from conformance.processes.launch import UMASK

# The script's own variables, and those that the reader's shell has other values for.
_TAKEN = re.compile(r"ADAPTER\w*|WORK|HOME|PATH|TMPDIR|PWD|IFS|[a-z_]+")


def withheld(adapter: Adapter) -> dict[str, str]:
    """For each `--adapter-env` name, the variable that a replay takes its value from."""
    names = [name for name, value in adapter.env.items() if value and name not in adapter.shared_env]
    return {
        name: name if name.isascii() and name.isidentifier() and not _TAKEN.fullmatch(name) else f"ADAPTER_ENV_{number}"
        for number, name in enumerate(names, 1)
    }


def replay_options(adapter: Adapter, as_typed: bool = False) -> str:
    """What `txtar run` needs to give a script its private values."""
    needed = [
        f"{source}={adapter.env[name]}" if as_typed and os.environ.get(source) != adapter.env[name] else source
        for name, source in withheld(adapter).items()
    ]
    needed += [f"{_variable(option)}={adapter.spelled(option, as_typed)}" for option in _private_commands(adapter)]
    return shlex.join(word for each in needed for word in ("-e", each))


def _private_commands(adapter: Adapter) -> list[str]:
    return [option for option, argv in adapter.commands.items() if adapter.credentials.shown(argv) != argv]


def _meaning(name: str, source: str) -> str:
    return "" if source == name else f"=VALUE, which stands for {name}"


def _variable(option: str) -> str:
    return option.removeprefix("--").replace("-", "_").upper()


def settings_file(adapter: Adapter, environment: PrincipalEnv | None, root: str) -> bytes:
    """`environment` is any principal's, as they differ only in the name."""
    masked = list(map(_variable, _private_commands(adapter)))
    defaults = {_variable(option): _command(argv) for option, argv in adapter.commands.items()}
    defaults["ADAPTER_DIR"] = adapter.cwd
    lines = [f'[ "${name}" ] || {name}={shlex.quote(value)}' for name, value in defaults.items() if name not in masked]
    for name in masked:
        lines += [f"case ${name} in *{shlex.quote(MASK)}*) {name}=;; esac"]
        lines += [f': "${{{name}:?it holds a private value, so pass it with -e {name}=CMD, with no {MASK} in it}}"']
    if adapter.backends:
        lines += [f"{name}={_filled(f'${name}', adapter)}" for name in map(_variable, adapter.commands)]
    lines += [
        f': "${{{source}:?pass it with -e {source}{_meaning(name, source)}}}"'
        for name, source in withheld(adapter).items()
    ]
    lines += [f"umask {UMASK:03o}"]
    lines += ["become() {", "    exec env -i \\"]
    lines += [f"        {word} \\" for word in (_assignments(adapter, environment, root) if environment else ())]
    return os.fsencode("\n".join([*lines, '        "$@"', "}", ""]))


def _filled(variable: str, adapter: Adapter) -> str:
    """A word for its value, with each backend's own address in the place of its placeholder."""
    edits = "; ".join(f"s/{each.placeholder}/{each.address}/g" for each in adapter.backends)
    return f'''"$(printf %s "{variable}" | LC_ALL=C sed '{edits}')"'''


def _command(argv: tuple[str, ...]) -> str:
    # `env` would take a program with = in its path for a variable.
    return shlex.join(("nice", "-n", "0", *argv) if "=" in argv[0] else argv)


def _assignments(adapter: Adapter, environment: PrincipalEnv, root: str) -> Iterator[str]:
    hidden = withheld(adapter)
    for name, value in environment.variables.items():
        if name in adapter.env and name not in adapter.shared_env:
            spelled = f'"${hidden[name]}"' if name in hidden else "''"
            if adapter.backends and name in hidden:
                spelled = _filled(f"${hidden[name]}", adapter)
        elif name == "PATH":
            spelled = f'"$PATH":{shlex.quote(sysconfig.get_path("scripts"))}'
        else:
            parts = ["$who" if part == environment.name else part for part in value.removeprefix(root).split("/")]
            spelled = f'"{"$WORK" * value.startswith(root)}{"/".join(parts)}"'
        yield f"{shlex.quote(name)}={spelled}"
