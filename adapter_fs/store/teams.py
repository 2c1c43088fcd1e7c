"""A team's own record, its members, its sessions and their idempotency keys."""

from __future__ import annotations

from adapter_fs import errors, ids
from adapter_fs.store import transaction, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from adapter_fs.aliases import Json, Shape
    from adapter_fs.store.transaction import Transaction

DIGESTED = "sha256="  # No safe ref has this sign, so no team has two names.
TEAM: Shape = {
    **dict.fromkeys(["team_ref", "team_name", "join_secret_sha256", "created_by?", "owner?"], str),
    **dict.fromkeys(["ticket_sha256?", "ticket_ends_at?"], str),
    "secret_version?": int,
}
MEMBER: Shape = {
    **dict.fromkeys(["principal_ref", "human_label?", "status", "joined_at", "last_seen_at?"], str),
    "joined_secret_version?": int,
}
MOVE: Shape = dict.fromkeys(["adapter", "url", "certificate?", "ticket", "recorded_at"], str)
KEY: Shape = {"message_id": str, "fingerprint": str, "recipient_session_id": str, "hop_count": int, "created_at": str}
SESSION: Shape = {
    **dict.fromkeys(["session_id", "session_name", "principal_ref", "activity", "inbound"], str),
    **dict.fromkeys(["lease_until", "last_seen_at", "created_at", "closed_at?"], str),
    **dict.fromkeys(["session_description?", "harness?", "harness_version?", "workspace_label?", "model?"], str),
    **dict.fromkeys(["brigade_version?", "sync_peer?"], str),
    **dict.fromkeys(["lease_seconds", "context_used_tokens?"], int),
}


def team_refs(store: Transaction) -> list[str]:
    names = store.names(f"{store.root}/teams")
    digested = [ref for name in names if name.startswith(DIGESTED) and (ref := ref_behind(store, name))]
    return sorted([*filter(ids.is_path_safe, names), *digested])


def ref_behind(store: Transaction, name: str) -> str | None:
    """That of the team whose directory is named for a digest, unless its record is damaged or in a later format."""

    def check(record: Json) -> None:
        transaction.check_shape(record, {"team_ref": str})
        if directory_name(record["team_ref"]) != name:
            raise ValueError("team_ref is not the one in the path")

    try:
        record = store.read(f"{store.root}/teams/{name}/team.json", check)
    except errors.ProtocolError:
        return None
    return record["team_ref"] if record else None


def teams_of(store: Transaction, principal_ref: str) -> list[Team]:
    """Those that the principal is or was a member of."""
    return [team for ref in team_refs(store) if (team := Team(store, ref)).member(principal_ref)]


def path_component(identifier: str) -> str:
    """The file or directory name of an id that `ids.is_path_safe` has passed."""
    return identifier


def directory_name(team_ref: str) -> str:
    """A team that was taken in has a ref of another backend's choosing. If that is unsafe, a digest stands for it."""
    return path_component(team_ref) if ids.is_path_safe(team_ref) else DIGESTED + ids.sha256_hex(team_ref)


def checker(shape: Shape, id_member: str, identifier: str) -> Callable[[Json], None]:
    """A record must also be the one that its path names, on a file system that ignores case too."""

    def check(record: Json) -> None:
        if record.get("version", 1) != 1:
            raise ValueError("version is no format's")
        values.check(record, shape)
        if path_component(record[id_member]) != path_component(identifier):
            raise ValueError(f"{id_member} is not the one in the path")

    return check


class Team:
    """Each lookup answers None for an id that is unknown, unsafe in a path, or has a damaged record."""

    def __init__(self, store: Transaction, ref: str) -> None:
        self.store = store
        self.ref = ref
        name = directory_name(ref)
        self.directory = f"{store.root}/teams/{name}"
        self.index_directory = f"{store.root}/index/{name}"
        self.path = f"{self.directory}/team.json"
        self.move_path = f"{self.directory}/move.json"

    def record(self) -> Json | None:
        return self.store.read(self.path, checker(TEAM, "team_ref", self.ref))

    def save_record(self, record: Json) -> None:
        self.store.write(self.path, record)

    def move(self) -> Json | None:
        return self.store.read(self.move_path, lambda record: transaction.check_shape(record, MOVE))

    def member_path(self, principal_ref: str) -> str:
        return f"{self.directory}/members/{path_component(principal_ref)}.json"

    def member(self, principal_ref: str) -> Json | None:
        if not ids.is_path_safe(principal_ref):
            return None
        return self.store.read(self.member_path(principal_ref), checker(MEMBER, "principal_ref", principal_ref))

    def members(self) -> list[Json]:
        return [member for ref in self.store.stems(f"{self.directory}/members") if (member := self.member(ref))]

    def save_member(self, member: Json) -> None:
        self.store.write(self.member_path(member["principal_ref"]), member)

    def session_path(self, session_id: str) -> str:
        return f"{self.directory}/sessions/{path_component(session_id)}.json"

    def session(self, session_id: str) -> Json | None:
        if not ids.is_path_safe(session_id):
            return None
        return self.store.read(self.session_path(session_id), checker(SESSION, "session_id", session_id))

    def session_ids(self) -> list[str]:
        return self.store.stems(f"{self.directory}/sessions")

    def sessions(self) -> list[Json]:
        return [session for session_id in self.session_ids() if (session := self.session(session_id))]

    def save_session(self, session: Json) -> None:
        self.store.write(self.session_path(session["session_id"]), session)

    def keys_directory(self, session_id: str) -> str:
        return f"{self.directory}/idem/{path_component(session_id)}"

    def key_path(self, sender: Json, key: str) -> str:
        """Keys belong to the sending session (4.5.4.c)."""
        return f"{self.keys_directory(sender['session_id'])}/{ids.sha256_hex(key)}.json"

    def key_record(self, path: str) -> Json | None:
        return self.store.read(path, lambda record: values.check(record, KEY))
