"""`claim.json`: who works on a card. Whoever changes an existing claim holds `commit.lock`."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cardstore import entries, files, journal, times
from cardstore.actors import KINDS, Actor
from cardstore.entries import ClaimExpired
from cardstore.errors import BadArgument, BrokenFile, Refused
from cardstore.locks import commit_lock, turn

NAME = "claim.json"


class Claim(Struct, frozen=True, rename="camel"):
    owner: Actor
    at: str
    heartbeat_at: str


class ClaimRefused(Refused):
    """The claim is another's or, if `holder` is None, nobody's."""

    def __init__(self, card_id: str, holder: Claim | None) -> None:
        state = f"held by {holder.owner}, last seen {holder.heartbeat_at or 'never'}" if holder else "not claimed"
        super().__init__(None, f"{card_id} is {state}")
        self.args = (card_id, holder)
        self.holder = holder


@dataclass
class Lease:
    """A claim, in the hands of its owner. `at` tells it from a later claim of the same owner; None matches any."""

    directory: Path
    owner: Actor
    at: str | None
    lock_attempts: int
    _released: bool = field(default=False, init=False)

    def heartbeat(self) -> Claim:
        """Raises ClaimRefused after a release or a takeover."""
        with turn(self.directory):
            self._own_claim()
            with commit_lock(self.directory, self.lock_attempts):
                claim = replace(self._own_claim(), heartbeat_at=times.now())
                files.replace(self.directory / NAME, encode(claim))
        return claim

    def release(self) -> bool:
        """False if the claim was no longer this one, in which case nothing changes."""
        with turn(self.directory):
            try:
                self._own_claim()
                with commit_lock(self.directory, self.lock_attempts):
                    self._own_claim()
                    (self.directory / NAME).unlink(missing_ok=True)
            except ClaimRefused:
                return False
            self._released = True
        return True

    def covers(self, claim: Claim) -> bool:
        return not self._released and claim.owner == self.owner and self.at in (None, claim.at)

    def _own_claim(self) -> Claim:
        claim = read(self.directory)
        if claim is None or not self.covers(claim):
            raise ClaimRefused(self.directory.name, claim)
        return claim


def read(directory: Path) -> Claim | None:
    path = directory / NAME
    try:
        members = entries.parse_json(path.read_bytes().decode())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError as error:
        raise BrokenFile(path, None, str(error)) from None
    match members:
        case {"owner": {"kind": str(kind)} as owner} if kind in KINDS:
            # Only the kind is required. An owner whose name no journal could hold must still be evictable.
            named = {key: value for key, value in owner.items() if isinstance(value, str) and value}
            at, heartbeat_at = (_text(members.get(key)) for key in ("at", "heartbeatAt"))
            return Claim(msgspec.convert(named, Actor), at, heartbeat_at)
    raise BrokenFile(path, None, f"`owner` must have a `kind` that is one of {', '.join(KINDS)}")


def encode(claim: Claim) -> bytes:
    try:
        members = msgspec.to_builtins(claim)
        msgspec.convert(members, Claim)
        return f"{json.dumps(members, ensure_ascii=False, indent=2)}\n".encode()
    except (ValueError, TypeError) as error:
        raise BadArgument(f"{NAME} cannot hold this claim: {error}") from None


def is_stale(claim: Claim, now: str, stale_after_ms: float | None) -> bool:
    return stale_after_ms is not None and times.milliseconds_between(claim.heartbeat_at, now) > stale_after_ms


def take(directory: Path, owner: Actor, stale_after_ms: float | None, lock_attempts: int) -> Claim:
    while True:
        now = times.now()
        if files.create(directory / NAME, encode(claim := Claim(owner, now, now))):
            return claim
        if (holder := read(directory)) is None:
            if (directory / NAME).is_symlink():
                raise BrokenFile(directory / NAME, None, "it is a link to nothing")
            continue  # It was released just now.
        if not is_stale(holder, now, stale_after_ms):
            raise ClaimRefused(directory.name, holder)
        try:
            with commit_lock(directory, lock_attempts):
                if taken := _take_over(directory, owner, stale_after_ms):
                    return taken
        except Refused as refusal:
            if refusal.code == "write-contended":
                raise ClaimRefused(directory.name, holder) from refusal
            raise


def _take_over(directory: Path, owner: Actor, stale_after_ms: float | None) -> Claim | None:
    """None if there is no claim any more. The journal comes first, so that no eviction goes unrecorded."""
    holder, now = read(directory), times.now()
    if holder is None:
        return None
    if not is_stale(holder, now, stale_after_ms):
        raise ClaimRefused(directory.name, holder)
    record_eviction(directory, holder, claim := Claim(owner, now, now))
    files.replace(directory / NAME, encode(claim))
    return claim


def record_eviction(directory: Path, old: Claim, new: Claim) -> None:
    current = journal.read(directory)
    journal.append(current, ClaimExpired(current.state.revision + 1, new.at, old.owner, new.owner))


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
