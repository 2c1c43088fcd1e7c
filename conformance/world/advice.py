"""The advice that any exchange can go against. Each finding is a rule, what happened and where, for a note."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from conformance.processes.command_runner import CommandRunner
from conformance.processes.directories import entries_under
from conformance.processes.transcript import Exchange
from conformance.processes.watch import Watch
from conformance.protocol.constants import DELIVERY_SECONDS, MAX_EVENT_BYTES, UPSTREAM_FAILS, UPSTREAM_NEEDS
from conformance.protocol.join_secrets import PREFIX
from conformance.world.database_hints import SERVER_TEXT
from conformance.world.leaks import windows_of

Finding = tuple[str, str, Exchange | None]

# A pattern in a help text, such as `brg1.<team_ref>.<secret>`, is not of this shape.
_SECRET_SHAPED = re.compile(re.escape(PREFIX.encode()) + rb"[\w-]+\.[\w-]+")


def not_followed(
    runner: CommandRunner, watches: Sequence[Watch], root: Path, secret_files: Sequence[Path], tickets: Sequence[str]
) -> Iterator[Finding]:
    """`root` holds the case's directories; `secret_files` and `tickets` are the secrets that may be on disk there."""
    yield from _on_framing(runner.transcript.exchanges)
    yield from _on_repeats(runner.transcript.exchanges)
    yield from _on_watches(watches)
    for each in runner.transcript.exchanges:
        if each.faults and each.status and SERVER_TEXT.search(each.stdout.data):
            yield "4.10.i", "an error quotes the backend's driver; log that to stderr, and give a fixed message", each
    yield from _on_lookalikes(runner.transcript.exchanges, root, secret_files, tickets)


def _on_framing(exchanges: Sequence[Exchange]) -> Iterator[Finding]:
    for each in (exchange for exchange in exchanges if exchange.has_envelope):
        if not each.stdout.data.startswith(b"{"):
            yield "4.1.l", f"stdout has white space ahead of the envelope; {UPSTREAM_FAILS}", each
        if not each.stdout.data.endswith(b"}\n"):
            yield "4.1.l", f"the envelope is not followed by exactly one line feed; {UPSTREAM_FAILS}", each


def _on_repeats(exchanges: Sequence[Exchange]) -> Iterator[Finding]:
    for first, second in itertools.pairwise(exchanges):
        is_repeat = (first.principal, first.words, first.stdin) == (second.principal, second.words, second.stdin)
        is_idempotent = first.verb in ("session close", "message ack") and first.status == second.status == 0
        if is_repeat and is_idempotent and first.stdout.data != second.stdout.data:
            yield "4.3.j", f"a repeated `{first.verb}` was answered in other bytes; {UPSTREAM_FAILS}", second


def _on_watches(watches: Sequence[Watch]) -> Iterator[Finding]:
    for watch in watches:
        if watch.log.longest_line > MAX_EVENT_BYTES:
            yield "4.4.9.m", f"a watch did not keep its lines within 1 MiB; {UPSTREAM_NEEDS}", watch.exchange
        if watch.log.has_unknown_event:
            what = f"a watch emitted a kind of event that the protocol does not list; {UPSTREAM_FAILS}"
            yield "4.4.9.o", what, watch.exchange
        if watch.slowest_delivery > DELIVERY_SECONDS:
            what = f"a watch took over {DELIVERY_SECONDS:g} s to emit a new message; {UPSTREAM_FAILS}"
            yield "4.4.9.n", what, watch.exchange


def _on_lookalikes(
    exchanges: Sequence[Exchange], root: Path, secret_files: Sequence[Path], tickets: Sequence[str]
) -> Iterator[Finding]:
    """Text that looks like a join secret, but for what the suite gave the adapter or asked it for."""
    given = [*(exchange.stdin for exchange in exchanges), *(ticket.encode() for ticket in tickets)]
    # A database may put another value right behind one of these.
    ours = tuple({text for data in given for text in _SECRET_SHAPED.findall(data)})

    def has_lookalike(data: bytes) -> bool:
        return any(not text.startswith(ours) for text in _SECRET_SHAPED.findall(data))

    shaped = f"holds text that is shaped like a join secret; {UPSTREAM_FAILS}"
    for exchange in (each for each in exchanges if each.is_adapter):
        for name, capture in exchange.streams_without_secrets().items():
            if exchange.verb == "describe" and PREFIX.encode() in capture.data:
                yield "4.5.14.c", f"{name} of `describe` holds `{PREFIX}`; {UPSTREAM_FAILS}", exchange
            elif has_lookalike(capture.data):
                yield "4.5.14.c", f"{name} {shaped}", exchange
    exempt = set(map(str, secret_files))
    for entry in entries_under(root):
        if entry.path not in exempt and any(map(has_lookalike, windows_of(entry))):
            yield "4.5.14.c", f"the file {os.path.relpath(entry.path, root)} {shaped}", None
            return
