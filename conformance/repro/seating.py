"""The file `settings` of a script: the adapter's command, and the environment that the suite gives a principal."""

import os
import re
import shlex
import sysconfig
from collections.abc import Iterator

from conformance.driver.adapter import Adapter
from conformance.driver.seats import Seat
from conformance.reports.credentials import sensitive


def withheld(adapter: Adapter) -> dict[str, str]:
    """For each `--adapter-env` name whose value stays out of the script, the variable that a replay takes it from."""
    return {
        name: name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else f"ADAPTER_ENV_{number}"
        for number, name in enumerate(sensitive(adapter.env), 1)
    }


def settings_file(adapter: Adapter, seat: Seat | None, root: str) -> bytes:
    """`seat` is any principal's, as they differ only in the name."""
    commands = {
        "ADAPTER": adapter.argv,
        "ADAPTER_INIT": adapter.init,
        "ADAPTER_REVOKE": adapter.revoke,
        "ADAPTER_SETUP": adapter.setup,
        "ADAPTER_REBIND": adapter.rebind,
        "ADAPTER_TEARDOWN": adapter.teardown,
    }
    defaults = {name: _command(argv) for name, argv in commands.items() if argv} | {"ADAPTER_DIR": adapter.cwd}
    lines = [f'[ "${name}" ] || {name}={shlex.quote(value)}' for name, value in defaults.items()]
    lines += [f': "${{{name}:?pass it with -e {name}}}"' for name in withheld(adapter).values()]
    lines += ["become() {", "    exec env -i \\"]
    lines += [f"        {word} \\" for word in (_assignments(adapter, seat, root) if seat else ())]
    return os.fsencode("\n".join([*lines, '        "$@"', "}", ""]))


def _command(argv: tuple[str, ...]) -> str:
    # `env` would take a program with = in its path for a variable.
    return shlex.join(("nice", "-n", "0", *argv) if "=" in argv[0] else argv)


def _assignments(adapter: Adapter, seat: Seat, root: str) -> Iterator[str]:
    hidden = withheld(adapter)
    for name, value in seat.env.items():
        if name in adapter.env and name not in adapter.shared_env:
            spelled = f'"${hidden[name]}"' if name in hidden else shlex.quote(value)
        elif name == "PATH":
            spelled = f'"$PATH":{shlex.quote(sysconfig.get_path("scripts"))}'
        else:
            parts = ["$who" if part == seat.name else part for part in value.removeprefix(root).split("/")]
            spelled = f'"{"$WORK" * value.startswith(root)}{"/".join(parts)}"'
        yield f"{shlex.quote(name)}={spelled}"
