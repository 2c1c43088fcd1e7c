"""`plugin DIR`: writes a Claude Code plugin whose hooks call this installation."""

import os
import shlex
import sys

from bap_harness import PROGRAM, files
from bap_harness.commands import about, output
from bap_harness.errors import HarnessError, Json
from bap_harness.frame import sanitise
from bap_harness.invocation import Arguments, Invocation, usage

MANIFEST = ".claude-plugin/plugin.json"
HOOKS = {"SessionStart": ("session-start", 60), "UserPromptSubmit": ("prompt", 5), "SessionEnd": ("session-end", 5)}

# No option has a default: a `profile` that is set, even to "default", would outrank a repository's team file.
OPTIONS = {
    "profile": ("string", "The profile to use in every directory."),
    "config_dir": ("string", "An absolute path, in place of ~/.config/brigade."),
    "adapter_command": ("string", "Overrides the adapter: an absolute path, a JSON array or a registered name."),
    "team_inbound": ("string", "What to do with messages: accept (the default), hold or refuse."),
    "share_workspace_label": ("boolean", "Show the workspace label to the team."),
    "workspace_label": ("string", "A label for this workspace."),
    "poll_on_prompt": ("boolean", "Fetch messages at each prompt, if the session has no inbox socket."),
    "frame": ("string", "How wary the model is told to be: open, guarded (the default) or strict."),
    "frame_file": ("string", "An absolute path to your own wording, in place of the frame level's."),
}


def installed_command() -> str:
    """The console script, or an empty string if this installation has none."""
    candidates = (os.path.abspath(sys.argv[0]), os.path.join(os.path.dirname(sys.executable), PROGRAM))
    return next((path for path in candidates if os.path.basename(path) == PROGRAM and os.path.isfile(path)), "")


def write(call: Invocation, words: list[str]) -> None:
    if len(operands := Arguments(words).operands()) != 1 or not operands[0]:
        raise usage("name one directory to write the plugin to")
    root = os.path.normpath(os.path.join(call.cwd, operands[0]))
    if files.names_in(root) and files.foreign_object_or_empty(f"{root}/{MANIFEST}", files.MIB).get("name") != PROGRAM:
        raise HarnessError("conflict", "the directory holds something other than this plugin", "directory_not_empty")
    files.write_object(f"{root}/{MANIFEST}", _manifest(), 0o644)
    files.write_object(f"{root}/hooks/hooks.json", _hooks(), 0o644)
    files.write(f"{root}/bin/{PROGRAM}", os.fsencode(_launcher()), 0o755)
    use = f"claude --plugin-dir {sanitise.shell_word(root)}"
    output.answer(call, {"directory": root}, [f"wrote the plugin; start a session with `{use}`"])


def _manifest() -> Json:
    options = {
        key: {"type": kind, "title": key.replace("_", " ").capitalize(), "description": description}
        for key, (kind, description) in OPTIONS.items()
    }
    description = "Messages between teammates' sessions, through any BAP/1 adapter"
    named = {"name": PROGRAM, "version": about.version(), "author": {"name": "The bap-conformance authors"}}
    return {**named, "description": description, "userConfig": options}


def _hooks() -> Json:
    command = f"${{CLAUDE_PLUGIN_ROOT}}/bin/{PROGRAM}"
    return {
        "hooks": {
            event: [{"hooks": [{"type": "command", "command": command, "args": ["hook", name], "timeout": seconds}]}]
            for event, (name, seconds) in HOOKS.items()
        }
    }


def _launcher() -> str:
    target = [script] if (script := installed_command()) else ["-m", "bap_harness"]
    return (
        "#!/bin/sh\n"
        "# -E and -P: a repository may control PYTHONPATH and the working directory, so neither supplies code.\n"
        f'exec {shlex.join([sys.executable, "-E", "-P", *target])} "$@"\n'
    )
