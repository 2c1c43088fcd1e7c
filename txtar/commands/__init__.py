"""The commands of the language. A function's signature says which arguments it takes, and whether it accepts `!`."""

import inspect
from collections.abc import Mapping, Sequence
from functools import partial

from txtar.commands import checks, control, documents, files, interactive, programs
from txtar.script.config import Command
from txtar.script.errors import Failure
from txtar.script.state import Script

BUILT_IN: dict[str, Command] = {
    "cd": control.cd,
    "chmod": files.chmod,
    "cmp": checks.cmp,
    "cmpenv": checks.cmpenv,
    "cp": files.cp,
    "env": control.env,
    "exec": programs.execute,
    "exists": checks.exists,
    "grep": checks.grep,
    "kill": programs.kill,
    "mkdir": files.mkdir,
    "mv": files.mv,
    "rm": files.rm,
    "skip": control.skip,
    "stderr": partial(checks.search_output, "stderr"),
    "stdin": programs.stdin,
    "stdout": partial(checks.search_output, "stdout"),
    "stop": control.stop,
    "symlink": files.symlink,
    "ttyin": programs.ttyin,
    "ttyout": partial(checks.search_output, "ttyout"),
    "unix2dos": files.unix2dos,
    "unquote": files.unquote,
    "wait": programs.wait,
}

# testscript has none of these, so a project's own command may have one of their names, and wins.
ADDED: dict[str, Command] = {
    "await": interactive.await_line,
    "close": interactive.close,
    "expand": documents.expand,
    "input": programs.input_line,
    "json": documents.json_equals,
    "jsonenv": documents.jsonenv,
    "send": interactive.send,
    "sendfile": interactive.sendfile,
    "start": interactive.start,
    "status": programs.status,
    "waitstatus": programs.waitstatus,
}


def call(script: Script, own: Mapping[str, Command], name: str, arguments: Sequence[str], negated: bool) -> None:
    command = BUILT_IN.get(name) or own.get(name) or ADDED.get(name)
    if command is None:
        hint = f": to run the program, write `exec {name}`" if script.find_program(name) else ""
        raise Failure(f"unknown command {name!r}{hint}")
    signature = inspect.signature(command)
    options = {"negated": negated} if "negated" in signature.parameters else {}
    if negated and not options:
        raise Failure(f"{name} does not accept !")
    try:
        signature.bind(script, *arguments, **options)
    except TypeError:
        raise Failure(f"usage: {_usage(name, signature)}") from None
    command(script, *arguments, **options)


def _usage(name: str, signature: inspect.Signature) -> str:
    words = [name]
    for parameter in list(signature.parameters.values())[1:]:
        word = parameter.name.upper()
        if parameter.kind is parameter.VAR_POSITIONAL:
            words.append(f"[{word}...]")
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            words.append(word if parameter.default is parameter.empty else f"[{word}]")
    return " ".join(words)
