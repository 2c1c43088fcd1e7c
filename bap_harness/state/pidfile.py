"""Keeps each host process to one watcher."""

import os
from contextlib import suppress
from typing import NamedTuple

from bap_harness import clock, files
from bap_harness.host import process

MOST_BYTES = 4096
STOP_SECONDS = 2.0


class Holder(NamedTuple):
    pid: int
    start_token: str
    brigade_session_id: str
    socket_path: str
    token_sha256: str

    @property
    def alive(self) -> bool:
        return process.start_token(self.pid) == self.start_token

    def serves(self, session_id: str, socket_path: str, token_sha256: str) -> bool:
        return (self.brigade_session_id, self.socket_path, self.token_sha256) == (session_id, socket_path, token_sha256)

    def ask_to_stop(self, *, force: bool = False) -> None:
        import signal

        with suppress(ProcessLookupError):
            if self.alive:
                os.kill(self.pid, signal.SIGKILL if force else signal.SIGTERM)

    def stop(self, seconds: float = STOP_SECONDS) -> None:
        """One that lingers is killed, or it might close a session that its successor has resumed."""
        for force in (False, True):
            self.ask_to_stop(force=force)
            if clock.wait_until(lambda: not self.alive, seconds):
                return


def token_hash(token: str) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(token)).hexdigest() if token else ""


class Pidfile:
    def __init__(self, state_dir: str, host_pid: int) -> None:
        self.path = f"{state_dir}/watchers/{host_pid}.json"

    def read(self) -> Holder | None:
        if (document := files.read_private_object(self.path, MOST_BYTES)) is None:
            return None
        if type(pid := document.get("pid")) is not int or pid <= 0:
            raise files.UnusableFile(self.path, "malformed")
        return Holder(pid, *(files.text_at(document, name) for name in Holder._fields[1:]))

    def last_holder(self) -> Holder | None:
        try:
            return self.read()
        except files.UnusableFile:
            return None

    def live_holder(self) -> Holder | None:
        return holder if (holder := self.last_holder()) and holder.alive else None

    def claim(self, claimant: Holder, stop_seconds: float = STOP_SECONDS) -> bool:
        """False if a live watcher already does the same job. Any other is stopped."""
        with files.locked(f"{os.path.dirname(self.path)}/.lock"):
            holder = self.read()
            job = claimant.brigade_session_id, claimant.socket_path, claimant.token_sha256
            if holder and holder.alive and holder.serves(*job):
                return False
            # Written first: the holder then sees that its session is handed over, and leaves it open.
            files.write_object(self.path, claimant._asdict())
        if holder:
            holder.stop(stop_seconds)
        return True

    def remove_if_held_by(self, holder: Holder) -> None:
        if self.last_holder() == holder:
            files.remove(self.path)


def hosts_watching(state_dir: str, session_id: str) -> set[int]:
    """The host processes that have a live watcher for this session."""
    pids = files.pids_in(f"{state_dir}/watchers")
    holders = {pid: Pidfile(state_dir, pid).live_holder() for pid in pids}
    return {pid for pid, holder in holders.items() if holder and holder.brigade_session_id == session_id}
