"""`help` and `version`."""

from harness import PROGRAM
from harness.commands import output
from harness.errors import PROTOCOL_VERSION
from harness.invocation import Invocation

HELP = f"""\
usage: {PROGRAM} [--json] [--log-level error|warn|info|debug] [--patience FACTOR] COMMAND

Messages
  sessions [--all]                          List the team's sessions
  send ID [--summary TEXT] [--reply-to ID] [--body-file PATH]
                                            Send stdin to a session (in a session only)
  whoami                                    Show this session (in a session only)
  inbox [--session ID]                      Show held messages; a session sees only how many
  inbox release [--session ID] --all|ID...  Deliver held messages (in a terminal only)

Profiles and teams (in a terminal, choose with --profile NAME or --team REF|NAME)
  profile init --adapter [NAME=]SPEC        Choose an adapter: an absolute path, a JSON array or a registered name
  profile status|reset|revoke-credentials
  team create --name NAME [--label TEXT] --secret-file PATH
              [--url URL --key KEY --adapter NAME [--force]]
                                            With --url, also write .brigade.json in this checkout
  team join [--label TEXT] [--secret-file PATH | --prompt]
  team members|list|status|leave|reset|revoke-credentials|rotate-secret|revoke-member|transfer

Setting up
  plugin DIR                                Write a Claude Code plugin whose hooks call this command
  rehearse --adapter=CMD [--adapter-setup=CMD] [--keep]
                                            Play two sessions against an adapter, in temporary directories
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
