"""A profile is one JSON file: the database's URL, the principal with its secret, and the team that it is bound to."""

import fcntl
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from adapter_pg.protocol import Failure, Json

LOCK_WAIT_SECONDS = 6


class Profile(NamedTuple):
    url: str
    principal_ref: str
    team_ref: str = ""
    team_name: str = ""
    human_label: str = ""
    secret: str = ""
    is_enrolled: bool = False
    """The database is known to have the secret's hash."""
    left_team_ref: str = ""
    """What a repeated `team leave` answers with."""

    @property
    def secret_hash(self) -> bytes:
        return digest(self.secret)


def digest(secret: str) -> bytes:
    """Each secret is 256 random bits, so it needs no salt and no slow hash."""
    import hashlib  # Here, as it loads OpenSSL, which `describe` can do without.

    return hashlib.sha256(secret.encode()).digest()


def is_url(text: str) -> bool:
    return text.startswith(("postgresql://", "postgres://"))


def path_of(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise Failure("config", "a profile's name is up to 64 letters, digits, dots, dashes and underscores")
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(os.environ.get("BRIGADE_CONFIG_DIR") or f"{home}/brigade", "adapter-pg", f"{name}.json")


def find(name: str) -> Profile | None:
    try:
        with open(path_of(name), "rb") as file:
            profile = Profile(**json.load(file))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError):
        profile = None
    if profile is None or list(map(type, profile)) != list(map(type, Profile("", ""))):
        raise Failure("config", "the profile cannot be read; `profile reset` removes it")
    return profile


def load(name: str) -> Profile:
    if (profile := find(name)) is None:
        raise Failure("config", "there is no such profile; run `profile init --url URL`")
    return profile


def load_bound(name: str) -> Profile:
    if not (profile := load(name)).team_ref:
        raise Failure("config", "the profile has no team; run `team create` or `team join`")
    return profile


def save(name: str, profile: Profile) -> None:
    """Call it under `locked`. A reader needs no lock, as the file is replaced in one step."""
    path = path_of(name)
    try:
        write_private(f"{path}.new", json.dumps(profile._asdict()))
        os.replace(f"{path}.new", path)
        directory = os.open(os.path.dirname(path), os.O_RDONLY)
        os.fsync(directory)  # Or a power cut could undo the rename, and lose a secret that is in use.
        os.close(directory)
    except OSError:
        raise Failure("config", "the profile cannot be written") from None


def create(name: str, url: str) -> Profile:
    """Call it under `locked`."""
    return with_secret(name, Profile(url, f"p-{os.urandom(16).hex()}"))


def with_secret(name: str, profile: Profile) -> Profile:
    """Call it under `locked`. The secret is saved before its first use, so that a repeat has the same one."""
    if not profile.secret:
        save(name, profile := profile._replace(secret=os.urandom(32).hex()))
    return profile


def write_private(path: str, line: str) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "w") as file:
        os.fchmod(file.fileno(), 0o600)  # The mode above counts only for a new file.
        print(line, file=file, flush=True)
        os.fsync(file.fileno())


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Held by whatever changes a profile, from reading it to saving it. It comes before any lock in the database."""
    path, deadline = path_of(name), time.monotonic() + LOCK_WAIT_SECONDS
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        lock = os.open(f"{path}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
    except OSError:
        raise Failure("config", "the profile cannot be written") from None
    try:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise Failure("unavailable", "another command is changing the profile")
            time.sleep(0.01)
        yield
    finally:
        os.close(lock)


def init(name: str, url: str | None, identity_file: str | None, force: bool) -> Json:
    """A harness runs `profile init --force` with no URL, so that keeps the old one."""
    if url is not None and not is_url(url):
        raise Failure("usage", "--url takes a URL such as postgresql://user@host/database")
    with locked(name):
        if not force and find(name):
            raise Failure("conflict", "the profile exists; --force replaces it", reason="profile_exists")
        if url is None:
            url = old.url if (old := find(name)) else ""
        if identity_file is None:
            create(name, url)
        else:
            principal_ref, secret = identity_in(identity_file)
            save(name, Profile(url, principal_ref, secret=secret))
        return status(name)


def identity_in(path: str) -> tuple[str, str]:
    """A principal's ref and secret. Where there is no such file, it is made for a new principal."""
    try:
        with suppress(FileExistsError), open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as new:
            print(f"p-{os.urandom(16).hex()}", os.urandom(32).hex(), file=new, flush=True)
            os.fsync(new.fileno())
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            found = re.fullmatch(r"\s*(p-[0-9a-f]{32})\s+([0-9a-f]{64})\s*", file.read(1000))
    except OSError:
        raise Failure("config", "--identity-file can be neither read nor made") from None
    if not found:
        raise Failure("config", "--identity-file holds something other than a principal's ref and secret")
    return found[1], found[2]


def reset(name: str) -> Json:
    with locked(name), suppress(FileNotFoundError):
        os.unlink(path_of(name))
    return status(name)


def status(name: str) -> Json:
    """Leaves out the URL, which may hold a password."""
    profile = find(name)
    if profile is None or not profile.team_ref:
        return {"name": name, "state": "not_member" if profile else "unconfigured"}
    team = {"team_ref": profile.team_ref, "team_name": profile.team_name}
    label = {"human_label": profile.human_label} if profile.human_label else {}
    return {"name": name, "state": "joined", "principal_ref": profile.principal_ref, **team, **label}
