"""`--bap-server` and `--bap-server-token`, read. An error never repeats what may be a credential."""

import argparse
import ipaddress
import os
import re
from urllib.parse import urlsplit

from conformance.options import OPTIONS
from conformance.processes.adapter import Server

# Every other option that starts with `--adapter` is about a process.
_FOR_A_SERVER_TOO = ("--adapter-timeout", "--adapter-accounts")


def read_server(options: argparse.Namespace) -> Server | None:
    """Raises ValueError."""
    name = options.bap_server_token
    if options.bap_server is None:
        if name is not None:
            raise ValueError("--bap-server-token needs --bap-server=URL")
        return None
    given = [each for each in OPTIONS if getattr(options, each[2:].replace("-", "_")) not in (None, [])]
    if "--adapter" in given:
        raise ValueError("--bap-server checks a server directly, in place of --adapter: give one of the two")
    if unfit := [each for each in given if each.startswith("--adapter") and each not in _FOR_A_SERVER_TOO]:
        raise ValueError(f"{', '.join(unfit)} cannot go with --bap-server, which runs no adapter")
    return Server(_base_url(options.bap_server), "" if name is None else _token(name), name or "")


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


def _token(name: str) -> str:
    if name not in os.environ:
        shown = name if re.fullmatch(r"[A-Z_]+\d?", name) else "the one that it was given"
        raise ValueError(
            f"--bap-server-token takes the name of a variable that holds the token, and {shown} is not set"
        )
    token = os.environ[name].strip()
    if not re.fullmatch(r"[ -~]+", token):
        raise ValueError(f"--bap-server-token: {name} is empty, or holds a character that no header can")
    return token
