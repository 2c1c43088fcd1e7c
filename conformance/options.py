"""The suite's options, as argparse takes them. It imports nothing of ours, since `pytest_bap` reads it by its path."""

from typing import Any

OPTIONS: dict[str, dict[str, Any]] = {
    "--adapter": {"metavar": "CMD", "help": "run the BAP/1 suite on this command: shell words, or a JSON array"},
    "--bap-server": {"metavar": "URL", "help": "in place of --adapter: run the suite on this REST server directly"},
    "--bap-server-token": {"metavar": "NAME", "help": "send your variable of this name as Brigade-Create-Token"},
    "--adapter-env": {
        "metavar": "NAME[=VALUE]",
        "action": "append",
        "help": "an extra variable for the adapter, with your own value unless one is given; repeatable",
    },
    "--adapter-shared-env": {
        "metavar": "NAME",
        "action": "append",
        "help": "set this variable to a directory that all principals of a case share",
    },
    "--adapter-init": {"metavar": "WORDS", "help": "run through the adapter on each blank profile: profile init ..."},
    "--adapter-backend": {
        "metavar": "[NAME=]HOST:PORT",
        "action": "append",
        "help": "a backend's address; {backend}, or {NAME}, in the other options then stands for a relay that can make "
        "it fail; repeatable",
    },
    "--adapter-setup": {"metavar": "CMD", "help": "makes a principal a member, where that is managed elsewhere"},
    "--adapter-teardown": {"metavar": "CMD", "help": "removes a principal when its case is over"},
    "--adapter-rebind": {
        "metavar": "CMD",
        "help": "points a principal's profile at the team_ref given on stdin; `none` if its credential alone decides",
    },
    "--adapter-revoke": {
        "metavar": "CMD",
        "help": "removes a principal from its team, where that is managed elsewhere",
    },
    "--adapter-accounts": {
        "metavar": "N",
        "help": "use at most N principals, and lend them to the cases; {account} in --adapter-init and the hooks then "
        "stands for a principal's number, from 1 to N",
    },
    "--adapter-timeout": {"metavar": "S", "help": "the deadline for one command or request, in seconds (default 20)"},
    "--adapter-poll-interval": {"metavar": "S", "help": "how often a polling watch polls, if less than every 2.5 s"},
    "--bap-case": {"metavar": "IDS", "action": "append", "help": "run only these cases: ids or globs, as C-12,C-2*"},
    "--bap-without": {
        "metavar": "CAPABILITY",
        "action": "append",
        "help": "leave an advertised capability untested, such as an adapter-defined team.admin",
    },
    "--bap-slow": {"action": "store_true", "help": "also run the cases that wait up to 2 minutes"},
    "--bap-soak": {"action": "store_true", "help": "also run the cases that wait up to 15 minutes"},
    "--bap-explore": {"metavar": "SECONDS", "help": "also try random command sequences for this long"},
    "--bap-explore-seed": {"metavar": "N", "help": "play the sequences of the run that printed this seed"},
    "--bap-known-failures": {"metavar": "FILE", "help": "the cases that must fail, one id a line"},
    "--bap-write-known-failures": {"metavar": "FILE", "help": "bring that file up to date with this run"},
    "--bap-json": {"metavar": "FILE", "help": "write the report as JSON"},
    "--bap-repro": {"metavar": "DIR", "help": "write each failed case as a script that replays it without the suite"},
    "--bap-html": {"metavar": "FILE", "help": "write the report as one self-contained web page"},
}
