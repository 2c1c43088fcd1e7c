"""The user's side: a binding for each team that was joined, and a pin for each checkout that may use one."""

import hashlib
import os
import re
import shutil
import time
from contextlib import suppress

from bap_harness import clock, files
from bap_harness.errors import HarnessError, Json
from bap_harness.teams.file import TeamFile

STALE_SECONDS = 3600
_LAYOUTS = ("teams", "profiles")  # An adapter keeps a profile's directory in one or the other.
_TEMPORARY = r"tmp-[0-9a-f]{12}"


def key_of(adapter: str, url: str, team_ref: str) -> str:
    """The adapter's `--profile` for this team."""
    return hashlib.sha256(f"{adapter}\n{url}\n{team_ref}".encode(errors="replace")).hexdigest()[:32]


def key_for(team: TeamFile) -> str:
    return key_of(team.adapter, team.url, team.team_ref)


def key_in(record: Json) -> str:
    return key_of(*(files.text_at(record, name) for name in ("adapter", "url", "team_ref")))


def agrees(record: Json | None, team: TeamFile) -> bool:
    """Member by member: the key, being a hash, is never trusted alone."""
    return record is not None and all(record.get(name, "") == value for name, value in team.identity.items())


class TeamStore:
    def __init__(self, config_dir: str) -> None:
        self.config_dir = config_dir
        self._pins_path = f"{config_dir}/projects.json"

    def binding(self, key: str) -> Json | None:
        return files.read_private_object(self._binding_path(key))

    def bindings(self) -> dict[str, Json]:
        keys = files.names_in(f"{self.config_dir}/teams")
        found = {key: files.private_object_or_empty(self._binding_path(key)) for key in keys}
        return {key: binding for key, binding in found.items() if key == key_in(binding)}

    def bind(self, profile: str, team: TeamFile, **members: str) -> None:
        """The adapter may keep its own members in the same file."""
        earlier = {"secret_store": "file", "created_at": clock.timestamp(), **(self.binding(profile) or {})}
        given = {name: value for name, value in members.items() if value}
        files.write_object(self._binding_path(profile), {**earlier, "version": 1, **team.identity, **given})

    def _binding_path(self, key: str) -> str:
        return f"{self.config_dir}/teams/{key}/team.json"

    def pins(self) -> dict[str, Json]:
        try:
            document = files.read_private_object(self._pins_path)
        except files.UnusableFile as error:
            raise HarnessError("config", error.message, "pins_malformed") from None
        match document:
            case None:
                return {}
            case {"version": 1, "projects": dict(pins)} if all(isinstance(pin, dict) for pin in pins.values()):
                return pins
        raise HarnessError("config", f"{self._pins_path} is not a list of pins", "pins_malformed")

    def pin(self, team: TeamFile) -> None:
        with files.locked(f"{self._pins_path}.lock"):
            pins = {**self.pins(), team.directory: {**team.identity, "consented_at": clock.timestamp()}}
            files.write_object(self._pins_path, {"version": 1, "projects": pins})

    def new_temporary_profile(self) -> str:
        """A team's key is known only once the team exists."""
        self.prune()
        return f"tmp-{os.urandom(6).hex()}"

    def rename_profile(self, temporary: str, key: str) -> None:
        if any(map(os.path.lexists, self._directories(key))):
            raise HarnessError("conflict", "this team already has a directory here", "team_dir_exists")
        for old, new in zip(self._directories(temporary), self._directories(key), strict=True):
            with suppress(FileNotFoundError):
                os.rename(old, new)

    def discard_profile(self, temporary: str) -> None:
        for directory in self._directories(temporary):
            shutil.rmtree(directory, ignore_errors=True)

    def prune(self) -> None:
        for layout in _LAYOUTS:
            for name in files.names_in(f"{self.config_dir}/{layout}"):
                path = f"{self.config_dir}/{layout}/{name}"
                with suppress(OSError):
                    if re.fullmatch(_TEMPORARY, name) and time.time() - os.lstat(path).st_mtime > STALE_SECONDS:
                        shutil.rmtree(path)

    def _directories(self, profile: str) -> list[str]:
        return [f"{self.config_dir}/{layout}/{profile}" for layout in _LAYOUTS]
