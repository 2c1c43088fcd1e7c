"""The local half of a principal: `profile.json` and `credential.json` in the configuration directory."""

from __future__ import annotations

import os
import stat

from adapter_fs import clock, errors, ids
from adapter_fs.store import disk, journal, transaction
from adapter_fs.wire import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json, Shape
    from adapter_fs.invocation import Call
    from adapter_fs.store.transaction import Transaction

MAX_FILE_BYTES = 1 << 20
PROFILE: Shape = dict.fromkeys(["adapter?", "team_ref?", "team_name?", "principal_ref?", "human_label?"], str)
CREDENTIAL: Shape = {"principal_ref": str, "last_team_ref?": str}


class Identity:
    """Who a joined profile says it is. Only the store knows whether that is still so."""

    def __init__(self, team_ref: str, principal_ref: str) -> None:
        self.team_ref = team_ref
        self.principal_ref = principal_ref


def profiles_directory(call: Call) -> str:
    return f"{call.config_dir}/profiles"


def directory(call: Call) -> str:
    return f"{profiles_directory(call)}/{call.profile_name}"


def profile_path(call: Call) -> str:
    return f"{directory(call)}/profile.json"


def credential_path(call: Call) -> str:
    return f"{directory(call)}/credential.json"


def note_path(call: Call) -> str:
    """Names the store while a commit of that store, which changes this profile too, is unfinished."""
    return f"{profiles_directory(call)}/.{call.profile_name}.unfinished"


class Locked(transaction.Transaction):
    def __init__(self, call: Call) -> None:
        super().__init__(profiles_directory(call), call.log)
        self.note = note_path(call)

    def on_entry(self) -> None:
        note = transaction.read_file(self.note) or b""
        root = os.fsdecode(note[:-1])
        if note.endswith(b"\n") and journal.is_unfinished(root):  # No commit begins until its note is whole.
            with transaction.Transaction(root, self.log):
                pass
        disk.unlink(self.note)


def locked(call: Call) -> Transaction:
    """Held by whoever changes a profile, and taken before the store's lock."""
    return Locked(call)


def recover(call: Call) -> None:
    """A profile is read without a lock, so a change to it that was cut short must be settled first."""
    if os.path.exists(note_path(call)) or journal.is_unfinished(profiles_directory(call)):
        with locked(call):
            pass


def read_private_file(path: str) -> bytes | None:
    try:
        check_private(path, os.lstat(path))
        return transaction.read_file(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        raise errors.config("unreadable", "a profile file cannot be read", path=path) from None


def check_private(path: str, status: os.stat_result) -> None:
    faults = (
        (stat.S_ISLNK(status.st_mode), "symlink", "is a symbolic link"),
        (not stat.S_ISREG(status.st_mode), "not_regular", "is not a regular file"),
        (status.st_mode & 0o077, "insecure_mode", "is open to other users"),
        (status.st_uid != os.geteuid(), "foreign_owner", "belongs to another user"),
        (status.st_size > MAX_FILE_BYTES, "too_large", "is too large"),
    )
    for found, reason, complaint in faults:
        if found:
            raise errors.config(reason, f"a profile file {complaint}", path=path)


def encode_profile(profile: Json) -> bytes:
    return transaction.encode_record(profile)


def decode_profile(data: bytes) -> Json:
    return transaction.decode_record(data)


def load_profile(call: Call) -> Json | None:
    data = read_private_file(profile_path(call))
    if data is None:
        return None
    try:
        profile = decode_profile(data)
        check_version(call, profile)
        transaction.check_shape(profile, PROFILE)
    except (ValueError, RecursionError):
        raise damaged(call, profile_path(call)) from None
    if not profile.get("adapter"):
        raise errors.config("required", "the profile names no adapter", field="adapter")
    return profile


def check_version(call: Call, profile: Json) -> None:
    transaction.refuse_later_version(profile, profile_path(call))
    if profile.get("version") != 1:
        raise errors.config("unsupported_version", "the profile's version is not 1", path=profile_path(call))


def load_credential(call: Call) -> Json | None:
    data = read_private_file(credential_path(call))
    if data is None:
        return None
    try:
        credential = transaction.decode_record(data)
        transaction.refuse_later_version(credential, credential_path(call))
        transaction.check_shape(credential, CREDENTIAL)
    except (ValueError, RecursionError):
        raise damaged(call, credential_path(call)) from None
    if not ids.is_path_safe(credential["principal_ref"]):
        raise damaged(call, credential_path(call))
    return credential


def damaged(call: Call, path: str) -> errors.ProtocolError:
    call.log.write("error", "damaged file", path=path)
    return errors.config("malformed_json", "a profile file is damaged", profile=call.profile_name, path=path)


def save_profile(call: Call, changes: Transaction, profile: Json) -> None:
    announce(call, changes)
    changes.write_bytes(profile_path(call), encode_profile(codec.without_none(profile)))


def save_credential(call: Call, changes: Transaction, credential: Json) -> None:
    announce(call, changes)
    changes.write(credential_path(call), credential)


def delete(call: Call, changes: Transaction) -> None:
    """The whole directory, with whatever a harness keeps there. If it is a link, only our own files go with it."""
    announce(call, changes)
    changes.delete_tree(profile_path(call))
    changes.delete_tree(credential_path(call))
    changes.delete_tree(directory(call))


def announce(call: Call, changes: Transaction) -> None:
    if not isinstance(changes, Locked):
        changes.leave_note(note_path(call))


def new_profile(now: int) -> Json:
    return {"version": 1, "adapter": "fs", "secret_store": "file", "created_at": clock.format_time(now)}


def new_credential(profile: Json, now: int) -> Json:
    """A profile remembers its principal, so one whose credential was revoked gets the same one back."""
    remembered = profile.get("principal_ref", "")
    principal_ref = remembered if ids.is_path_safe(remembered) else ids.new_principal_ref()
    return {"principal_ref": principal_ref, "created_at": clock.format_time(now)}


def state_of(profile: Json | None, credential: Json | None) -> str:
    if profile is None:
        return "unconfigured"
    if credential is None:
        return "unauthenticated"
    return "joined" if profile.get("team_ref") else "not_member"


def status(call: Call) -> Json:
    profile = load_profile(call)
    credential = load_credential(call) if profile else None
    return codec.without_none(
        {
            "name": call.profile_name,
            "state": state_of(profile, credential),
            "team_ref": (profile or {}).get("team_ref") or None,
            "team_name": (profile or {}).get("team_name") or None,
            "principal_ref": (credential or {}).get("principal_ref"),
            "human_label": (profile or {}).get("human_label") or None,
        }
    )


def require_profile(call: Call) -> Json:
    profile = load_profile(call)
    if profile is None:
        raise errors.config("profile_missing", "no such profile: create or join a team", profile=call.profile_name)
    return profile


def require_credential(call: Call) -> Json:
    credential = load_credential(call)
    if credential is None:
        raise errors.unauthenticated()
    return credential


def no_team_bound() -> errors.ProtocolError:
    return errors.config("no_team_bound", "the profile is bound to no team: create or join one")


def require_identity(call: Call) -> Identity:
    profile = require_profile(call)
    credential = require_credential(call)
    if not profile.get("team_ref"):
        raise no_team_bound()
    return Identity(profile["team_ref"], credential["principal_ref"])
