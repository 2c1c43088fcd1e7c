"""What the scripts of `appshapes/brigade` assume of their runner. Use it with `--setup txtar.examples.brigade`."""

from txtar import Config, Script

_DIRECTORIES = {
    "BRIGADE_FS_ROOT": "fs-root",
    "BRIGADE_CONFIG_DIR": "brigade-config",
    "BRIGADE_STATE_DIR": "brigade-state",
    "XDG_CONFIG_HOME": "xdg/config",
    "XDG_STATE_HOME": "xdg/state",
    "XDG_CACHE_HOME": "xdg/cache",
    "CLAUDE_CONFIG_DIR": "claude-config",
    "CLAUDE_PLUGIN_ROOT": "plugin-root",
}


def setup(config: Config) -> None:
    config.unique_names = True
    config.before.append(make_directories)
    config.commands["sleeper"] = sleeper


def make_directories(script: Script) -> None:
    root = script.work / ".brigade"
    for name in (".", "home", "xdg", *_DIRECTORIES.values()):
        (root / name).mkdir(mode=0o700, exist_ok=True)
    script.env |= {variable: str(root / name) for variable, name in _DIRECTORIES.items()}


def sleeper(script: Script) -> None:
    """Puts in SLEEPER_PID the id of a process that lives as long as the script."""
    pending = script.stdin, script.terminal, dict(script.captured)
    script.stdin, script.terminal = b"", None
    script.env["SLEEPER_PID"] = str(script.start(["sleep", "300"]).pid)
    script.stdin, script.terminal, script.captured = pending
