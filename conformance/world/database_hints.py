"""Guesses at the mistake behind a failure of an adapter on a database, and the texts that give one away."""

import re
from collections.abc import Sequence

from conformance.processes.gateway import PAGE_TEXT
from conformance.processes.transcript import Exchange
from conformance.world.findings import Failure

SERVER_TEXT = re.compile(
    rb"deadlock (detected|found)|violates \w+ constraint|duplicate (key|entry)|SQLSTATE|could not serialize"
    rb"|ECONN[A-Z]+|EPIPE|connection to server at|server closed the connection|connection terminated|dial tcp"
    rb"|socket hang up|too many (clients|connections)|syntax error at|Errno \d+|" + PAGE_TEXT,
    re.IGNORECASE,
)
"""What databases and their drivers say, and adapters do not."""

_BY_OUTPUT = {
    rb"deadlock|40P01": "Two commands took the same locks in opposite orders. Take all of a command's locks at its "
    "start, sorted by id.",
    rb"unique constraint|duplicate (key|entry)|23505": "Two commands both found nothing, and both inserted. Lock the "
    "sender before looking a key up, or catch the violation and read the row that won.",
    rb"could not serialize|40001": "The database asks for the transaction to be run again. Do so, or answer "
    "`unavailable`.",
    rb"too many (clients|connections)|53300": "A server with no connection left is `unavailable`.",
    rb"surrogate|unsupported unicode|invalid byte sequence|22P05|22021": "JSON can spell U+0000 and half a surrogate "
    "pair, and a database may store neither. Refuse such text with `invalid_input` before it gets there.",
}
_BY_RULE = {
    "4.9.a": "A check holds only under a lock that is taken before it and kept until the commit. Have every write "
    "to the same session, member or counter take the same locks, in the same order.",
    "4.9.b": "Subscribe before reading the inbox, and read again if woken during a read. Read all that is "
    "unacknowledged and keep no cursor, since rows need not commit in order.",
    "4.10.a": "Catch the driver's connection errors in one place, around the connect, each query and the commit, and "
    "answer `unavailable`. So too for a reset, an answer that stops part-way, and a gateway's 5xx. Try again by "
    "yourself only what is safe if the first attempt took effect.",
    "4.10.b": "A command can end between any two round trips. Do all that it does in one transaction, any "
    "notification included.",
    "4.10.e": "Handle the errors of the watch's own connection. After each reconnect, subscribe again and then read "
    "the inbox.",
    "4.10.h": "Wait for stdin and SIGTERM apart from any query, and exit without waiting for the backend.",
    "4.4.10.aa": "Write the secret's file first and bind the profile last, once nothing else can fail.",
}
_ABOUT_FORM = ("J.", "4.1.", "4.2.", "4.3.", "4.6.")
_QUOTED = "The error quotes the server or its driver. Log that text to stderr, and give a fixed message (4.3.e)."


def database_hint(failure: Failure, exchanges: Sequence[Exchange]) -> str:
    offender = None if failure.exchange is None else exchanges[failure.exchange]
    failed = [each for each in (offender.racers or [offender] if offender else ()) if each.status]
    output = b"".join(each.stdout.data + each.stderr.data for each in failed if each.status == 1)
    guesses = (hint for pattern, hint in _BY_OUTPUT.items() if re.search(pattern, output, re.IGNORECASE))
    is_race = offender and offender.racers and not failure.hint and not failure.rule.startswith(_ABOUT_FORM)
    hint = next(guesses, _BY_RULE.get(failure.rule) or (_BY_RULE["4.9.a"] if is_race else ""))
    is_quoted = any(SERVER_TEXT.search(each.stdout.data) for each in failed)
    return f"{hint or failure.hint} {_QUOTED}".lstrip() if is_quoted else hint
