"""`help` and `version`."""

from bap_harness import PROGRAM
from bap_harness.commands import output
from bap_harness.errors import PROTOCOL_VERSION
from bap_harness.invocation import Invocation

HELP = f"""\
usage: {PROGRAM} [--json] [--log-level error|warn|info|debug] [--patience FACTOR] COMMAND

In a session
  send ID [--summary TEXT] [--reply-to ID] [--body-file PATH]
                                            Send stdin, or a file under the working directory, to a session
  whoami                                    Show this session

Anywhere (in a terminal, choose with --profile NAME or --team REF|NAME)
  sessions [--all]                          List the team's sessions
  inbox [--session ID]                      Show what waits; a session sees only how many are held
  team members|list|status, profile status

In a terminal
  inbox release [--session ID] --all|ID...  Deliver held messages
  profile init --adapter [NAME=]SPEC        Choose an adapter: an absolute path, a JSON array or a registered name
  profile reset|revoke-credentials
  team create --name NAME [--label TEXT] --secret-file PATH
              [--url URL --key KEY --adapter NAME [--force]]
                                            With --url, also write .brigade.json in this checkout
  team join [--label TEXT] [--secret-file PATH | --prompt]
  team leave|reset|revoke-credentials|rotate-secret|revoke-member|transfer
  plugin DIR                                Write a Claude Code plugin whose hooks call this command
  rehearse --adapter=CMD [--adapter-init=WORDS] [--adapter-env=NAME[=VALUE]]... [--adapter-setup=CMD] [--keep]
                                            Play two sessions against an adapter, in temporary directories

Other
  hook session-start|prompt|session-end     What the plugin runs
  watch [--sink FILE]                       What the session-start hook starts
  help, version"""


def version() -> str:
    from importlib import metadata

    try:
        return metadata.version("bap-conformance")
    except metadata.PackageNotFoundError:
        return "0.0.0"


def show_help(call: Invocation, _: list[str]) -> None:
    output.answer(call, {"help": HELP}, [HELP])


def show_version(call: Invocation, _: list[str]) -> None:
    result = {"version": version(), "protocol_version": PROTOCOL_VERSION}
    output.answer(call, result, [f"{PROGRAM} {result['version']} (BAP/{PROTOCOL_VERSION})"])
