"""From the options as typed to what a run needs, with an error that names the cause of each bad one."""

import argparse
import difflib
import json
import math
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NoReturn

from msgspec import Struct

from bap_masking import MASK, flag_name
from conformance.files import is_stream
from conformance.options import OPTIONS
from conformance.processes.adapter import Adapter, Tier
from conformance.protocol.constants import ANSWER_SECONDS, CAPABILITIES
from conformance.protocol.rules import Subject
from conformance.runner import known_failures
from conformance.runner.accounts import read_accounts
from conformance.runner.backends import check_placeholders, read_backends
from conformance.runner.catalogue import select, selected_before
from conformance.runner.known_failures import KnownFailures
from conformance.runner.server_options import read_server, read_token
from conformance.world.case import Case

EXPLORE_ID = "explore"
_LEAST_SHRINK_SECONDS = 20


class ExploreRequest(Struct, frozen=True):
    seconds: float
    seed: int | None
    """None for a new one."""

    @property
    def shrink_seconds(self) -> float:
        return max(self.seconds, _LEAST_SHRINK_SECONDS)


class BadOption(ValueError):
    pass


@dataclass(frozen=True)
class Settings:
    command: str
    """`--adapter` as it was typed, but for its private values. Or the server's URL."""
    adapter: Adapter
    tier: Tier
    patterns: tuple[str, ...]
    cases: tuple[Case, ...]
    json_path: str | None
    explore: ExploreRequest | None = None
    known_failures: KnownFailures = field(default_factory=dict)
    known_failures_output: str | None = None
    html_path: str | None = None
    known_failures_path: str | None = None


class Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False, fromfile_prefix_chars="@")

    def error(self, message: str) -> NoReturn:
        raise BadOption(message)


def split_options(args: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """Our options, and the arguments that are left for pytest."""
    parser = Parser()
    for name, settings in OPTIONS.items():
        parser.add_argument(name, **settings)
    options, others = parser.parse_known_args(args)
    for name in (arg.partition("=")[0] for arg in others):
        if name.startswith("--") and (
            name.startswith(("--bap", "--adapter")) or difflib.get_close_matches(name, OPTIONS, cutoff=0.85)
        ):
            (nearest,) = difflib.get_close_matches(name, OPTIONS, n=1, cutoff=0)
            raise BadOption(f"there is no option {name.split()[0]!r}; did you mean {nearest}?")
    options.adapter_env = list(map(_assignment, options.adapter_env or ()))
    try:
        options.create_token = read_token(options)
    except ValueError as error:
        raise BadOption(str(error)) from None
    return options, others


def parse_settings(args: Sequence[str], cwd: str) -> Settings:
    """For a run without pytest."""
    options, others = split_options(args)
    if others:
        raise BadOption(f"not an option of the suite: {flag_name(others[0]) or MASK}")
    return read_settings(options, cwd)


def read_settings(options: argparse.Namespace, cwd: str, topic_of: Mapping[str, str] | None = None) -> Settings:
    """A worker gives `topic_of`, which has the topic of each case that its controller selected."""
    try:
        server = read_server(options)
    except ValueError as error:
        raise BadOption(str(error)) from None
    if options.adapter is None and server is None:
        raise BadOption("say which adapter to test: --adapter=CMD; or which server: --bap-server=URL")
    adapter = Adapter(
        argv=_command("--adapter", options.adapter),
        cwd=cwd,
        env=dict(options.adapter_env),
        shared_env=tuple(map(_variable_name, options.adapter_shared_env or ())),
        init=_command("--adapter-init", options.adapter_init),
        setup=_command("--adapter-setup", options.adapter_setup),
        teardown=_command("--adapter-teardown", options.adapter_teardown),
        rebind=_command("--adapter-rebind", options.adapter_rebind),
        revoke=_command("--adapter-revoke", options.adapter_revoke),
        without=_capabilities(options.bap_without or ()),
        timeout=_seconds("--adapter-timeout", options.adapter_timeout, ANSWER_SECONDS),
        poll_interval=_seconds("--adapter-poll-interval", options.adapter_poll_interval, 0),
        repro_dir=_directory("--bap-repro", options.bap_repro),
        server=server,
    )
    try:
        adapter = replace(adapter, backends=read_backends(options.adapter_backend or ()))
        check_placeholders(adapter)
        adapter = replace(adapter, accounts=read_accounts(options.adapter_accounts, adapter))
    except ValueError as error:
        raise BadOption(str(error)) from None
    tier = Tier.SOAK if options.bap_soak else Tier.SLOW if options.bap_slow else Tier.DEFAULT
    patterns = tuple(word for value in options.bap_case or () for word in value.replace(",", " ").split())
    if options.bap_case and not patterns:
        raise BadOption("--bap-case is empty")
    explore = _explore_request(options, patterns)
    subject = adapter.subject
    cases = tuple(_selected(patterns, subject) if topic_of is None else selected_before(topic_of, subject))
    json_path = _output_file("--bap-json", options.bap_json, cwd)
    html_path = _output_file("--bap-html", options.bap_html, cwd)
    source = _output_file("--bap-known-failures", options.bap_known_failures, cwd)
    output = _output_file("--bap-write-known-failures", options.bap_write_known_failures, cwd)
    known = _known_failures(source, output)
    is_public = adapter.credentials.shown(adapter.argv) == adapter.argv
    command = server.url if server else options.adapter if is_public else adapter.spelled("--adapter")
    return Settings(command, adapter, tier, patterns, cases, json_path, explore, known, output, html_path, source)


def _selected(patterns: Sequence[str], subject: Subject) -> list[Case]:
    case_patterns = [pattern for pattern in patterns if pattern.lower() != EXPLORE_ID]
    try:
        return select(case_patterns, subject) if case_patterns or not patterns else []
    except ValueError as error:
        raise BadOption(f"--bap-case: {error}") from None


def _known_failures(source: str | None, output: str | None) -> KnownFailures:
    try:
        if output and os.path.isfile(output) and not is_stream(output):
            known_failures.read(output)  # So that no other kind of file is written over.
        is_new = source == output and not os.path.exists(source or "")
        return known_failures.read(source) if source and not is_new else {}
    except known_failures.BadFile as error:
        raise BadOption(f"known failures: {error}") from None


def _explore_request(options: argparse.Namespace, patterns: Sequence[str]) -> ExploreRequest | None:
    seed = options.bap_explore_seed
    if options.bap_explore is None:
        if seed is not None or EXPLORE_ID in map(str.lower, patterns):
            option = f"--bap-case={EXPLORE_ID}" if seed is None else "--bap-explore-seed"
            raise BadOption(f"{option} needs --bap-explore=SECONDS, which says how long to search")
        return None
    if seed is not None and not (seed.isascii() and seed.isdigit() and len(seed) <= 20):
        raise BadOption(f"--bap-explore-seed takes the whole number that an earlier run printed, not {seed!r}")
    seconds = _seconds("--bap-explore", options.bap_explore, 0)
    return ExploreRequest(seconds, None if seed is None else int(seed))


def _command(option: str, text: str | None) -> tuple[str, ...]:
    if text is None:
        return ()
    if MASK in text:
        raise BadOption(f"{option} holds {MASK}, which stands for a value that a report left out. Put that value back")
    is_json = text.lstrip().startswith("[")
    try:
        # A shell leaves `~` alone after `=`, where people expect it expanded.
        words = json.loads(text) if is_json else [os.path.expanduser(word) for word in shlex.split(text)]
    except ValueError as error:
        raise BadOption(f"{option} cannot be read as {'a JSON array' if is_json else 'shell words'}: {error}") from None
    if not all(isinstance(word, str) for word in words):
        raise BadOption(f"{option} must be an array of strings")
    if not words or not words[0]:
        raise BadOption(f"{option} is empty")
    if not all(map(_fits_in_argv, words)):
        raise BadOption(f"{option} holds a character that no command line can: a NUL or half a surrogate pair")
    return tuple(words)


def _fits_in_argv(word: str) -> bool:
    try:
        return b"\0" not in os.fsencode(word)
    except UnicodeEncodeError:
        return False


def _capabilities(values: Sequence[str]) -> frozenset[str]:
    optional = [name for name in CAPABILITIES if name != "message.receive"]
    names = [name.strip() for value in values for name in value.split(",")]
    for name in names:
        if name not in optional:
            raise BadOption(f"--bap-without takes one of {', '.join(optional)}; not {name!r}")
    return frozenset(names)


def _assignment(text: str) -> tuple[str, str]:
    """Its errors do not repeat the text, which may be a credential."""
    name, equals, value = text.partition("=")
    is_base64 = equals and not value.strip("=") and name not in (name.upper(), name.lower())
    if is_base64 or not re.fullmatch(r"[\w.-]+", name):
        raise BadOption("--adapter-env takes NAME or NAME=VALUE, and what it was given does not start with a name")
    if not equals and name not in os.environ:
        shown = name if re.fullmatch(r"[A-Z_]+\d?|[a-z_]+_[a-z]+", name) else "the variable that it names"
        raise BadOption(f"--adapter-env without `=` passes on a variable of yours, and {shown} is not set")
    return name, value if equals else os.environ[name]


def _variable_name(text: str) -> str:
    if not text or "=" in text:
        raise BadOption("--adapter-shared-env takes a variable's name alone, and sets the value itself")
    return text


def _seconds(option: str, text: str | None, default: float) -> float:
    if text is None:
        return default
    try:
        seconds = float(text.removesuffix("s"))
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86400:
        raise BadOption(f"{option} takes a number of seconds above 0 and within a day, not {text!r}")
    return seconds


def _directory(option: str, text: str | None) -> str:
    if text == "":
        raise BadOption(f"{option} is empty")
    return os.path.expanduser(text or "")


def _output_file(option: str, text: str | None, cwd: str) -> str | None:
    if text is None:
        return None
    path = os.path.join(cwd, os.path.expanduser(text))
    if os.path.isdir(path):
        raise BadOption(f"{option} takes a file, and {path} is a directory")
    return path
