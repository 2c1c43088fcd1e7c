"""One run of the adapter: its command, its flags, and what they and the environment resolve to."""

from __future__ import annotations

import os

from adapter_fs import errors, log


class Call:
    """All the state of one command. `cli` fills it in as it reads the command line."""

    def __init__(self, env: dict[str, str]) -> None:
        self.env = env
        self.log = log.Log()
        self.command = ""
        self.flags: dict[str, str] = {}
        self.config_dir = ""
        self.profile_name = ""

    def switch(self, name: str) -> bool:
        return self.flags.get(name) == "true"

    def number(self, name: str, lowest: int, highest: int) -> int:
        given = self.flags[name]
        if not (given.isascii() and given.isdigit() and len(given) <= 10 and lowest <= int(given) <= highest):
            raise errors.usage(f"--{name} must be a whole number from {lowest} to {highest}")
        return int(given)


def log_level(call: Call) -> str:
    choices = "must be one of " + ", ".join(log.LEVELS)
    if "log-level" in call.flags:
        if call.flags["log-level"] not in log.LEVELS:
            raise errors.usage(f"--log-level {choices}")
        return call.flags["log-level"]
    level = call.env.get("BRIGADE_LOG_LEVEL") or "info"
    if level not in log.LEVELS:
        raise errors.config("invalid_log_level", f"BRIGADE_LOG_LEVEL {choices}", variable="BRIGADE_LOG_LEVEL")
    return level


def profile_name(call: Call) -> str:
    return call.flags.get("profile") or call.env.get("BRIGADE_PROFILE") or "default"


def check_profile_name(name: str) -> None:
    letters = name.replace(".", "a").replace("_", "a").replace("-", "a")
    if len(name) > 64 or name.startswith(".") or not (letters.isascii() and letters.isalnum()):
        raise errors.config(
            "invalid_profile_name", "a profile name is 1 to 64 letters, digits, '.', '_' or '-', with no leading dot"
        )


def config_dir(call: Call) -> str:
    return base_dir(call.env, "BRIGADE_CONFIG_DIR", "XDG_CONFIG_HOME", ".config")


def state_dir(call: Call) -> str:
    return base_dir(call.env, "BRIGADE_STATE_DIR", "XDG_STATE_HOME", ".local/state")


def store_root(call: Call) -> str:
    if "root" in call.flags:
        return absolute(call.flags["root"], "--root")
    if call.env.get("BRIGADE_FS_ROOT"):
        return absolute(call.env["BRIGADE_FS_ROOT"], "BRIGADE_FS_ROOT")
    return os.path.join(state_dir(call), "fs-adapter")


def base_dir(env: dict[str, str], own: str, xdg: str, under_home: str) -> str:
    if env.get(own):
        return absolute(env[own], own)
    if os.path.isabs(env.get(xdg, "")):
        return os.path.normpath(f"{env[xdg]}/brigade")
    if os.path.isabs(env.get("HOME", "")):
        return os.path.normpath(f"{env['HOME']}/{under_home}/brigade")
    raise errors.config("unresolvable", f"set {own}, {xdg} or HOME to an absolute path", variable="HOME")


def absolute(path: str, source: str) -> str:
    """A relative path would put a team's data into whatever project the harness happens to run in."""
    if not os.path.isabs(path):
        raise errors.config("relative_path", f"{source} must be an absolute path", variable=source)
    return os.path.normpath(path)
