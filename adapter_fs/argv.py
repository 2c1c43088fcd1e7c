"""The command line (4.1). No refusal quotes an argument, as any of them could be a secret."""

from __future__ import annotations

from adapter_fs import errors
from adapter_fs.wire import streams

SWITCHES = ("include-offline", "prompt", "force", "ban", "clear")

# Each command, with the function in `adapter_fs.verbs` that runs it, and its own flags.
COMMANDS = {
    "describe": ("describe:describe", ()),
    "session register": ("session:register", ()),
    "session heartbeat": ("session:heartbeat", ("session",)),
    "session list": ("session:list_sessions", ("session", "include-offline")),
    "session close": ("session:close", ("session",)),
    "message send": ("send:send", ()),
    "message receive": ("inbox:receive", ("session", "limit")),
    "message ack": ("inbox:ack", ("session",)),
    "message watch": ("watch.loop:watch", ("session",)),
    "team create": ("team:create", ("name", "label", "prompt", "secret-file")),
    "team join": ("team:join", ("label", "prompt")),
    "team leave": ("team:leave", ()),
    "team members": ("team:members", ()),
    "team rotate-secret": ("admin:rotate_secret", ("secret-file",)),
    "team revoke-member": ("admin:revoke_member", ("principal", "ban", "max-version")),
    "team transfer": ("admin:transfer", ("principal",)),
    "team move": ("move:move", ("ticket-file", "adapter", "url", "certificate", "clear")),
    "team moved": ("move:moved", ("ticket-file",)),
    "team take-in": ("take_in:take_in", ("secret-file", "name", "label")),
    "team open-move": ("take_in:open_move", ("ticket-file", "ticket-days")),
    "team close-move": ("take_in:close_move", ()),
    "profile init": ("profile:init", ("force",)),
    "profile status": ("profile:status", ()),
    "profile reset": ("profile:reset", ()),
    "profile revoke-credentials": ("profile:revoke_credentials", ()),
}


def refuse_join_secret(arguments: list[str]) -> None:
    if any(word.startswith("-") and word.lstrip("-").partition("=")[0] == "join-secret" for word in arguments):
        raise errors.usage("--join-secret is refused: give the secret on stdin or with --prompt")


def leading_flags() -> tuple[str, ...]:
    return ("root", "profile", "log-level")


def flags_of(command: str) -> tuple[str, ...]:
    return ("profile", "log-level", *COMMANDS[command][1])


def handler_of(command: str) -> str:
    return COMMANDS[command][0]


def needs_session(command: str) -> bool:
    return "session" in COMMANDS[command][1] and command != "session list"


def take_flags(words: list[str], allowed: tuple[str, ...]) -> dict[str, str]:
    """Removes the flags at the front of `words`. The last of a repeated flag wins."""
    flags = {}
    while words and words[0].startswith("-"):
        flag, equals, value = words.pop(0).partition("=")
        name = flag.removeprefix("--")
        if flag in ("-h", "--help"):
            raise show_help()
        if name not in allowed:
            raise errors.usage("unknown flag; allowed here: " + ", ".join(f"--{name}" for name in allowed))
        if name in SWITCHES:
            value = value if equals else "true"
            if value not in ("true", "false"):
                raise errors.usage(f"--{name} takes no value but true or false")
        elif not equals:
            if not words:
                raise errors.usage(f"--{name} needs a value")
            value = words.pop(0)
        flags[name] = value
    return flags


def take_command(words: list[str]) -> str:
    """Removes the group and the verb from the front of `words`."""
    for length in (1, 2):
        command = " ".join(words[:length])
        if command in COMMANDS and command.count(" ") == length - 1:
            del words[:length]
            return command
    if "-h" in words or "--help" in words:
        raise show_help()
    raise errors.usage("unknown or missing command; --help lists them")


def verb_flags(command: str, words: list[str]) -> dict[str, str]:
    flags = take_flags(words, flags_of(command))
    refuse_leftovers(words)
    return flags


def refuse_leftovers(words: list[str]) -> None:
    if words:
        raise errors.usage("unexpected argument after the command")


def check_session_flag(command: str, flags: dict[str, str]) -> None:
    if needs_session(command) and not flags.get("session"):
        raise errors.usage("--session is required")


def show_help() -> errors.ProtocolError:
    lines = ["usage: brigade-adapter-fs [--root DIR] [--profile NAME] [--log-level LEVEL] COMMAND [FLAGS]", ""]
    for command, (_, flags) in COMMANDS.items():
        lines.append(f"  {command}" + "".join(f" --{flag}" for flag in flags))
    streams.write_stderr("\n".join([*lines, ""]).encode())
    return errors.usage("the usage text is on stderr")
