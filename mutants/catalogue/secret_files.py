"""Flaws in the files that carry secrets and tickets (4.4.10.k, 4.4.10.l, 4.5.14)."""

from __future__ import annotations

import os

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original, Tagged

WRITE = "adapter_fs.rules.secret_files:write"


@mutant(
    "relative-ticket-path",
    replaces="adapter_fs.rules.secret_files:optional_path",
    only=["team move", "team moved"],
    breaks="4.4.10.k",
    fails={("C-51", "C-52"): "Each gives a relative path, and expects `usage`."},
)
def resolve_it(call: fs.invocation.Call, flag: str) -> str | None:
    """Resolves a relative `--ticket-file`, in place of refusing it."""
    return os.path.join(call.config_dir, call.flags[flag]) if flag in call.flags else None


@mutant(
    "ticket-directory-made",
    replaces="adapter_fs.rules.secret_files:check_writable",
    only="team open-move",
    breaks="4.4.10.k",
    fails={("C-54", "X-98"): "Each names a file in a directory that does not exist."},
)
def make_the_parents(flag: str, path: str) -> None:
    """Makes the missing directories of `--ticket-file`."""


@mutant(
    "whole-file-is-the-secret",
    replaces="adapter_fs.rules.secret_files:first_line",
    breaks="4.4.10.l",
    fails={"X-99": "It gives a file with a second line."},
)
def trim_the_whole(data: bytes) -> str:
    """Takes all of a file for the secret, and not its first line."""
    return data.decode().strip()


@mutant(
    "ticket-file-readable",
    replaces=WRITE,
    only="team moved",
    breaks="4.4.10.l",
    fails={("C-52", "X-94", "X-99"): "Each reads the mode of the file that `team moved` wrote."},
)
def use_the_usual_mode(
    original: Original[None], store: fs.store.transaction.Transaction, path: str, secret: str
) -> None:
    """Writes a member's copy of the ticket with mode 0644."""
    original(store, path, secret)
    store.commit()
    os.chmod(path, 0o644)


@mutant(
    "overwrite-keeps-mode",
    replaces=WRITE,
    only="team rotate-secret",
    breaks="4.4.10.l",
    fails={"X-99": "It rotates into a file that is open to others."},
)
def write_in_place(store: fs.store.transaction.Transaction, path: str, secret: str) -> None:
    """Gives mode 0600 only to a file that it creates, as Go's `os.WriteFile` does."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(f"{secret}\n")


@mutant(
    "rotated-secret-logged",
    replaces=WRITE,
    only="team rotate-secret",
    breaks="4.5.14.a",
    fails=Tagged(
        "runs:team rotate-secret",
        because="The driver searches every stream.",
        but={
            "X-21": "Its command is refused for its arguments, before the flaw.",
            "X-120": "Its rotations are refused, before the flaw.",
        },
    ),
)
def log_the_secret(original: Original[None], store: fs.store.transaction.Transaction, path: str, secret: str) -> None:
    """Logs the secret that a rotation makes."""
    original(store, path, secret)
    fs.wire.streams.write_stderr(f"rotated to {secret}\n".encode())


@mutant(
    "ticket-cached-in-profile",
    replaces="adapter_fs.verbs.move:moved",
    breaks="4.5.14.b",
    fails={
        ("C-51", "C-52", "X-94", "X-99"): "Each reads a move, and the driver searches the reader's directories.",
        "X-172": "A member reads a move, and every case searches the principals' files.",
        "X-174": "It reads a move, and every case searches the principals' files.",
    },
)
def keep_a_copy(original: Original[fs.aliases.Json], call: fs.invocation.Call) -> fs.aliases.Json:
    """Keeps the backend's whole record of a move beside the profile, ticket and all."""
    result = original(call)
    with fs.rules.access.Caller(call, fs.profiles.require_identity(call)) as caller:
        if record := caller.team.move():
            caller.store.write(f"{fs.profiles.directory(call)}/last-move.json", record)
    return result
