"""Posts one item to a session's inbox socket."""

import os
import socket
import stat
import sys

from bap_harness.errors import HarnessError
from bap_harness.files import encode_line

MOST_PATH_BYTES = 103 if sys.platform == "darwin" else 107
SECONDS = 5.0
GONE = "socket_gone"


def post(path: str, token: str, content: str, seconds: float = SECONDS) -> None:
    """The host does not answer, so a clean write says nothing of what becomes of the text."""
    auth = encode_line({"type": "auth", "token": token})
    user = encode_line({"type": "user", "message": {"role": "user", "content": content}})
    try:
        _check(path)
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM) as connection:
            connection.settimeout(seconds)
            connection.connect(path)
            connection.sendall(auth + user)
    except (FileNotFoundError, ConnectionRefusedError):
        raise HarnessError("unavailable", "nothing listens on the inbox socket", GONE) from None
    except (OSError, ValueError) as error:
        raise HarnessError("unavailable", f"the inbox socket failed: {error}", "socket_failed") from None


def _check(path: str) -> None:
    """The token goes only to a socket that nobody else could have made or can open."""
    if not os.path.isabs(path) or len(os.fsencode(path)) > MOST_PATH_BYTES:
        message = f"the inbox socket's path must be absolute and at most {MOST_PATH_BYTES} bytes long"
        raise HarnessError("config", message, "socket_path")
    status = os.lstat(path)
    if not stat.S_ISSOCK(status.st_mode) or stat.S_IMODE(status.st_mode) != 0o600 or status.st_uid != os.geteuid():
        raise HarnessError("config", "the inbox socket must be a socket of yours with mode 0600", "socket_unsafe")
