"""Stores for `benchmarks.adapter`, written straight to disk in the plain layout, and the installed command on them."""

import hashlib
import json
import os
import subprocess
import sysconfig
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adapter_fs import clock, ids

PROGRAM = os.path.join(sysconfig.get_path("scripts"), "brigade-adapter-fs")
BODY = "A sentence of about the length that one agent would send to another. " * 3
HOUR = 3600 * clock.SECOND


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    stdout: bytes


def timed(command: Sequence[str], env: dict[str, str], stdin: bytes = b"") -> Timing:
    started = time.perf_counter()
    with subprocess.Popen(command, env=env, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin
        assert child.stdout
        child.stdin.write(stdin)
        child.stdin.close()
        stdout = child.stdout.read()
        cpu = cpu_at_exit(child)
    return Timing(time.perf_counter() - started, cpu, stdout)


def cpu_at_exit(child: subprocess.Popen[bytes]) -> float:
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Session:
    id: str
    principal: str
    home: Path

    @property
    def env(self) -> dict[str, str]:
        """Nothing else, so that the interpreter also caches its bytecode as it does for users."""
        home = str(self.home)
        return {"BRIGADE_CONFIG_DIR": home, "BRIGADE_FS_ROOT": f"{home}/store", "BRIGADE_PROFILE": self.principal}

    def command(self, verb: str) -> list[str]:
        return [PROGRAM, *verb.split(), "--session", self.id]

    def run(self, verb: str, request: object = None) -> Timing:
        return timed(self.command(verb), self.env, b"" if request is None else json.dumps(request).encode())

    def send(self, recipient: "Session", body: str = BODY, key: str | None = None) -> Timing:
        request = {"sender_session_id": self.id, "recipient_session_id": recipient.id, "body": body}
        return timed([PROGRAM, "message", "send"], self.env, json.dumps(request | {"idempotency_key": key}).encode())

    def watch(self) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return subprocess.Popen(self.command("message watch"), env=self.env, stdin=pipe, stdout=pipe, bufsize=0)


class Team:
    def __init__(self, home: Path) -> None:
        self.home, self.ref = home, ids.mint()
        self.directory = home / "store" / "teams" / self.ref
        self.time = clock.format_time(clock.now())
        self._put("team.json", team_ref=self.ref, team_name="bench", join_secret_sha256="", created_at=self.time)

    def add_principal(self, sessions: int = 1) -> list[Session]:
        ref = ids.mint()
        profile = self.home / "profiles" / ref
        put(f"{profile}/profile.json", {"version": 1, "adapter": "fs", "team_ref": self.ref, "principal_ref": ref})
        put(f"{profile}/credential.json", {"principal_ref": ref})
        self._put(f"members/{ref}.json", principal_ref=ref, status="active", joined_at=self.time)
        return [self._add_session(ref) for _ in range(sessions)]

    def _add_session(self, principal: str) -> Session:
        session = Session(ids.mint(), principal, self.home)
        self._put(
            f"sessions/{session.id}.json",
            **self._stamp(session),
            activity="busy",
            inbound="accept",
            lease_seconds=600,
            lease_until=clock.format_time(clock.now() + 600 * clock.SECOND),
            last_seen_at=self.time,
            created_at=self.time,
        )
        return session

    def add_acked(self, count: int, senders: list[Session], recipient: Session, hours_ago: int, keys: bool) -> None:
        """Sent at an even pace over the 23 hours that ended then."""
        end = clock.now() - hours_ago * HOUR
        for number in range(count):
            sender, message_id = senders[number % len(senders)], ids.mint()
            sent = end - 23 * HOUR * number // count
            shared = {"message_id": message_id, "recipient_session_id": recipient.id, "hop_count": 0}
            shared["created_at"] = clock.format_time(sent)
            self._put(
                f"acked/{recipient.id}/{sent:019d}.{message_id}.json",
                **shared,
                protocol_version="1",
                kind="text",
                team_ref=self.ref,
                sender=self._stamp(sender),
                body=BODY,
                delivery_state="accepted",
                acked_at=shared["created_at"],
            )
            if keys:
                digest = hashlib.sha256(message_id.encode()).hexdigest()
                self._put(f"idem/{sender.id}/{digest}.json", **shared, fingerprint=digest)

    def is_being_swept(self) -> bool:
        return "cursor" in json.loads((self.home / "store/index/sweep.json").read_bytes())

    def _stamp(self, session: Session) -> dict[str, str]:
        return {"principal_ref": session.principal, "session_id": session.id, "session_name": "bench"}

    def _put(self, path: str, **record: object) -> None:
        put(f"{self.directory}/{path}", record)


def put(path: str, record: dict[str, Any]) -> None:
    if not os.path.isdir(os.path.dirname(path)):
        os.makedirs(os.path.dirname(path), 0o700)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file:
        file.write(json.dumps(record).encode())
