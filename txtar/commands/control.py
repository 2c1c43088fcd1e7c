"""Commands that change the script's own directory or variables, or end it."""

import signal

from txtar.commands import programs
from txtar.script.errors import Failure, Skip, Stop
from txtar.script.state import Script


def cd(script: Script, directory: str) -> None:
    if not script.path(directory).is_dir():
        raise Failure(f"{directory} is not a directory")
    script.cwd = script.path(directory)


def env(script: Script, *settings: str) -> None:
    for setting in settings or list(script.env):
        name, equals, value = setting.partition("=")
        if not equals:
            script.log(f"{name}={script.env.get(name, '')}")
        elif name:
            script.env[name] = value
        else:
            raise Failure(f"{setting} names no variable")


def stop(script: Script, message: str = "") -> None:
    raise Stop(message)


def skip(script: Script, message: str = "") -> None:
    for job in script.jobs:
        job.process.signal(signal.SIGINT)
    programs.wait(script)
    raise Skip(message)
