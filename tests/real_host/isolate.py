"""Runs a command where Claude Code can reach nothing of this machine's, or refuses and says why.

python -m tests.real_host.isolate COMMAND...

The command gets new network, mount and process namespaces, an unprivileged user, an empty /tmp and an environment built
from nothing. It can read the system's programs, this Python and this checkout, and write to none of them.
"""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
NOBODY = 65534
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd"]
ENV = {"PATH": "/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8", "HYPOTHESIS_STORAGE_DIRECTORY": "/tmp"}


def sandbox():
    """The words that go before the command."""
    words = ["bwrap", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session"]
    words += ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp"]
    for path in map(Path, [*SYSTEM, sys.base_prefix, sys.prefix, ROOT]):
        words += ["--dir", path.parent, "--ro-bind-try", path, path]
    words += ["--chdir", ROOT, "--clearenv"]
    for name, value in ENV.items():
        words += ["--setenv", name, value]
    if os.geteuid() == 0:
        words += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--no-new-privs"]
    return words


def why_impossible():
    if sys.platform != "linux":
        return "it takes Linux namespaces"
    if not shutil.which("bwrap"):
        return "bwrap is not on PATH: install the package bubblewrap"
    tried = subprocess.run([*sandbox(), sys.executable, "-c", "import pytest"], capture_output=True, text=True)
    return f"the sandbox does not start: {tried.stderr.strip()}" if tried.returncode else ""


def is_isolated():
    """Whether this process runs in the sandbox."""
    only_loopback = [name for _, name in socket.if_nameindex()] == ["lo"]
    return only_loopback and os.geteuid() != 0 and Path("/proc/1/comm").read_text() == "bwrap\n"


if __name__ == "__main__":
    if reason := why_impossible():
        sys.exit(f"Claude Code cannot be isolated here, so it is not run: {reason}")
    os.execvp("bwrap", [*sandbox(), *sys.argv[1:]])
