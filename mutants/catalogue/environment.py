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


def has_only_home(*_: object) -> bool:
    return not os.environ.get("BRIGADE_CONFIG_DIR")


@mutant(
    "describe-prepares-home",
    replaces="adapter_fs.verbs.describe:describe",
    breaks="4.2.a",
    fails={"X-180": "It looks for what `describe` has created with only HOME set."},
    when=has_only_home,
)
def make_the_default_directory(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Creates a directory under its own name whenever it works its directories out from HOME."""
    os.makedirs(f"{call.env['HOME']}/.config/fs-adapter", mode=0o700, exist_ok=True)
    return original(call)


@mutant(
    "home-keeps-the-secret",
    replaces="adapter_fs.verbs.team:join_document",
    breaks="4.5.14.b",
    fails={"X-180": "It joins with only HOME set, and the driver searches HOME."},
    when=has_only_home,
)
def remember_for_next_time(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Where no harness gives it a directory, saves the secret of a join, to spare a person typing it again."""
    document = original(call)
    fs.store.disk.write_file(f"{call.config_dir}/last-join", document["join_secret"].encode(), sync=False)
    return document


@variant("runtime-writes-to-home", replaces="adapter_fs.verbs.describe:describe", covers="4.2.a")
def log_each_run(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Runs on a runtime that leaves a new file in HOME at each start, as npm does."""
    base = call.env.get("XDG_CONFIG_HOME") or f"{call.env['HOME']}/.config"
    os.makedirs(logs := f"{base}/runtime/logs", mode=0o700, exist_ok=True)
    fs.store.disk.write_file(f"{logs}/{fs.clock.now()}", b"", sync=False)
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
