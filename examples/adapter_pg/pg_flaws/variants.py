"""Other legal ways to meet an outage."""

from __future__ import annotations

import itertools
import time
from typing import TYPE_CHECKING

from mutants.toolkit import Original

from pg_flaws import RECOVER, TRANSLATE, once_more, pg, variant

if TYPE_CHECKING:
    from collections.abc import Iterator

    import psycopg

    from adapter_pg.arguments import Call
    from adapter_pg.database import Connection
    from adapter_pg.protocol import Failure
    from adapter_pg.watch import Watch


@variant("retries-registrations", replaces="adapter_pg.cli:as_member", covers="4.10.j")
def register_again(original: Original[object], call: Call, verb: object, *rest: object) -> object:
    """Runs a new session's registration again after a lost connection, which may leave a second session."""
    is_new = call.verb == "session register" and not getattr(rest[0], "resume_id", None)
    return once_more(original, call, verb, *rest) if is_new else original(call, verb, *rest)


@variant("ends-with-every-outage", replaces=RECOVER, covers="4.10.e")
def give_up(watch: Watch, failure: Failure) -> None:
    """Ends its watch with a fatal `unavailable` whenever the connection is lost."""
    raise failure


@variant("like-the-rest-adapter", replaces=RECOVER, covers=["4.10.d", "4.10.e"])
def retry_slowly(watch: Watch, failure: Failure) -> Connection | None:
    """Meets an outage as the upstream's REST adapter does: it backs off up to 30 s, and `close` is fatal."""
    for seconds in itertools.chain((1, 2, 5, 10), itertools.repeat(30)):
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            while watch.commands:
                if watch.commands.popleft()["type"] == "close":
                    raise failure
                pg.watch.report(watch, failure)
            if watch.is_done:
                return None
            watch.bell.wait(left)
        try:
            return pg.watch.connect_and_listen(watch)
        except pg.protocol.Failure as again:
            if again.code != "unavailable":
                raise
    return None


@variant("quotes-the-driver", replaces=TRANSLATE, covers="4.10.i")
def pass_the_text_on(original: Original[Failure], error: psycopg.Error) -> Failure:
    """Puts libpq's own words about a lost connection in its error."""
    return pg.protocol.Failure(original(error).code, str(error)) if not error.sqlstate else original(error)


@variant("leave-locks-no-profile", replaces="adapter_pg.profiles:locked", only="team leave", covers="4.9.c")
def take_no_lock(name: str) -> Iterator[None]:
    """Leaves without the profile's lock, so a join at that moment may be in the database and not in the profile."""
    yield
