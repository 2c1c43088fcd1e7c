"""Reads `--adapter-backend`. No error repeats an address, which may be a URL with a password."""

import re
from collections.abc import Sequence

from conformance.processes.adapter import USUAL_BACKEND, Adapter, Backend

_OPTION = re.compile(r"(?:([A-Za-z_][\w-]*)=)?(?:\[([\w:.%]+)\]|([\w.-]+)):(\d{1,5})", re.ASCII)


def read_backends(texts: Sequence[str]) -> tuple[Backend, ...]:
    backends: dict[str, Backend] = {}
    for text in texts:
        found = _OPTION.fullmatch(text.strip())
        if not found or not 0 < int(found[4]) < 1 << 16:
            raise ValueError(
                "--adapter-backend takes HOST:PORT or NAME=HOST:PORT and no URL, as in 127.0.0.1:5432 or db=[::1]:5432"
            )
        backend = Backend(found[1] or USUAL_BACKEND, found[2] or found[3], int(found[4]))
        if backends.setdefault(backend.name, backend) != backend:
            raise ValueError(
                f"--adapter-backend gives two addresses for {backend.placeholder}. Give each a name of its own, as in "
                "--adapter-backend=db=HOST:PORT --adapter-backend=broker=HOST:PORT, and write {db} and {broker}"
            )
    return tuple(backends.values())


def check_placeholders(adapter: Adapter) -> None:
    texts = [*adapter.env.values(), *(word for argv in adapter.commands.values() for word in argv)]
    for backend in adapter.backends:
        if not any(backend.placeholder in text for text in texts):
            raise ValueError(
                f"--adapter-backend needs {backend.placeholder} where the adapter is told its address, in --adapter, "
                "--adapter-env or --adapter-init, as in "
                f"--adapter-init='profile init --url postgres://{backend.placeholder}/test'"
            )
    usual = f"{{{USUAL_BACKEND}}}"
    if any(usual in text for text in texts) and all(each.name != USUAL_BACKEND for each in adapter.backends):
        raise ValueError(f"{usual} stands for a relay to the backend, so it needs --adapter-backend=HOST:PORT")
