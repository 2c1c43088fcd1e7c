"""The grammar of the command line."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from cardstore.actors import KINDS, Actor, Human
from cardstore.cli import verbs
from cardstore.locks import DEFAULT_ATTEMPTS
from cardstore.stages import LOCATIONS


def parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    add = common.add_argument
    add("--root", default=".devflow", metavar="DIR", help="where the cards are (default: .devflow)")
    add("--json", action="store_true", help="print one JSON object")
    add("--by", type=actor, default=Human(), metavar="ACTOR", help="human[:NAME], agent[:SESSION] or command[:NAME]")
    add("--events", action="store_true", help="print the store's events on stderr")
    add("--lock-attempts", type=count, default=DEFAULT_ATTEMPTS, metavar="N", help="tries for commit.lock, 20 ms apart")

    top = argparse.ArgumentParser(prog="cardstore", description="Task cards as directories.")
    commands = top.add_subparsers(required=True, metavar="VERB")

    def verb(name: str, run: verbs.Verb, summary: str, *, takes_id: bool = True) -> Callable[..., object]:
        command = commands.add_parser(name, parents=[common], help=summary, description=summary)
        command.set_defaults(verb=run)
        if takes_id:
            command.add_argument("id", metavar="ID")
        return command.add_argument

    add_to = verb("create", verbs.create, "make a card", takes_id=False)
    add_to("title", metavar="TITLE")
    add_to("--body", type=content, metavar="FILE", help="its Markdown; - is stdin")
    add_to("--slug", help="the id's words (default: from the title)")
    add_to("--parent", metavar="ID")

    verb("show", verbs.show, "print a card")
    verb("history", verbs.history, "print a card's journal")
    verb("board", verbs.board, "print the cards by stage", takes_id=False)
    add_to = verb("list", verbs.list_cards, "print the cards by id", takes_id=False)
    add_to("--stage", choices=LOCATIONS)
    add_to("--parent", metavar="ID")

    add_to = verb("move", verbs.move, "move a card to another stage")
    add_to("to", choices=LOCATIONS)
    add_to("--rev", type=count, metavar="N", help="the revision that you saw (default: the current one)")
    add_to("--reason", help="needed for rework")
    add_to("--gate", action="append", default=[], choices=verbs.GATES, help="a policy that may veto; repeatable")
    add_to("--approved-by", type=actor, metavar="ACTOR", help="recorded with the move")

    add_to = verb("attach", verbs.attach, "record an artifact: --path, or else --kind and --content")
    add_to("--rev", type=count, metavar="N", help="the revision that you saw (default: the current one)")
    add_to("--path", help="relative to the card's directory")
    add_to("--kind")
    add_to("--content", type=content, metavar="FILE", help="- is stdin")

    add_to = verb("claim", verbs.claim, "take a card")
    add_to("--stale-after-ms", type=count, metavar="MS", help="take over a claim whose heartbeat is older")
    for add_to in (
        verb("heartbeat", verbs.heartbeat, "show that your claim is alive"),
        verb("release", verbs.release, "give up your claim"),
    ):
        add_to("--at", metavar="TIME", help="only the claim made at this time, as `claim` printed it")
    verb("holder", verbs.holder, "print who holds a card")
    verb("archive", verbs.archive, "move done cards to the archive", takes_id=False)
    return top


def actor(text: str) -> Actor:
    kind, colon, label = text.partition(":")
    if kind not in KINDS or (colon and not label):
        raise argparse.ArgumentTypeError(f"takes human[:NAME], agent[:SESSION] or command[:NAME], not {text!r}")
    return KINDS[kind](label) if label else KINDS[kind]()


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"takes a whole number, not {text!r}")
    return int(text)


def content(name: str) -> str:
    try:
        return (sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()).decode("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {name!r} as UTF-8 text: {error}") from None
