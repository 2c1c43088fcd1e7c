"""What the suite did in a case, as lines of a script."""

import math
import os
import re
from collections.abc import Sequence

from conformance.processes.transcript import Act, Exchange, NamedFile, Transcript
from conformance.protocol.commands import encode
from conformance.protocol.join_secrets import team_ref_of
from conformance.repro.quoting import append_lines, argument, comment, fits_on_a_line, word
from conformance.repro.variables import Variables, computed

_RACE = "Commands raced in the run. The script starts them together, but cannot make them collide in the same way."
_KILL = "The run killed a command part-way. The script kills it too, but cannot hit the same moment."
_TERMINAL = "A command ran on a terminal, where the suite answered its questions. The script leaves that command out."
_SPLIT = (
    "The run wrote a line in two reads. The script pauses between the pieces, which makes that likely but not sure."
)
_LISTENER = "The suite listened on a local port that a variable names. Nothing listens there in a replay."
_LEASE = re.compile(rb'"lease_seconds"\s*:\s*(\d{1,4})\b')
_SETTLE_SECONDS = 0.2
_KIND_AFTER = {"--session": "SESSION", "--principal": "PRINCIPAL"}


class ScriptLines:
    def __init__(self, transcript: Transcript, variables: Variables, shares: bool, init: tuple[str, ...]) -> None:
        self.limits: dict[str, None] = {}
        """Why a replay may differ from the run."""
        self.seconds = 0.0
        """The longest that the script may wait."""
        self._blocks: list[list[str]] = []
        self._numbers = {exchange: number for number, exchange in enumerate(transcript.exchanges, 1)}
        self._transcript = transcript
        self._acts: list[tuple[Act, Exchange | None]] = [(act, None) for act in transcript.own_acts]
        self._acts += [(act, exchange) for exchange in transcript.exchanges for act in exchange.acts]
        self._acts.sort(key=lambda each: each[0].order)
        self._variables = variables
        self._must_share = shares
        self._init = init
        self._jobs: list[Exchange] = []
        self._closed: set[Exchange] = set()
        self._written: dict[Exchange, int] = {}
        self._leases: list[tuple[float, float]] = []
        """When each ran out in the run, and how long the script must have slept by then."""
        self._slept = 0.0
        self._files = 0
        self._named_files: dict[str, NamedFile] = {}
        """What the script has left at each path that a flag names."""

    @property
    def lines(self) -> list[str]:
        return [line for block in self._blocks for line in block]

    def add(self, *lines: str) -> list[str]:
        """Returns their place, which can take more lines later."""
        self._blocks.append(list(lines))
        return self._blocks[-1]

    def replay(self, offender: Exchange | None, verdict: Sequence[str]) -> None:
        """Everything up to the last thing done to the offender, the teardown, and then its answer under `verdict`.

        After a race, every racer's answer is shown.
        """
        teardowns = [each for each in self._transcript.exchanges if each.words == ("--adapter-teardown",)]
        acts = [(act, exchange) for act, exchange in self._acts if exchange not in teardowns]
        racers = offender.racers or [offender] if offender else []
        while offender and acts and acts[-1][1] not in racers:
            acts.pop()
        shown = False
        for act, exchange in acts:
            if exchange is None or act.kind == "pause":
                self._own_act(act)
            elif exchange.on_terminal:
                self.limits[_TERMINAL] = None
            elif not _is_simple(exchange) or (exchange is offender and (self._jobs or teardowns)):
                self._converse(act, exchange)
            elif act.kind == "start":
                shown = exchange is offender
                self._ask(exchange, verdict if shown else ())
        if self._jobs or teardowns:
            self.add("", "# The case is over.")
        for exchange in self._jobs.copy():
            self._end(exchange)
        for exchange in teardowns:
            self._ask(exchange, ())
        if not shown:
            self.add("", *verdict)
            self.add(*(f"exec sh replay show {self._job(each)}" for each in racers if not each.on_terminal))

    def _ask(self, exchange: Exchange, verdict: Sequence[str]) -> None:
        before = self._open(exchange)
        self.add(*verdict)
        words, request = (
            self._words(exchange, before),
            self._variables.in_json(exchange.stdin.removesuffix(b"\n"), before),
        )
        step = "feed" if exchange.stdin.endswith(b"\n") else "ask"
        if not exchange.stdin:
            self.add(f"exec sh replay ask {words}")
        elif fits_on_a_line(request):
            self.add(f"input {word(request)}", f"exec sh replay {step} {words}")
        else:
            self.add(f"stdin {self._file(exchange.stdin, before)}", f"exec sh replay feed {words}")
        self.seconds += (exchange.ended or exchange.started) - exchange.started
        self._learn(exchange, "stdout")

    def _converse(self, act: Act, exchange: Exchange) -> None:
        job, is_watch = self._job(exchange), exchange.verb == "message watch"
        if act.kind == "start":
            if not is_watch and any(other.verb != "message watch" for other in self._jobs):
                self.limits[_RACE] = None
            self.add(f"! start {job} sh replay job {job} {self._words(exchange, self._open(exchange))}")
            self._jobs.append(exchange)
        elif exchange not in self._jobs:
            return
        elif act.kind == "write":
            self._write(exchange, act.amount, whole=not is_watch)
        elif act.kind == "close" and exchange not in self._closed:
            self._closed.add(exchange)
            self.add(f"close {job}")
        elif act.kind == "terminate":
            self.add(f"exec sh replay terminate {job}")
        elif act.kind == "await":
            self._await(act, job)
        elif act.kind == "exit":
            self.seconds += act.seconds
            self.add(f"exec sh replay exits {job} {math.ceil(act.seconds)}")
            if not is_watch:
                self._learn(exchange, f"{job}.out")
            if exchange.acts[-1] is act:
                self._end(exchange)
        elif act.kind == "kill":
            if exchange.killed_for == "interruption":
                self.limits[_KILL] = None
            elif exchange.killed_for == "bad_output" and is_watch:
                self._sleep(5 * _SETTLE_SECONDS)
            self._end(exchange)

    def _write(self, exchange: Exchange, size: int, whole: bool) -> None:
        stdin, start, job = exchange.stdin, self._written.get(exchange, 0), self._job(exchange)
        end = self._written[exchange] = len(stdin) if whole else start + size
        if start == end or exchange in self._closed:
            return
        # A cut could fall inside an id, so a piece is taken from its whole line.
        first, last = stdin.rfind(b"\n", 0, start) + 1, stdin.find(b"\n", end - 1) + 1 or len(stdin)
        data, before = stdin[first:last], self.add()
        if (first, last) != (start, end):
            self.limits[_SPLIT] = None
            piece = f"{self._file(data, before)} {start - first} {end - start if end < last else ''}"
            self.add(f"exec sh replay piece {piece}".rstrip(), f"sendfile {job} stdout")
            self._sleep(_SETTLE_SECONDS)
        elif data.endswith(b"\n") and fits_on_a_line(line := self._variables.in_json(data[:-1], before)):
            self.add(f"send {job} {word(line)}")
        else:
            self.add(f"sendfile {job} {self._file(data, before)}")

    def _await(self, act: Act, job: str) -> None:
        event, *ids = act.texts
        before, step = self.add(), f"exec sh replay await {job} {math.ceil(act.seconds)} {act.amount} {event}"
        self.seconds += act.seconds * max(len(ids), 1)
        for id_ in ids:
            # The one line holds other ids too, so a message's is sought with its member.
            opening = b'"message_id":"' if event == "message" else b'"'
            needle = [opening, *self._variables.in_word(encode(id_)[1:-1], before, "MESSAGE", in_json=True), b'"']
            self.add(f"{step} {word(needle)}" if fits_on_a_line(needle) else step)
        if not ids:
            self.add(step + " '\"retryable\":false'" * (event == "error"))

    def _own_act(self, act: Act) -> None:
        if act.kind == "pause":
            self._sleep(act.seconds)
            return
        if act.kind == "limit":
            self.limits[act.texts[0]] = None
            return
        before = self.add("", "# The suite edits a profile.")
        path, *refs = map(os.fsencode, act.texts[:3])
        words = [self._variables.in_word(path, before)]
        words += [self._variables.in_word(ref, before, "TEAM", in_json=True) for ref in refs]
        if all(map(fits_on_a_line, words)) and not any(re.search(rb"[\\%]", ref) for ref in refs):
            self.add(" ".join([f"exec sh replay {act.kind}", *map(word, words), *act.texts[3:]]))
        else:
            self.limits["The suite edited a profile whose path or team a script cannot spell."] = None

    def _open(self, exchange: Exchange) -> list[str]:
        # A slow run outlasts a lease with fewer pauses than a quick replay needs.
        owed = max((slept for over, slept in self._leases if over <= exchange.started), default=0) - self._slept
        if owed > 0:
            self._sleep(owed)
        ending = "the suite ended it" if exchange.ended_by else f"exit status {exchange.status}"
        verb = exchange.verb if re.fullmatch(r"[a-z -]{1,40}", exchange.verb) else "a command"
        verb = "--adapter-init" if self._init and exchange.words == self._init else verb
        heading = f"{self._numbers[exchange]}. {exchange.principal}: {verb} (in the run: {ending})"
        before = self.add("", *comment(heading))
        if self._must_share and exchange.verb != "describe":
            self._must_share = False
            before += ["mkdir shared", "chmod 700 shared"]
        if (exchange.env.get("HOME") or "").endswith(f"/{exchange.principal}-elsewhere/home"):
            before.append(f"exec cp -RPp {exchange.principal} {exchange.principal}-elsewhere")
        if any("127.0.0.1" in (value or "") for value in exchange.env.values()):
            self.limits[_LISTENER] = None
        self._plant_files(exchange, before)
        return self.add()

    def _plant_files(self, exchange: Exchange, before: list[str]) -> None:
        for path, file in exchange.files_before.items():
            if self._named_files.get(path) != file:
                self._named_files[path] = file
                source, target = self._file(file.data, before), self._path(path, before)
                self.add(f"cp {source} {target}", f"chmod {file.mode:o} {target}")

    def _path(self, path: str, before: list[str]) -> str:
        return word(self._variables.in_word(os.fsencode(path), before))

    def _words(self, exchange: Exchange, before: list[str]) -> str:
        changes = [each for name, value in exchange.env.items() if value is None for each in ("-u", name)]
        changes += [f"{name}={value}" for name, value in exchange.env.items() if value is not None]
        # Like the adapter's command, these words stand in the settings alone, where the reader can change them.
        own = ("--adapter-init",) if self._init and exchange.words == self._init else exchange.words
        is_the_users = own != exchange.words or not exchange.is_adapter
        who = exchange.principal + f"@{exchange.account}" * bool(exchange.account and is_the_users)
        words = [who, *(["-env", *changes, "--"] if changes else []), *own]
        return " ".join(
            argument(self._variables.in_word(os.fsencode(text), before, _KIND_AFTER.get(previous, "")))
            for previous, text in zip(["", *words], words, strict=False)
        )

    def _learn(self, exchange: Exchange, file: str) -> None:
        after, answer = self.add(), exchange.stdout.data
        self._variables.learn(answer, file, after)
        for path, left in exchange.files_after.items():
            secret = left.data.partition(b"\n")[0].decode(errors="replace").strip()
            if self._named_files.get(path) != left and team_ref_of(secret):
                self._variables.add("SECRET", secret, self.add(), computed(f"secret_in {self._path(path, after)}"))
            self._named_files[path] = left
        if exchange.status == 0 and (lease := _LEASE.search(answer) or _LEASE.search(exchange.stdin)):
            granted = (exchange.started + (exchange.ended or exchange.started)) / 2
            self._leases.append((granted + int(lease[1]), self._slept + int(lease[1]) + _SETTLE_SECONDS))

    def _file(self, data: bytes, before: list[str]) -> str:
        self._files += 1
        name = f"input{self._files}"
        self.add(*append_lines(name, self._variables.in_json(data, before), len(data)))
        return name

    def _sleep(self, seconds: float) -> None:
        self._slept += seconds
        self.seconds += seconds
        self.add(f"exec sleep {seconds:.3f}")

    def _end(self, exchange: Exchange) -> None:
        self._jobs.remove(exchange)
        self.add(f"exec sh replay end {self._job(exchange)}", f"wait {self._job(exchange)}")

    def _job(self, exchange: Exchange) -> str:
        return f"job{self._numbers[exchange]}"


def _is_simple(exchange: Exchange) -> bool:
    """It got its whole input and ended by itself, with nothing else done meanwhile."""
    acts = exchange.acts
    return [act.kind for act in acts] == ["start", "write", "close", "exit"] and acts[-1].order - acts[0].order == 3
