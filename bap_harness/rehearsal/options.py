"""The options of `rehearse`, which read as the suite's do. No error repeats a value."""

import json
import os
import re
import shlex
from typing import NamedTuple

from bap_harness import config
from bap_harness.invocation import Arguments, usage
from bap_masking import Credentials, flag_name


class Options(NamedTuple):
    adapter: list[str]
    init: list[str]
    setup: list[str]
    env: dict[str, str]
    keep: bool

    def credentials(self, cwd: str) -> Credentials:
        return Credentials(cwd, commands=[self.adapter, self.setup], arguments=[self.init], variables=self.env.values())


def read(words: list[str], own_env: config.Env) -> Options:
    given = Arguments(words, ["adapter", "adapter-init", "adapter-setup", "adapter-env"], ["keep"])
    if unknown := next(filter(None, map(flag_name, given.rest)), ""):
        raise usage("--keep takes no value" if unknown == "--keep" else f"rehearse has no flag {unknown}")
    given.alone()
    init, setup = (_command(given, flag) if flag in given else [] for flag in ("adapter-init", "adapter-setup"))
    env = dict(_variable(text, own_env) for text in given.every("adapter-env"))
    return Options(_command(given, "adapter"), init, setup, env, "keep" in given)


def _command(given: Arguments, flag: str) -> list[str]:
    text = given[flag].strip()
    try:
        words = json.loads(text) if text.startswith("[") else list(map(os.path.expanduser, shlex.split(text)))
    except ValueError as error:
        raise usage(f"--{flag} is neither shell words nor a JSON array: {error}") from None
    if not (words and all(isinstance(word, str) and "\0" not in word for word in words) and words[0]):
        example = "profile init --url URL" if flag == "adapter-init" else "node program.js"
        raise usage(f"--{flag} needs words, such as --{flag}='{example}'")
    return list(words)


def _variable(text: str, own_env: config.Env) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise usage("--adapter-env takes NAME or NAME=VALUE, and a name is letters, digits and underscores")
    if not equals and name not in own_env:
        name = name if re.fullmatch(r"[A-Z_]+\d?|[a-z_]+_[a-z]+", name) else "NAME"  # It may be a value itself.
        raise usage(f"--adapter-env {name} passes on your own variable of that name, and it is not set")
    return name, value if equals else own_env[name]
