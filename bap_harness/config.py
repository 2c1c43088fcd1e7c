"""Everything that the harness reads from its environment."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from bap_harness.errors import HarnessError

Env = Mapping[str, str]

SOCKET_VARIABLE = "CLAUDE_CODE_MESSAGING_SOCKET"
TOKEN_VARIABLE = "CLAUDE_CODE_MESSAGING_TOKEN"
DEFAULT_PROFILE = "default"
FRAME_LEVELS = ("open", "guarded", "strict")
DEFAULT_FRAME_LEVEL = "guarded"

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_INHERITED = {"PATH", "HOME", "TMPDIR", "LANG", "CLAUDE_CONFIG_DIR", "SSL_CERT_FILE", "SSL_CERT_DIR"}
_INHERITED |= {*_PROXIES, *map(str.lower, _PROXIES)}
_BOOLEANS = dict.fromkeys(["true", "1", "yes", "on"], True) | dict.fromkeys(["false", "0", "no", "off", ""], False)


def in_session(env: Env) -> bool:
    return bool(env.get("CLAUDE_PID"))


def own_variable(env: Env, name: str) -> str:
    """A `BRIGADE_*` variable. In a session a repository's settings may have planted it, so there it is unset."""
    return "" if in_session(env) else env.get(f"BRIGADE_{name}", "")


def host_pid(env: Env) -> int:
    return _pid(env.get("CLAUDE_PID", ""), "CLAUDE_PID")


def watched_pid(env: Env) -> int:
    return _pid(own_variable(env, "CLAUDE_PID"), "BRIGADE_CLAUDE_PID")


def _pid(text: str, variable: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise HarnessError("config", f"{variable} must be a process id", "invalid_claude_pid")
    return int(text)


def home(env: Env) -> str:
    if not os.path.isabs(path := env.get("HOME", "")):
        raise HarnessError("config", "HOME must be an absolute path", "no_home")
    return path


def config_dir(env: Env) -> str:
    return _override(env, "CONFIG_DIR") or _xdg(env, "XDG_CONFIG_HOME", ".config")


def state_dir(env: Env) -> str:
    return _override(env, "STATE_DIR") or sessions_state_dir(env)


def sessions_state_dir(env: Env) -> str:
    """Where hooks keep their state, whatever a terminal overrides."""
    return _xdg(env, "XDG_STATE_HOME", ".local/state")


def host_dir(env: Env) -> str:
    return _absolute(env, "CLAUDE_CONFIG_DIR") or f"{home(env)}/.claude"


def socket_path(env: Env) -> str:
    return _absolute(env, SOCKET_VARIABLE)


def token(env: Env) -> str:
    return env.get(TOKEN_VARIABLE, "")


def plugin_root(env: Env) -> str:
    return _absolute(env, "CLAUDE_PLUGIN_ROOT")


def job_dir(env: Env) -> str:
    """Set in a background process of the host's."""
    return _absolute(env, "CLAUDE_JOB_DIR")


def entrypoint(env: Env) -> str:
    return env.get("CLAUDE_CODE_ENTRYPOINT", "")


def inherited(env: Env) -> dict[str, str]:
    """All that a child gets of our own environment."""
    return {name: value for name, value in env.items() if value and _is_inherited(name)}


def _is_inherited(name: str) -> bool:
    return name in _INHERITED or name.startswith(("LC_", "XDG_"))


def _absolute(env: Env, name: str) -> str:
    return path if os.path.isabs(path := env.get(name, "")) else ""


def _override(env: Env, name: str) -> str:
    if (path := own_variable(env, name)) and not os.path.isabs(path):
        raise HarnessError("config", f"BRIGADE_{name} must be an absolute path", "relative_path")
    return path


def _xdg(env: Env, name: str, fallback: str) -> str:
    return os.path.join(_absolute(env, name) or f"{home(env)}/{fallback}", "brigade")


def is_profile_name(name: str) -> bool:
    return bool(re.fullmatch(r"(?!\.)[A-Za-z0-9._-]{1,64}", name))


def checked_profile(name: str) -> str:
    if not is_profile_name(name):
        message = "a profile's name is 1 to 64 of A-Z a-z 0-9 . _ - and does not start with a dot"
        raise HarnessError("config", message, "invalid_profile")
    return name


class Options(NamedTuple):
    """The plugin's options, which only hooks see. What is unset is empty."""

    profile: str
    config_dir: str
    adapter_command: str
    team_inbound: str
    workspace_label: str
    poll_on_prompt: bool
    frame: str
    frame_file: str


def options(env: Env) -> Options:
    def text(key: str) -> str:
        return env.get(f"CLAUDE_PLUGIN_OPTION_{key.upper()}", "").strip()

    def refuse(key: str, must: str, reason: str) -> HarnessError:
        return HarnessError("config", f"the option {key} must be {must}", reason, option=key)

    def boolean(key: str) -> bool:
        if (value := _BOOLEANS.get(text(key).lower())) is None:
            raise refuse(key, "true or false", "invalid_boolean")
        return value

    def path(key: str) -> str:
        if text(key) and not os.path.isabs(text(key)):
            raise refuse(key, "an absolute path", "relative_path")
        return text(key)

    if text("frame") not in ("", *FRAME_LEVELS):
        raise refuse("frame", "open, guarded or strict", "invalid_frame_level")
    if text("profile") and not is_profile_name(text("profile")):
        raise refuse("profile", "a profile's name", "invalid_profile")
    return Options(
        profile=text("profile"),
        config_dir=path("config_dir"),
        adapter_command=text("adapter_command"),
        team_inbound=text("team_inbound"),
        workspace_label=text("workspace_label") if boolean("share_workspace_label") else "",
        poll_on_prompt=boolean("poll_on_prompt"),
        frame=text("frame"),
        frame_file=path("frame_file"),
    )
