"""Which adapter a profile uses. A repository can only name one that the user has registered."""

import json
import os
import re
from typing import NamedTuple

from bap_harness import PROGRAM, files
from bap_harness.errors import HarnessError, Json

_NAME = r"[A-Za-z0-9_-]{1,64}"


class Route(NamedTuple):
    """All that it takes to run an adapter as one principal."""

    profile: str
    config_dir: str
    command: tuple[str, ...]
    source: str = ""
    """Where the choice of adapter came from: option, sidecar, profile or team_file."""


def resolve(spec: str, config_dir: str, source: str) -> tuple[str, ...]:
    """A spec is an absolute path, a JSON array that starts with one, or a registered name."""
    if not re.fullmatch(_NAME, spec):
        return literal(spec, source)
    if (entry := _registry(config_dir, source).get(spec)) is None:
        how = f"`{PROGRAM} profile init --adapter NAME=/absolute/path/to/adapter`, or in {_registry_path(config_dir)}"
        message = f"no adapter is registered under that name, and none is bundled: register it with {how}"
        raise HarnessError("config", message, "adapter_unregistered", source=source)
    try:
        return _checked([entry] if isinstance(entry, str) else entry, source)
    except HarnessError:
        raise _bad_registry(f"{_registry_path(config_dir)} has a bad command under that name", source) from None


def literal(spec: str, source: str) -> tuple[str, ...]:
    if not spec.startswith("["):
        return _checked(None if re.search(r"\s", spec) else [spec], source)
    try:
        return _checked(json.loads(spec), source)
    except (ValueError, RecursionError):
        return _checked(None, source)


def _checked(words: object, source: str) -> tuple[str, ...]:
    if not (isinstance(words, list) and words and all(isinstance(w, str) and w and "\0" not in w for w in words)):
        message = "an adapter is an absolute path without spaces, a JSON array of strings, or a registered name"
        raise HarnessError("config", message, "adapter_malformed", source=source)
    if not os.path.isabs(words[0]):
        raise HarnessError("config", "the adapter's path must be absolute", "adapter_relative", source=source)
    return tuple(words)


def _registry_path(config_dir: str) -> str:
    return f"{config_dir}/adapters.json"


def _registry(config_dir: str, source: str) -> Json:
    try:
        return files.read_private_object(_registry_path(config_dir)) or {}
    except files.UnusableFile as error:
        raise _bad_registry(error.message, source) from None


def _bad_registry(message: str, source: str) -> HarnessError:
    return HarnessError("config", message, "registry_malformed", source=source)


def sidecar_path(config_dir: str, profile: str) -> str:
    return f"{config_dir}/profiles/{profile}/adapter"


def bind(config_dir: str, profile: str, spec: str) -> None:
    """Makes `spec` the profile's adapter. `NAME=SPEC` also registers the name."""
    if named := re.fullmatch(f"({_NAME})=(.*)", spec, re.DOTALL):
        spec, command = named[1], _existing(literal(named[2], "flag"))
        with files.locked(f"{_registry_path(config_dir)}.lock"):
            files.write_object(_registry_path(config_dir), {**_registry(config_dir, "flag"), spec: command})
    command = _existing(resolve(spec, config_dir, "flag"))
    line = json.dumps(command) if spec.startswith("[") else spec
    files.write(sidecar_path(config_dir, profile), os.fsencode(line) + b"\n")


def _existing(command: tuple[str, ...]) -> tuple[str, ...]:
    """A mistyped path must not replace an adapter that works."""
    if not os.path.isfile(command[0]):
        raise HarnessError("unavailable", "the adapter does not exist, so nothing was changed", "adapter_not_found")
    return command


def default_of(config_dir: str, profile: str) -> tuple[str, str]:
    """The profile's own spec, and its source."""
    if (sidecar := files.read_private(sidecar_path(config_dir, profile))) is not None:
        return os.fsdecode(sidecar).removeprefix(files.BYTE_ORDER_MARK).strip(), "sidecar"
    name = files.text_at(files.private_object_or_empty(f"{config_dir}/profiles/{profile}/profile.json"), "adapter")
    if re.fullmatch(_NAME, name):
        return name, "profile"
    how = f"`{PROGRAM} profile init --profile {profile} --adapter /absolute/path/to/adapter`"
    message = f"the profile {profile} has no adapter, and none is bundled: choose one with {how}"
    raise HarnessError("config", message, "no_adapter")


def for_profile(config_dir: str, profile: str, override: str = "") -> Route:
    spec, source = (override, "option") if override else default_of(config_dir, profile)
    return Route(profile, config_dir, resolve(spec, config_dir, source), source)


def for_team(config_dir: str, key: str, name: str, override: str = "") -> Route:
    spec, source = (override, "option") if override else (name, "team_file")
    return Route(key, config_dir, resolve(spec, config_dir, source), source)
