"""A borrowing world's transcript as it would be with new principals, which is all that a script can have."""

import copy
import re
from collections.abc import Sequence

from msgspec.structs import replace

from conformance.borrowing.deeds import Deed
from conformance.borrowing.principal import Borrowed
from conformance.carrier.profile import Profile
from conformance.processes.transcript import Act, Acts, Capture, Exchange, Http, Transcript
from conformance.protocol import commands, rest
from conformance.protocol.commands import encode
from conformance.protocol.verbs import WAYS_IN
from conformance.world import provisioning
from conformance.world.base import BaseWorld
from conformance.world.principal import Team

_AUTHORIZATION = "Authorization"
_PAST = "The run's principals had served other cases, which the script leaves out. A fault may need that past."


class Replaying:
    def __init__(self, world: BaseWorld) -> None:
        self._world = world
        self._left_out: set[Exchange] = set()
        self._assumed: list[Exchange] = []

    def leave_out(self, first: int) -> None:
        """The exchanges from this one on only moved or tidied an account."""
        self._left_out.update(self._world.runner.transcript.exchanges[first:])

    def assume_init(self, principal: Borrowed) -> None:
        self._assume(principal, self._world.adapter.init, b"", {})

    def assume_member(self, principal: Borrowed, first: int, is_founder: bool, by_hook: bool) -> None:
        """In place of the exchanges from `first` on, the one that would have made a new principal a member."""
        adapter, team = self._world.adapter, principal.team
        if any(each.words == adapter.init for each in self._world.runner.transcript.exchanges[first:]):
            self.assume_init(principal)
        self.leave_out(first)
        result = {"team_ref": team.ref, "team_name": team.name, "principal_ref": principal.ref}
        secret = {"join_secret": team.secret} if is_founder and team.secret else {}
        if by_hook or not self._world.offers("team.create" if is_founder else "team.join"):
            asked = provisioning.hook_document(principal, Team(team.key, team.name) if is_founder else team)
            request = encode(asked | {"principal_ref": None}) + b"\n"
            self._assume(principal, ("--adapter-setup",), request, secret).is_adapter = False
            self._assume(principal, ("describe",), b"", {"ok": True, "result": {"profile": result}})
        else:
            command = commands.create_team(team_name=team.name) if is_founder else commands.join_team(team.secret)
            command = command.with_members(human_label=provisioning.label_for(principal))
            exchange = self._assume(principal, command.words, command.stdin, {"ok": True, "result": result | secret})
            if server := adapter.server:
                token = {rest.TOKEN_HEADER: server.create_token} if server.create_token and is_founder else {}
                headers = {"Content-Type": rest.CONTENT_TYPE, _AUTHORIZATION: _bearer(principal), **token}
                exchange.http = Http("POST", server.url + rest.PREFIX + command.verb.replace(" ", "/"), headers)

    def say_who_was_lent(self, principals: Sequence[Borrowed]) -> None:
        if used := [f"{each.name} was account {each.environment.account}" for each in principals if _has_served(each)]:
            self._world.runner.transcript.own_acts.add("limit", _PAST)
            what = "Principals had served earlier cases, whose sessions and members a list may show"
            self._world.findings.notes[f"{what}: {', '.join(used)}"] = None

    def transcript(self, principals: Sequence[Borrowed]) -> Transcript:
        real, by_name = self._world.runner.transcript, {each.name: each for each in principals}
        failures = self._world.findings.failures
        offender = real.exchanges[failures[0].exchange] if failures and failures[0].exchange is not None else None
        kept = [each for each in real.exchanges if each not in self._left_out or each is offender]
        copies = {each: _as_new(each, by_name[each.principal]) for each in (*kept, *self._assumed)}
        for each in copies.values():
            each.racers = [copies[racer] for racer in each.racers]
        replayed = Transcript()
        replayed.exchanges = sorted(copies.values(), key=lambda each: each.acts[0].order)
        for principal in filter(_has_served, principals) if self._world.is_server else ():
            _sign_up_first([each for each in replayed.exchanges if each.principal == principal.name])
        replayed.own_acts = Acts(_with_new_paths(act, principals) for act in real.own_acts)
        replayed.in_focus = offender and copies[offender]
        return replayed

    def _assume(self, principal: Borrowed, words: tuple[str, ...], stdin: bytes, answer: object) -> Exchange:
        exchange = Exchange(principal.name, words, {}, _captured(encode(answer)), _captured(b""), stdin, status=0)
        exchange.account = principal.environment.account
        for kind in ("start", "write", "close", "exit"):
            exchange.acts.add(kind)
        self._assumed.append(exchange)
        return exchange


def _has_served(principal: Borrowed) -> bool:
    return bool(principal.account and not principal.account.is_new)


def _captured(data: bytes) -> Capture:
    capture = Capture(len(data), lambda _: None)
    capture.add(data)
    return capture


def _bearer(principal: Borrowed) -> str:
    return f"Bearer {Profile.of(principal.environment).credential}"


def _sign_up_first(exchanges: Sequence[Exchange]) -> None:
    """A new principal has no credential until its first way into a team, whose answer is where a script learns one."""
    for each in exchanges:
        assert each.http
        bearer = each.http.request_headers.get(_AUTHORIZATION, "")
        headers = {name: value for name, value in each.http.request_headers.items() if name != _AUTHORIZATION}
        each.http = replace(each.http, request_headers=headers)
        if each.verb in WAYS_IN and (result := Deed.of(each).result):
            given = {"credential": bearer.removeprefix("Bearer ")} | result
            each.stdout = _captured(encode({"ok": True, "result": given}))
            return


def _renamed(text: str, principal: Borrowed) -> str:
    """With the directories and the profile's name that it would have without an account."""
    lent, new = principal.environment, principal.as_new
    for path, other in zip((lent.home.parent, *lent.common), (new.home.parent, *new.common), strict=True):
        text = re.sub(rf"{re.escape(str(path))}(?!\w)", str(other).replace("\\", r"\\"), text)
    return re.sub(rf"(?<![\w-]){re.escape(lent.profile)}(?![\w-])", new.profile, text)


def _as_new(exchange: Exchange, principal: Borrowed) -> Exchange:
    new = copy.copy(exchange)
    new.words = tuple(_renamed(word, principal) for word in exchange.words)
    new.env = {name: value and _renamed(value, principal) for name, value in exchange.env.items()}
    if not exchange.is_adapter:
        new.stdin = _renamed(exchange.stdin.decode(), principal).encode()
    return new


def _with_new_paths(act: Act, principals: Sequence[Borrowed]) -> Act:
    texts = act.texts
    for principal in principals if act.kind in ("rebind", "restore") else ():
        texts = (_renamed(texts[0], principal), *texts[1:])
    return act._replace(texts=texts)
