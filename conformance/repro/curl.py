"""A failed case on a server, as a shell script of `curl` commands."""

import math
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from conformance.processes.adapter import Server
from conformance.processes.posts import EVERY_REQUEST
from conformance.processes.transcript import Act, Exchange, Http, Transcript
from conformance.protocol import rest
from conformance.repro.quoting import Run, Template, Variable, comment, pieces_of
from conformance.repro.variables import Source, Variables
from conformance.repro.wording import remarks, verdict
from conformance.runner.result import CaseResult, Repro
from conformance.text import one_line, printable
from conformance.world.world import World

_RACED = "Requests raced. The script starts them together, and they may not collide."
_DROPPED = "The run dropped a request part-way. The script drops it at another moment."
_CROSSED_OUT = "The run sent a damaged copy of a secret or a credential. The script sends x for the real characters."
# Long enough for a request that is to stay open to reach the server ahead of the next.
_HEAD_START = "sleep 0.3"
# Those that read what a race has left.
_MOST_AFTER_A_RACE = 5
_CASES = {"a-z A-Z": str.upper, "A-Z a-z": str.lower, "a-zA-Z A-Za-z": str.swapcase}
_SHORTEST_PART = 8
_RETRY_KEY = re.compile(rb'"retry_key":"([ !#-~]*)"')


class _ShellVariables(Variables):
    kinds: ClassVar = Variables.kinds | {"ticket": "SECRET", "credential": "CREDENTIAL", "cursor": "CURSOR"}

    def in_header(self, value: str, lines: list[str]) -> Template:
        """Also follows a credential that the case cut short, or put in another letter case."""
        given = value.rpartition(" ")[2]
        if token := self._find("TOKEN", value):  # It may be too short to be looked for.
            return [Variable(token.name)]
        for real in [each for each in self._sources if each.kind in ("CREDENTIAL", "TOKEN") and each.text != given]:
            steps = [f"tr {sets}" for sets, change in _CASES.items() if change(real.text) == given]
            if len(given) >= _SHORTEST_PART and (start := real.text.find(given) + 1):
                steps.append(f"cut -c {start}-{start + len(given) - 1}")
            for step in steps[:1]:
                self.add("CHANGED", given, lines, [f'printf %s "${self._name(real)}" | {step}'])
        return self.in_word(value.encode(), lines)

    def hide(self, credential: str) -> None:
        self.secrets.update(part for part in credential.split(".") if len(part) >= _SHORTEST_PART)

    def _taken(self, file: str, path: str) -> list[str]:
        steps = (
            f"[{key}]" if key.isdigit() else f'["{key}"]' if key[0].isdigit() else f".{key}"
            for key in path[1:].split(".")
        )
        return [f"member {file} {shlex.quote(''.join(steps))}"]

    def _computed(self, step: str, *operands: Variable | int) -> list[str]:
        return [" ".join([step, *(_word([each]) if isinstance(each, Variable) else str(each) for each in operands)])]

    def _definition(self, source: Source) -> list[str]:
        return [f"{source.name}=$({source.definition[0]})"]


class _Script:
    def __init__(self, world: World, server: Server, transcript: Transcript) -> None:
        self.variables = _ShellVariables(str(world.dirs.root), str)
        self.limits = dict.fromkeys(act.texts[0] for act in transcript.own_acts if act.kind == "limit")
        self._places: list[list[str]] = [[]]
        self._server, self._transcript = server, transcript
        self._mask = world.runner.secrets.mask
        # A retry key is the suite's own, for a team that the replay makes anew.
        keys = {key.decode() for each in self._transcript.exchanges for key in _RETRY_KEY.findall(each.stdin)}
        for credential in set(world.runner.secrets.credentials) - keys:
            self.variables.hide(credential)
        for exchange in self._transcript.exchanges:
            self.variables.guard(exchange.stdout.data.replace(b'"ticket"', b'"join_secret"'))
        if server.create_token:
            self.variables.add("TOKEN", server.create_token, [], []).name = "TOKEN"

    @property
    def lines(self) -> list[str]:
        return [line for place in self._places for line in place]

    def replay(self, offender: Exchange | None, remark: list[str]) -> None:
        acts, open_ones = self._acts_up_to(offender), list[Exchange]()
        for (act, exchange), (following, its) in zip(acts, [*acts[1:], (None, None)], strict=True):
            if exchange is None:
                self._add(f"sleep {act.seconds:.3f}")
            elif act.kind == "start":
                is_awaited = following is not None and following.kind == "exit" and its is exchange
                self._send(exchange, is_awaited)
                open_ones += [] if is_awaited else [exchange]
            elif act.kind == "kill" and exchange in open_ones:
                open_ones.remove(exchange)
                self._add(f'kill "$PID_{self._number(exchange)}" 2>/dev/null || :')
                self.limits |= {_DROPPED: None} if exchange.killed_for == "interruption" else {}
            elif act.kind == "exit":
                if exchange in open_ones:
                    open_ones.remove(exchange)
                    self._add(f'wait "$PID_{self._number(exchange)}" || :')
                self._show(exchange, remark if exchange is offender else [])
        for exchange in open_ones:
            self._add(f'kill "$PID_{self._number(exchange)}" 2>/dev/null || :')
        if offender is None or all(act.kind != "exit" for act in offender.acts):
            self._add("cat <<'END'", *remark, "END")
            if offender:
                self._show(offender, [])

    def _acts_up_to(self, offender: Exchange | None) -> list[tuple[Act, Exchange | None]]:
        exchanges = self._transcript.exchanges
        acts: list[tuple[Act, Exchange | None]] = [(act, each) for each in exchanges for act in each.acts]
        acts += [(act, None) for act in self._transcript.own_acts if act.kind == "pause"]
        shown = [offender] if offender else []
        if offender and offender.racers:
            first = exchanges.index(offender.racers[0])
            shown = exchanges[first : first + len(offender.racers) + _MOST_AFTER_A_RACE]
        last = max((act.order for each in shown for act in each.acts if act.kind == "exit"), default=math.inf)
        return sorted((each for each in acts if each[0].order <= last), key=lambda each: each[0].order)

    def _send(self, exchange: Exchange, is_awaited: bool) -> None:
        assert exchange.http
        http, number = exchange.http, self._number(exchange)
        before = self._add("")
        body = self.variables.in_json(exchange.stdin, before)
        own = {
            name: value for name, value in http.request_headers.items() if (name, value) not in EVERY_REQUEST.items()
        }
        headers = [self._header(name, value, number, before) for name, value in own.items()]
        headers += ["'Content-Type:'"] * all(name.lower() != "content-type" for name in http.request_headers)
        headers += ["'Transfer-Encoding: chunked'"] * http.is_chunked
        method = "" if http.method == "POST" else f" -X {shlex.quote(http.method)}"
        curl = [
            f'curl -q -K options{method} "$URL"{shlex.quote(self._path(http))}',
            *(f"-H {header}" for header in headers),
            f"--data-binary @{number}.request -D {number}.head -o {number}.body {'|| :' if is_awaited else '&'}",
        ]
        self._add(*_writing(f"{number}.request", body, len(exchange.stdin)), " \\\n    ".join(curl))
        if not is_awaited:
            self._add(f"PID_{number}=$!", *[_HEAD_START] * (not exchange.racers))
        self.limits |= {_RACED: None} if exchange.racers else {}

    def _header(self, name: str, value: str, number: int, before: list[str]) -> str:
        line = (
            _word([f"{name}: ".encode(), *self.variables.in_header(value, before)])
            if value
            else shlex.quote(f"{name};")
        )
        if name.lower() != rest.TOKEN_HEADER.lower():
            return line
        before.append(f"printf '%s\\n' {line} >{number}.token")  # Others can read a command's arguments.
        return f"@{number}.token"

    def _show(self, exchange: Exchange, remark: list[str]) -> None:
        assert exchange.http
        number = self._number(exchange)
        title = one_line(f"{exchange.principal}: {exchange.http.method} {self._mask(self._path(exchange.http))}")
        if remark:
            self._add("cat <<'END'", *remark, "END")
        after = self._add(f"show {number} {shlex.quote(title)}" + " 100" * bool(remark))
        self.variables.learn(exchange.stdout.data, str(number), after)

    def _add(self, *lines: str) -> list[str]:
        """Returns their place, where the definition of a variable can be added later."""
        self._places.append(list(lines))
        return self._places[-1]

    def _number(self, exchange: Exchange) -> int:
        return self._transcript.exchanges.index(exchange) + 1

    def _path(self, http: Http) -> str:
        return http.url.removeprefix(self._server.url)


def build(result: CaseResult, world: World, server: Server) -> Repro:
    """The script is for the first failure, since what follows one may depend on its wrong answer."""
    failure, *later = result.failures
    transcript, _ = world.as_if_new()
    script = _Script(world, server, transcript)
    script.replay(transcript.in_focus, comment("\n".join(verdict(failure))))

    limits = [*script.limits, *[_CROSSED_OUT] * script.variables.has_crossed_out]
    path = str(Path(world.adapter.repro_dir, f"{result.id}.sh"))
    command = f"sh {shlex.quote(f'./{path}' if path[0] == '-' else path)}"
    usage = f"\nReplay it, with curl and jq:\n  {command}\nFor another server, add its URL."
    heading = comment("\n".join([f"{result.id}: {result.title}".removesuffix(": "), usage, *remarks(limits, later)]))
    helpers = Path(__file__).with_name("curl.sh").read_text(encoding="utf-8")
    text = "\n".join(["#!/bin/sh", *heading, "", *_settings(world, server), "", helpers, *script.lines, ""])
    return Repro(printable(path), printable(command), tuple(limits), text.encode())


def _settings(world: World, server: Server) -> Iterator[str]:
    yield f"URL={shlex.quote(server.url)}"
    yield "URL=${1:-$URL}\nURL=${URL%/}"
    yield f"SECONDS_EACH={math.ceil(world.adapter.timeout) + rest.MAX_WAIT_SECONDS}"
    if server.create_token:
        name = shlex.quote(server.token_variable or "TOKEN")
        yield f"TOKEN=$(printenv {name}) || {{ echo Set {name} to the create token. >&2; exit 2; }}"


def _writing(file: str, body: Template, size: int) -> Iterator[str]:
    """`size` is what the body had in the run, which padding keeps whatever the ids."""
    redirect, words = ">", list[bytes | Variable]()
    for piece in [*pieces_of(body, size), None]:
        if isinstance(piece, bytes | Variable):
            words.append(piece)
            continue
        yield f"{_printing(words)} {redirect}{file}"
        redirect, words = ">>", []
        if piece:
            yield _repeating(piece, file)


def _printing(template: Template) -> str:
    literal = b"".join(each for each in template if isinstance(each, bytes)).decode(errors="surrogateescape")
    if one_line(literal) == literal:
        return f"printf %s {_word(template)}"
    form = b"".join(b"%s" if isinstance(each, Variable) else _escaped(each) for each in template)
    return " ".join(
        ["printf --", shlex.quote(form.decode()), *(_word([e]) for e in template if isinstance(e, Variable))]
    )


def _repeating(run: Run, file: str) -> str:
    count = f"$(({run.upto} - $(wc -c <{file})))" if run.upto else str(run.count)
    return f'printf -- "$({_printing([_escaped(run.unit)])} | repeat {count})" >>{file}'


def _escaped(data: bytes) -> bytes:
    """For the format of `printf`."""
    return re.sub(rb"[^ -~]|[\\%]", lambda byte: b"\\%03o" % byte[0][0], data)


def _word(template: Template) -> str:
    word, literal = "", b""
    for piece in [*template, None]:
        if isinstance(piece, bytes):
            literal += piece
            continue
        word += shlex.quote(literal.decode()) if literal else ""
        word, literal = word + (f'"${piece.name}"' if piece else ""), b""
    return word or "''"
