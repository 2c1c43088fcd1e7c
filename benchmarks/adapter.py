"""What the reference adapter costs: to start, with much stored, under load and when idle. TMPDIR chooses the disk."""

import argparse
import collections
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.adapter_store import Session, Team, Timing, cpu_at_exit, timed
from benchmarks.suite import within

MOST_STARTS = 1.3
MOST_WITH_10_000 = 1.3
MOST_WITH_100_000 = 1.5
MOST_IDLE_PERCENT = 0.5
MOST_IDLE_GROWTH = 1.01

ROUNDS = 30
SENDERS = WATCHES = 16
MESSAGES = 2000
BASELINE = [sys.executable, "-c", "import json, hashlib"]


def result_of(timing: Timing) -> Any:
    answer = json.loads(timing.stdout)
    if not answer["ok"]:
        sys.exit(f"{answer}\nA command failed, so it measures nothing.")
    return answer["result"]


class Bench:
    """One session receives everything, which is the worst case. Enough others send to it to stay within the rates."""

    def __init__(self, home: Path, teams: int = 1, kept_in_each: int = 0, hours_ago: int = 0) -> None:
        for number in range(teams):
            self.team = Team(home)
            self.recipient, *self.senders = (self.team.add_principal()[0] for _ in range(9))
            self.team.add_acked(kept_in_each, self.senders, self.recipient, hours_ago, keys=number == teams - 1)
        self.timings: dict[str, list[Timing]] = collections.defaultdict(list)

    def open(self) -> None:
        """A plain store has no indexes, and its first sweep is due. Neither is the cost of a usual command."""
        self.heartbeat()
        while self.team.is_being_swept():
            self.heartbeat()
        for number in range(len(self.senders)):
            self.round(number)
        self.timings.clear()

    def record(self, name: str, timing: Timing) -> Any:
        self.timings[name].append(timing)
        return result_of(timing)

    def heartbeat(self) -> None:
        self.record("heartbeat", self.recipient.run("session heartbeat", {}))

    def round(self, number: int) -> None:
        sender, recipient = self.senders[number % len(self.senders)], self.recipient
        self.record("send", sender.send(recipient))
        self.timings["baseline"].append(timed(BASELINE, recipient.env))
        self.record("send with a key", sender.send(recipient, key=os.urandom(8).hex()))
        received = [each["message_id"] for each in self.record("receive", recipient.run("message receive"))["messages"]]
        acked = self.record("ack", recipient.run("message ack", {"message_ids": received}))["acked"]
        assert len(acked) == 2, acked
        self.heartbeat()
        self.record("list", recipient.run("session list"))


def ratio(timings: list[Timing], others: list[Timing], clock: str = "wall") -> float:
    """The median over pairs from the same round, so that a machine's slow spell touches both sides."""
    pairs = zip(timings, others, strict=True)
    return float(statistics.median(getattr(one, clock) / getattr(other, clock) for one, other in pairs))


def fsync_ms(directory: Path) -> float:
    took = []
    for number in range(21):
        with open(directory / f"fsync-{number}", "wb", buffering=0) as file:
            file.write(b"x")
            started = time.perf_counter()
            os.fsync(file)
            took.append(time.perf_counter() - started)
    return 1000 * statistics.median(took)


def measure_start(home: Path) -> list[bool]:
    bench = Bench(home)
    bench.open()
    for number in range(2 * ROUNDS):
        bench.round(number)
    baseline = bench.timings["baseline"]
    baseline_ms = 1000 * statistics.median(timing.wall for timing in baseline)
    print(f'A start, `python -c "{BASELINE[-1]}"`, takes {baseline_ms:.1f} ms, and an fsync {fsync_ms(home):.2f} ms.')
    met = []
    for name in ("send", "send with a key"):
        by_cpu = ratio(bench.timings[name], baseline, "cpu")
        met.append(
            within(MOST_STARTS, ratio(bench.timings[name], baseline), f"A {name}, in starts ({by_cpu:.2f} by CPU)")
        )
    return met


def measure_growth(home: Path) -> list[bool]:
    empty, expired = Bench(home / "empty"), Bench(home / "expired", kept_in_each=10_000, hours_ago=25)
    full = [
        (Bench(home / "one", kept_in_each=10_000), MOST_WITH_10_000, "10,000 kept in the team"),
        (Bench(home / "many", teams=100, kept_in_each=1000), MOST_WITH_100_000, "100,000 kept in 100 teams"),
    ]
    benches = [empty, *(bench for bench, _, _ in full)]
    os.sync()
    for bench in benches:
        bench.open()
    for number in range(ROUNDS):
        for bench in benches:
            bench.round(number)
        expired.heartbeat()
    assert expired.team.is_being_swept()
    assert len(list((home / "one").glob("store/teams/*/acked/*/*"))) >= 10_000
    sweeping = ratio(expired.timings["heartbeat"], empty.timings["heartbeat"])
    print(f"heartbeat while it sweeps its share of 10,000 expired messages, to an empty store: {sweeping:.2f}.")
    return [
        within(limit, ratio(timings, empty.timings[name]), f"{name} with {label}, to an empty store")
        for bench, limit, label in full
        for name, timings in bench.timings.items()
        if name != "baseline"
    ]


class Listener:
    """A watch whose messages are acknowledged as they come."""

    def __init__(self, session: Session, expected: int) -> None:
        self.child, self.expected = session.watch(), expected
        self.arrived: list[str] = []
        self.faults: list[str] = []
        self.thread = threading.Thread(target=self.listen)
        self.thread.start()

    def listen(self) -> None:
        assert self.child.stdin
        assert self.child.stdout
        partial, acked = b"", 0
        while acked < self.expected and (chunk := self.child.stdout.read(1 << 16)):
            *lines, partial = (partial + chunk).split(b"\n")
            events = [json.loads(line) for line in lines]
            self.faults += [fault_of(event) for event in events if event["event"] == "error"]
            acked += sum(len(event["message_ids"]) for event in events if event["event"] == "acked")
            if arrived := [event["message"]["message_id"] for event in events if event["event"] == "message"]:
                self.arrived += arrived
                self.child.stdin.write(json.dumps({"type": "ack", "message_ids": arrived}).encode() + b"\n")

    def finish(self, deadline: float) -> None:
        self.thread.join(max(0, deadline - time.monotonic()))
        with self.child:
            self.child.terminate()
            self.thread.join()


def fault_of(answer: Any) -> str:
    return str(answer["error"].get("details", {}).get("reason", answer["error"]["code"]))


def measure_load(home: Path) -> list[bool]:
    team = Team(home)
    recipients = [team.add_principal()[0] for _ in range(WATCHES)]
    # Of a sender's 125 messages, no session sends 20 and no principal 60.
    sessions = [[session for _ in range(3) for session in team.add_principal(3)] for _ in range(SENDERS)]

    def send_share(sender: int) -> list[Timing]:
        own, turns = sessions[sender], range(MESSAGES // SENDERS)
        return [
            own[turn % len(own)].send(recipients[(sender + turn) % WATCHES], f"{sender}.{turn}", key=str(turn))
            for turn in turns
        ]

    listeners = [Listener(session, MESSAGES // WATCHES) for session in recipients]
    started = time.monotonic()
    try:
        with ThreadPoolExecutor(SENDERS) as pool:
            timings = [timing for share in pool.map(send_share, range(SENDERS)) for timing in share]
    finally:
        deadline = time.monotonic() + 30
        for listener in listeners:
            listener.finish(deadline)
    took = time.monotonic() - started

    answers = [json.loads(timing.stdout) for timing in timings]
    faults = collections.Counter(fault_of(answer) for answer in answers if not answer["ok"])
    faults.update(fault for listener in listeners for fault in listener.faults)
    accepted = {answer["result"]["message_id"] for answer in answers if answer["ok"]}
    arrived = accepted & {message_id for listener in listeners for message_id in listener.arrived}
    bodies = [json.loads(path.read_bytes())["body"] for path in team.directory.glob("*/*/*.*.json")]
    slowest = max(timing.wall for timing in timings)
    print(f"{SENDERS} senders, {WATCHES} watches: {len(arrived)} of {MESSAGES} messages arrived in {took:.0f} s.")
    print(f"The slowest send took {slowest:.1f} s. Errors: {dict(faults) or 'none'}.")
    return [
        within(0, MESSAGES - min(len(arrived), len(set(bodies))), "Messages lost"),
        within(0, len(bodies) - len(set(bodies)), "Messages stored twice"),
        within(0, faults["lock_timeout"], "Lock time-outs"),
    ]


def resident_kib(process: int) -> int:
    if sys.platform == "linux":
        return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process)]))


@contextlib.contextmanager
def idle_watch(home: Path, met: list[bool]) -> Iterator[None]:
    """It idles for as long as the block takes, with a message that it has told of still in its inbox."""
    (session,) = Team(home).add_principal()
    result_of(session.send(session))
    start_and_end = min(session.run("message watch").cpu for _ in range(3))
    with session.watch() as child:
        assert child.stdin
        assert child.stdout
        assert [json.loads(child.stdout.readline())["event"] for _ in range(2)] == ["ready", "message"]
        started, memory_before = time.monotonic(), resident_kib(child.pid)
        yield
        seconds, memory = time.monotonic() - started, resident_kib(child.pid)
        child.stdin.close()
        percent = 100 * (cpu_at_exit(child) - start_and_end) / seconds
    met.append(within(MOST_IDLE_PERCENT, percent, f"A watch that idles for {seconds:.0f} s, in % of a core"))
    met.append(within(MOST_IDLE_GROWTH, memory / memory_before, f"Its memory, to the {memory_before} KiB at its start"))


PARTS = {"start": measure_start, "growth": measure_growth, "load": measure_load}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part, and not all of them")
    met: list[bool] = []
    with tempfile.TemporaryDirectory() as directory, idle_watch(Path(directory, "idle"), met):
        for name in parser.parse_args().only or PARTS:
            met += PARTS[name](Path(directory, name))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
