"""`--bap-server` and `--bap-server-token`, read. An error never repeats what may be a credential."""

import argparse
import ipaddress
import os
import re
from urllib.parse import urlsplit

from conformance.options import OPTIONS
from conformance.processes.adapter import Server
from conformance.protocol.constants import CAPABILITIES
from conformance.protocol.rest import SERVER_CAPABILITIES

# Every other option that starts with `--adapter` is about a process.
_FOR_A_SERVER_TOO = ("--adapter-timeout", "--adapter-accounts")
_NEEDED = ("team.create", "team.join")


def read_server(options: argparse.Namespace) -> Server | None:
    """Raises ValueError."""
    if options.bap_server is None:
        return None
    given = [each for each in OPTIONS if getattr(options, each[2:].replace("-", "_")) not in (None, [])]
    if "--adapter" in given:
        raise ValueError("--bap-server checks a server directly, in place of --adapter: give one of the two")
    if unfit := [each for each in given if each.startswith("--adapter") and each not in _FOR_A_SERVER_TOO]:
        raise ValueError(f"{', '.join(unfit)} cannot go with --bap-server, which runs no adapter")
    for name in (name.strip() for value in options.bap_without or () for name in value.split(",")):
        if name in _NEEDED or (name in CAPABILITIES and name not in SERVER_CAPABILITIES):
            why = "every case on a server needs it" if name in _NEEDED else "it is never tested on a server"
            raise ValueError(f"--bap-without={name} cannot go with --bap-server: {why}")
    return Server(_base_url(options.bap_server), options.create_token, options.bap_server_token or "")


def _base_url(text: str) -> str:
    text = text.strip()
    if "@" in text:
        raise ValueError("--bap-server takes no user or password in its URL: the server issues every credential")
    if "?" in text or "#" in text:
        raise ValueError("--bap-server takes a base URL, without a query or a fragment")
    try:
        url = urlsplit(text)
        is_whole = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not re.fullmatch(r"[!-~]+", text):
        raise ValueError("--bap-server takes a URL in ASCII, such as https://HOST/PREFIX or http://127.0.0.1:PORT")
    if url.scheme == "http" and not _is_loopback(url.hostname or ""):
        raise ValueError(
            f"--bap-server takes http:// only for loopback, as credentials travel in it. Use https://{url.netloc}"
        )
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_token(options: argparse.Namespace) -> str:
    """Raises ValueError. Only the caller has the variable, and a worker on another machine does not."""
    if (name := options.bap_server_token) is None:
        return ""
    if options.bap_server is None:
        raise ValueError("--bap-server-token needs --bap-server=URL")
    if name not in os.environ:
        shown = name if re.fullmatch(r"[A-Z_]+\d?", name) else "the one that it was given"
        raise ValueError(
            f"--bap-server-token takes the name of a variable that holds the token, and {shown} is not set"
        )
    token = os.environ[name].strip()
    if not re.fullmatch(r"[ -~]+", token):
        raise ValueError(f"--bap-server-token: {name} is empty, or holds a character that no header can")
    return token
