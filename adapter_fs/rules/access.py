"""Who may touch what (4.5.6 and 4.5.7)."""

from __future__ import annotations

from adapter_fs import errors, invocation
from adapter_fs.store import schedule, teams, transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self

    from adapter_fs.aliases import Json, WhileWaiting
    from adapter_fs.invocation import Call
    from adapter_fs.profiles import Identity
    from adapter_fs.store.teams import Team


class Store(transaction.Transaction):
    """The store of this call, swept on entry unless told otherwise."""

    def __init__(self, call: Call, sweep: bool = True, while_waiting: WhileWaiting | None = None) -> None:
        super().__init__(invocation.store_root(call), call.log, while_waiting)
        self.sweep = sweep

    def on_entry(self) -> None:
        if self.sweep:
            schedule.sweep_if_due(self)


class Caller:
    """An active member inside the locked store. `with` commits its changes, unless the block raises."""

    team_record: Json
    member: Json

    def __init__(self, call: Call, identity: Identity, store: Store | None = None) -> None:
        self.call = call
        self.principal_ref = identity.principal_ref
        self.store = store or Store(call)
        self.team = teams.Team(self.store, identity.team_ref)

    def __enter__(self) -> Self:
        self.store.__enter__()
        try:
            self.check_in()
        except BaseException as error:
            self.store.__exit__(type(error))
            raise
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.store.__exit__(failure)

    def check_in(self) -> None:
        self.team_record = require_team(self)
        self.member = require_membership(self)

    @property
    def now(self) -> int:
        return self.store.now


def require_team(caller: Caller) -> Json:
    record = caller.team.record()
    if record is None:
        raise errors.unauthorized()
    return record


def require_membership(caller: Caller) -> Json:
    member = active_member(caller.team, caller.principal_ref)
    if member is None:
        raise errors.unauthorized()
    return member


def is_active(member: Json) -> bool:
    return bool(member["status"] == "active")


def active_member(team: Team, principal_ref: str) -> Json | None:
    member = team.member(principal_ref)
    return member if member and is_active(member) else None


def team_session(caller: Caller, session_id: str) -> Json:
    """Any session of the caller's team."""
    session = caller.team.session(session_id)
    if session is None:
        raise errors.not_found()
    return session


def check_ownership(caller: Caller, session: Json) -> None:
    if session["principal_ref"] != caller.principal_ref:
        raise errors.not_found()


def owned_session(caller: Caller, session_id: str) -> Json:
    session = team_session(caller, session_id)
    check_ownership(caller, session)
    return session


def is_closed(session: Json) -> bool:
    return "closed_at" in session


def check_open(session: Json) -> None:
    if is_closed(session):
        raise errors.conflict("session_closed", "the session is closed")
