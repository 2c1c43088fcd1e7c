"""Builds that cope less well with a person's environment than with a harness's (4.1)."""

from __future__ import annotations

import os
import stat

from mutants.catalogue import fs, mutant, variant
from mutants.toolkit import Original


@mutant(
    "state-dir-is-assumed",
    replaces="adapter_fs.invocation:store_root",
    only="team create",
    breaks="4.1.m",
    raises=KeyError,
    fails={"X-180": "It creates a team with only HOME set."},
    pure=True,
)
def index_the_environment(original: Original[str], call: fs.invocation.Call) -> str:
    """Reads BRIGADE_STATE_DIR without asking whether it is set, and so answers `internal`."""
    call.env["BRIGADE_STATE_DIR"]
    return original(call)


@mutant(
    "profile-name-cut-at-the-dot",
    replaces="adapter_fs.profiles:directory",
    breaks="4.1.b",
    fails={"X-181": "It has the profiles `work` and `work.eu`."},
    pure=True,
)
def drop_the_suffix(original: Original[str], call: fs.invocation.Call) -> str:
    """Takes what follows a dot in a profile's name for a file's suffix."""
    directory, _, name = original(call).rpartition("/")
    return f"{directory}/{name.partition('.')[0]}"


@mutant(
    "watch-needs-a-pipe",
    replaces="adapter_fs.verbs.watch.loop:announce_ready",
    breaks="4.4.9.g",
    raises=OSError,
    fails={"X-186": "Its watch has /dev/null as its stdin."},
    when=lambda watch: not stat.S_ISFIFO(os.fstat(0).st_mode),
)
def register_with_epoll(original: Original[None], watch: fs.verbs.watch.state.Watch) -> None:
    """Fails on a stdin that is no pipe, as epoll does."""
    original(watch)
    raise PermissionError


@variant(
    "needs-a-harness",
    replaces="adapter_fs.invocation:config_dir",
    covers="4.1.o",
    pure=True,
)
def insist_on_the_directory(original: Original[str], call: fs.invocation.Call) -> str:
    """Answers `config` without BRIGADE_CONFIG_DIR, and to a profile name with a dot in it."""
    if not call.env.get("BRIGADE_CONFIG_DIR") or "." in call.flags.get("profile", ""):
        raise fs.errors.config("not_supported", "set BRIGADE_CONFIG_DIR, and name a profile without a dot")
    return original(call)
