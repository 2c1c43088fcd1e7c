"""Who may administer a team (4.4.10.m)."""

from __future__ import annotations

from adapter_fs import errors
from adapter_fs.rules import access

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json


class Owner(access.Caller):
    """The team's owner inside the locked store. Everybody else gets one and the same refusal."""

    def check_in(self) -> None:
        try:
            super().check_in()
        except errors.ProtocolError as error:
            raise (refuse_outsider() if error.code == "unauthorized" else error) from None
        check_owner(self)

    def update_team(self, **members: object) -> Json:
        """None removes a member of the team's record."""
        self.team_record = {**self.team_record, **members}
        self.team.save_record(self.team_record)
        return self.team_record


def owner_of(team_record: Json) -> str | None:
    return team_record.get("owner") or team_record.get("created_by")


def check_owner(caller: access.Caller) -> None:
    if owner_of(caller.team_record) != caller.principal_ref:
        raise errors.not_owner()


def refuse_outsider() -> errors.ProtocolError:
    return errors.not_owner()
