"""Flaws in reading, judging and keeping join secrets (4.4.10.a, 4.4.10.b, 4.5.7.c, 4.5.14)."""

from __future__ import annotations

import os

from mutants.catalogue import fs, mutant
from mutants.toolkit import Original

WRITE_SECRET_FILE = "adapter_fs.rules.secret_files:write"
RETURNING: set[str] = set()  # The team that this command's principal last left.


@mutant(
    "secret-split-at-first-dot",
    replaces="adapter_fs.rules.join_secrets:split",
    only="team join",
    breaks="4.4.10.a",
    fails={
        "X-28": "It gives a bound profile a secret whose team is the bound one's with `.x` added.",
        "X-27": "It gives a well-formed secret whose team begins with a dot, and so seems empty.",
    },
    pure=True,
)
def split_at_the_first_dot(secret: str) -> tuple[str, str]:
    """Splits a secret at the first dot after its prefix."""
    team_ref, _, tail = secret.removeprefix(fs.rules.join_secrets.PREFIX).partition(".")
    return team_ref, tail


@mutant(
    "secret-allows-format-characters",
    replaces="adapter_fs.rules.join_secrets:is_forbidden",
    breaks="4.4.10.a",
    fails={"X-26": "It joins with zero-width characters in the secret."},
    pure=True,
)
def forbid_ascii_only(original: Original[bool], character: str) -> bool:
    """Looks for spaces and control characters in a secret within ASCII alone."""
    return character.isascii() and original(character)


@mutant(
    "secret-file-readable",
    replaces=WRITE_SECRET_FILE,
    only="team create",
    breaks="4.4.10.b",
    fails={"X-22": "It reads the file's mode."},
)
def use_the_usual_mode(
    original: Original[None], store: fs.store.transaction.Transaction, path: str, secret: str
) -> None:
    """Writes `--secret-file` with mode 0644."""
    original(store, path, secret)
    store.commit()
    os.chmod(path, 0o644)


@mutant(
    "old-secret-file-keeps-mode",
    replaces=WRITE_SECRET_FILE,
    only="team create",
    breaks="4.4.10.b",
    fails={"X-22": "It also names a file that is there already, and open to others."},
)
def write_in_place(store: fs.store.transaction.Transaction, path: str, secret: str) -> None:
    """Gives `--secret-file` mode 0600 only if it creates the file, as Node's `writeFileSync` does."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(f"{secret}\n")


@mutant(
    "secret-printed-despite-file",
    replaces="adapter_fs.verbs.team:shown_secret",
    breaks="4.4.10.b",
    fails={"X-22": "It searches stdout for the secret."},
    pure=True,
)
def always_show(secret: str, secret_file: str | None) -> str:
    """Prints the secret though `--secret-file` has it."""
    return secret


@mutant(
    "join-tells-unknown-team",
    replaces="adapter_fs.verbs.team:verify_secret",
    breaks="4.5.7.c",
    fails={("C-04", "X-27"): "Each compares the refusals of a wrong secret and of an unknown team's."},
    pure=True,
)
def say_no_such_team(original: Original[fs.aliases.Json], team: fs.store.teams.Team, secret: str) -> fs.aliases.Json:
    """Words the refusal of an unknown team's secret differently from that of a wrong one."""
    if team.record() is None:
        raise fs.errors.unauthorized()
    return original(team, secret)


@mutant(
    "former-member-needs-no-secret",
    replaces="adapter_fs.verbs.team:with_label_flag",
    only="team join",
    breaks="4.5.7.c",
    fails={"X-29": "It gives a former member a made-up secret."},
    pure=True,
)
def trust_a_known_principal(
    original: Original[fs.aliases.Json], call: fs.invocation.Call, document: fs.aliases.Json
) -> fs.aliases.Json:
    """Lets a former member back in with any secret that names the team."""
    RETURNING.update(filter(None, [(fs.profiles.load_credential(call) or {}).get("last_team_ref")]))
    return original(call, document)


@trust_a_known_principal.also(
    replaces="adapter_fs.rules.join_secrets:matches",
    pure=True,
)
def match_for_a_former_member(original: Original[bool], secret: str, team_record: fs.aliases.Json) -> bool:
    return team_record["team_ref"] in RETURNING or original(secret, team_record)


@mutant(
    "secret-tail-logged",
    replaces=WRITE_SECRET_FILE,
    only="team create",
    breaks="4.5.14.a",
    fails={"X-22": "It passes `--secret-file`, and the driver searches every stream for the last part."},
)
def log_the_tail(original: Original[None], store: fs.store.transaction.Transaction, path: str, secret: str) -> None:
    """Logs the last part of the secret that it saves, which a filter for `brg1.` lets through."""
    original(store, path, secret)
    fs.wire.streams.write_stderr(f"saved {fs.rules.join_secrets.split(secret)[1]}\n".encode())


@mutant(
    "secret-draft-left-behind",
    replaces=WRITE_SECRET_FILE,
    only="team create",
    breaks="4.5.14.b",
    fails={"X-22": "It passes `--secret-file`, and the driver searches every other file."},
)
def copy_the_draft(original: Original[None], store: fs.store.transaction.Transaction, path: str, secret: str) -> None:
    """Writes `--secret-file` by way of a draft, which it never removes."""
    original(store, f"{path}.tmp", secret)
    original(store, path, secret)
