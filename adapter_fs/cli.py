"""The entry point: reads the command line, runs one verb, and reports how it went."""

from __future__ import annotations

import os
import sys

from adapter_fs import argv, errors, invocation, profiles
from adapter_fs.wire import render, streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from adapter_fs.invocation import Call


def main_and_exit() -> None:
    """Nothing is buffered, so this skips the interpreter's tidying up, which costs about a tenth of a command."""
    os._exit(main())


def main() -> int:
    return run(sys.argv[1:], dict(os.environ))


def run(arguments: list[str], env: dict[str, str]) -> int:
    call = invocation.Call(env)
    try:
        read_command_line(call, arguments)
        profiles.recover(call)
        result = dispatch(call)
    except (Exception, KeyboardInterrupt) as error:
        return report_failure(call, error)
    return report_success(call, result)


def read_command_line(call: Call, arguments: list[str]) -> None:
    argv.refuse_join_secret(arguments)
    words = list(arguments)
    call.flags = argv.take_flags(words, argv.leading_flags())
    call.command = argv.take_command(words)
    call.flags |= argv.verb_flags(call.command, words)
    call.log.level = invocation.log_level(call)
    call.config_dir = invocation.config_dir(call)
    call.profile_name = invocation.profile_name(call)
    invocation.check_profile_name(call.profile_name)
    argv.check_session_flag(call.command, call.flags)


def dispatch(call: Call) -> Json | None:
    """Imports the verb's module only now. The watch, which writes its own output, returns None."""
    call.log.write("debug", "running", command=call.command, profile=call.profile_name)
    module, _, function = argv.handler_of(call.command).partition(":")
    verbs = __import__(f"adapter_fs.verbs.{module}", fromlist=[function])
    result: Json | None = getattr(verbs, function)(call)
    return result


def report_success(call: Call, result: Json | None) -> int:
    if result is not None:
        streams.write_envelope(render.success_envelope(result))
    return 0


def report_failure(call: Call, cause: BaseException) -> int:
    error = errors.from_exception(cause)
    call.log.write("debug" if error is cause else "error", "command failed", code=error.code, err=cause)
    if fails_with_event(call):
        streams.write_event(render.error_event(error, retryable=False))
    else:
        streams.write_envelope(render.failure_envelope(error))
    return errors.exit_status(error.code)


def fails_with_event(call: Call) -> bool:
    return call.command == "message watch"
