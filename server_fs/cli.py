"""The entry point: reads the options, prints the server's URL, and serves until it is stopped or its command ends."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading

from adapter_fs import advertised, log
from adapter_fs.store import transaction
from server_fs import calls, web

SHORTEST_LEASE = 30  # §5
URL_VARIABLE = "BRIGADE_REST_URL"
INTERRUPTED = 130


def main() -> int:
    options = make_parser().parse_args()
    advertised.shortest_lease = options.shortest_lease
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        root = options.root or stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        service = calls.Service(os.path.abspath(root), options.prefix, options.create_token, options.log_level)
        try:
            check_store(service)
        except OSError as error:
            return fail(f"cannot keep a store in {service.root}: {error.strerror}")
        try:
            server = stack.enter_context(web.Server(options.port, service))
        except OSError as error:
            return fail(f"cannot listen on port {options.port}: {error.strerror}")
        if options.command:
            return run_beside(server, options.command)
        print(server.url, flush=True)
        server.serve_forever()
    return INTERRUPTED if options.command else 0


def run_beside(server: web.Server, command: list[str]) -> int:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        child = subprocess.Popen(command, env={**os.environ, URL_VARIABLE: server.url})
    except OSError as error:
        return fail(f"cannot run {command[0]}: {error.strerror}")
    try:
        status = child.wait()
    finally:
        child.terminate()
        child.wait()
    return status if status >= 0 else 128 - status


def fail(problem: str) -> int:
    print(f"brigade-server-fs: {problem}", file=sys.stderr)
    return 1


def check_store(service: calls.Service) -> None:
    with transaction.Transaction(service.root, log.Log(service.log_level)):
        pass


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="brigade-server-fs",
        description=f"The reference server of Brigade's REST contract. It listens on {web.HOST}, and prints its URL.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--root", metavar="DIR", type=folder, help="keep the teams here (default: in a folder that goes at the end)")
    add("--port", metavar="N", type=port, default=0, help="the port (default: any free one)")
    add("--prefix", metavar="PATH", type=prefix, default="", help="serve below this path, such as /brigade")
    add(
        "--create-token-env",
        metavar="NAME",
        dest="create_token",
        type=token_in,
        default=None,
        help="whoever creates a team or takes one in must send this variable's value as Brigade-Create-Token",
    )
    add(
        "--shortest-lease",
        metavar="S",
        type=shortest_lease,
        default=SHORTEST_LEASE,
        help=f"spare a test the wait for a lapse; below the default of {SHORTEST_LEASE}, it breaks the contract",
    )
    add("--log-level", choices=log.LEVELS, default="info", help="debug gives a line for each request (default: info)")
    add("command", metavar="-- COMMAND", nargs="*", help=f"serve only while this runs, with the URL in {URL_VARIABLE}")
    return parser


def folder(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("is empty")
    return text


def port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65535:
        raise argparse.ArgumentTypeError("takes a number from 0 to 65535")
    return int(text)


def shortest_lease(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,2}", text) or not 1 <= int(text) <= SHORTEST_LEASE:
        raise argparse.ArgumentTypeError(f"takes a number of seconds from 1 to {SHORTEST_LEASE}")
    return int(text)


def prefix(text: str) -> str:
    segments = [segment for segment in text.split("/") if segment]
    if not all(re.fullmatch(r"[\w.~-]+", segment, re.ASCII) and segment.strip(".") for segment in segments):
        raise argparse.ArgumentTypeError("takes a path of letters, digits and ._~-, such as /brigade")
    return "".join(f"/{segment}" for segment in segments)


def token_in(variable: str) -> str:
    """No refusal quotes the argument, which may be the token itself."""
    token = os.environ.get(variable, "").strip()
    if not token:
        raise argparse.ArgumentTypeError("takes the name of a variable that is set and not empty")
    if not (token.isascii() and token.isprintable()):
        raise argparse.ArgumentTypeError("names a variable that holds more than printable ASCII, which no header can")
    return token
