"""Connections, deadlines, transactions and locks. psycopg's errors do not leave this module.

The lock order: a write first locks the row in `principals` of everyone whose records it depends on or changes, in one
statement, in order of `principal_ref`. Only then does it read. Under READ COMMITTED each later statement sees all that
the lock's last holder wrote. A send locks two principals, and every other write locks its caller alone.
"""

from __future__ import annotations

import gc
import os
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from adapter_pg.output import log
from adapter_pg.profiles import Profile
from adapter_pg.protocol import Failure, Json, not_authenticated

if TYPE_CHECKING:
    import psycopg

    Connection = psycopg.Connection[Json]
else:
    Connection = object  # psycopg takes most of a command's time to import, so that waits until it is needed.

CONNECT_SECONDS = 5  # For each of the URL's hosts.
# With the wait for the profile's lock, this stays under the 20 s that the protocol gives a command.
COMMAND_SECONDS = 12
# SQLSTATEs: a broken connection, a deadlock, no resources, a shutdown or a timeout, an I/O error, a standby, and the
# timeouts of BEGIN.
TRANSIENT = ("08", "40", "53", "57", "58", "25006", "25P03", "55P03")
# The server frees the locks of a client that went silent, and ends a wait that its client has given up.
BEGIN = """
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '8s';
    SET LOCAL lock_timeout = '12s'
"""


def translate(error: psycopg.Error) -> Failure:
    """The server's own text names hosts, roles and constraints, and quotes values. It goes to stderr alone."""
    import psycopg

    log(error.diag.message_primary or str(error))
    state = error.sqlstate or ""
    # libpq's own errors, such as a refused or a cut connection, have no SQLSTATE.
    if state.startswith(TRANSIENT) or (not state and isinstance(error, psycopg.OperationalError)):
        return Failure("unavailable", "the database is not available")
    if isinstance(error, psycopg.errors.UndefinedTable | psycopg.errors.InsufficientPrivilege):
        return Failure("config", "the database lacks the adapter's schema, or access to it")
    if isinstance(error, psycopg.errors.UndefinedColumn):
        return Failure("config", "the database has an older schema; apply migrate.sql")
    return Failure("internal", "the database refused a statement")


def connect(url: str) -> Connection:
    if not url:
        raise Failure("config", "the profile has no database; run `profile init --force --url URL`")
    deadline = time.monotonic() + COMMAND_SECONDS
    # The import makes many objects and no garbage. Searching them, now and at exit, would add a third to a command.
    gc.disable()
    import psycopg
    from psycopg.rows import dict_row

    if not gc.get_freeze_count():
        gc.freeze()
    gc.enable()
    # psycopg reads times in ISO style only. libpq asks for these as it connects, and leaves the URL's `options` alone.
    os.environ.update(PGDATESTYLE="ISO", PGTZ="UTC")
    outcomes: queue.SimpleQueue[Connection | Exception] = queue.SimpleQueue()

    def attempt() -> None:
        try:
            outcomes.put(
                psycopg.connect(
                    url, autocommit=True, row_factory=dict_row, connect_timeout=CONNECT_SECONDS, client_encoding="UTF8"
                )
            )
        except Exception as error:
            outcomes.put(error)

    # On a thread, since `connect_timeout` starts again for each host, and leaves out the look-up of a name.
    threading.Thread(target=attempt, daemon=True).start()
    try:
        outcome = outcomes.get(timeout=max(deadline - time.monotonic(), 0))
    except queue.Empty:
        outcome = psycopg.errors.ConnectionTimeout("no host answered in time")
    if isinstance(outcome, psycopg.ProgrammingError):  # Not logged, as it quotes the URL.
        raise Failure("config", "the profile's URL is not valid")
    if isinstance(outcome, Exception):
        raise translate(outcome) if isinstance(outcome, psycopg.Error) else outcome
    return outcome


@contextmanager
def guarded(db: Connection, seconds: float) -> Iterator[None]:
    """Every use of a connection goes in here. A stall ends as a cut does, since a timer shuts the socket down.

    `statement_timeout` cannot do that: it needs a server that still answers.
    """
    import socket

    import psycopg

    def cut() -> None:
        with suppress(OSError):
            wire.shutdown(socket.SHUT_RDWR)

    try:
        with socket.socket(fileno=os.dup(db.fileno())) as wire:
            timer = threading.Timer(seconds, cut)
            timer.daemon = True
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
    except psycopg.Error as error:
        raise translate(error) from None


@contextmanager
def connected(profile: Profile) -> Iterator[Connection]:
    """One command's connection."""
    deadline = time.monotonic() + COMMAND_SECONDS
    with closing(connect(profile.url)) as db, guarded(db, deadline - time.monotonic()):
        yield db


@contextmanager
def transaction(db: Connection) -> Iterator[None]:
    db.execute(BEGIN, prepare=False)
    try:
        yield
    except Failure:  # After any other error the connection is closed, which rolls back too.
        db.execute("ROLLBACK")
        raise
    db.execute("COMMIT")


def lock_caller(db: Connection, me: Profile) -> None:
    """NO KEY, because a plain FOR UPDATE would also block whoever checks a foreign key to the row."""
    query = "SELECT FROM principals WHERE principal_ref = %s AND secret_hash = %s FOR NO KEY UPDATE"
    if not db.execute(query, [me.principal_ref, me.secret_hash]).rowcount:
        raise not_authenticated()


def lock_sender_and_recipient(db: Connection, me: Profile, recipient_session_id: str) -> None:
    """Sorted, so that crossed sends queue up and do not deadlock. A session's owner never changes."""
    db.execute(
        """SELECT FROM principals
           WHERE principal_ref IN (%s, (SELECT principal_ref FROM sessions WHERE session_id = %s AND team_ref = %s))
           ORDER BY principal_ref FOR NO KEY UPDATE""",
        [me.principal_ref, recipient_session_id, me.team_ref],
    )


def listen(db: Connection, principal_ref: str) -> None:
    from psycopg import sql

    db.execute(sql.SQL("LISTEN {}").format(sql.Identifier(principal_ref)))


def notify(db: Connection, principal_ref: str) -> None:
    """Wakes a principal's watches. Inside the transaction, it goes out if and only if that commits."""
    db.execute("SELECT pg_notify(%s, '')", [principal_ref])


def one(db: Connection, query: str, parameters: Json | list[object]) -> Json:
    """For a statement that always gives one row."""
    (row,) = db.execute(query, parameters).fetchall()
    return row
