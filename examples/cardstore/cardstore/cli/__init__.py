"""The command line: runs one verb, and turns its outcome into output and an exit status."""

import io
import json
import signal
import sys
from typing import Any

import msgspec

from cardstore.claims import ClaimRefused
from cardstore.cli import views
from cardstore.cli.arguments import parser
from cardstore.errors import BadArgument, CardStoreError, Refused
from cardstore.store import CardStore

OK, REFUSED, BAD_USAGE, FAILED = 0, 1, 2, 3


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in (signal.SIGINT, signal.SIGTERM):  # Unwinding removes `commit.lock`.
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    options = parser().parse_args()
    try:
        store = CardStore(options.root, warn=lambda text: _tell("warning", text), lock_attempts=options.lock_attempts)
        if options.events:
            store.listeners.append(lambda event: _tell("event", views.event_line(event)))
        members, lines = options.verb(store, options)
        status = OK
    except (CardStoreError, OSError) as error:
        status = REFUSED if isinstance(error, Refused) else BAD_USAGE if isinstance(error, BadArgument) else FAILED
        members, lines = _failure(error), []
        _tell("refused" if status == REFUSED else "error", str(error))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as under `| head`
    if options.json:
        lines = [json.dumps({"ok": status == OK, **members})]
    for line in lines:
        print(views.printable(line))
    return status


def _failure(error: Exception) -> dict[str, Any]:
    if isinstance(error, ClaimRefused):
        return {"holder": msgspec.to_builtins(error.holder), "message": error.message}
    if isinstance(error, Refused):
        return {"code": error.code, "message": error.message}
    return {"message": str(error)}


def _tell(label: str, text: str) -> None:
    print(f"{label}: {views.printable(text)}", file=sys.stderr)
