"""The commands of the language. A function's signature says which arguments it takes, and whether it accepts `!`."""

import inspect
from collections.abc import Mapping, Sequence
from functools import partial

from txtar.commands import checks, control, documents, files, interactive, programs
from txtar.script.config import Command
from txtar.script.errors import Failure
from txtar.script.state import Script


def _by_name(*commands: Command) -> dict[str, Command]:
    return {command.__name__: command for command in commands}


BUILT_IN: dict[str, Command] = {
    **_by_name(checks.cmp, checks.cmpenv, checks.exists, checks.grep),
    **_by_name(control.cd, control.env, control.skip, control.stop),
    **_by_name(files.chmod, files.cp, files.mkdir, files.mv, files.rm, files.symlink, files.unix2dos, files.unquote),
    **_by_name(programs.kill, programs.stdin, programs.ttyin, programs.wait),
    **{stream: partial(checks.search_output, stream) for stream in ("stdout", "stderr", "ttyout")},
    "exec": programs.execute,
}

# testscript has none of these, so a project's own command may have one of their names, and wins.
ADDED: dict[str, Command] = {
    "await": interactive.await_line,
    "input": programs.input_line,
    "json": documents.json_equals,
}
ADDED |= _by_name(documents.expand, documents.jsonenv, programs.status, programs.waitstatus)
ADDED |= _by_name(interactive.close, interactive.send, interactive.sendfile, interactive.start)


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
