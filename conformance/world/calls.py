"""What only a case on a server has: a principal's requests spelt out, and requests that stay open."""

from typing import Any, Generic

from msgspec import Struct

from conformance.carrier.profile import Profile
from conformance.carrier.translation import as_request
from conformance.processes.command_runner import Running
from conformance.processes.posts import Post
from conformance.processes.transcript import Http
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.verbs import R_co
from conformance.world.principal import Principal


def as_post(principal: Principal, command: Command[Any]) -> Post[Any]:
    """The request that this principal's command becomes, for a case to alter."""
    return as_request(command, Profile.of(principal.environment).team_ref)


def credential_of(principal: Principal) -> str:
    return Profile.of(principal.environment).credential


class Call(Struct, Generic[R_co], frozen=True):
    """A request that has gone out. Its times are those of `time.monotonic`."""

    principal: Principal
    command: Command[R_co]
    running: Running

    def answer(self) -> Success[R_co] | Refusal:
        return self.principal.finish(self.command, self.running)

    @property
    def is_open(self) -> bool:
        return self.stays_open(0)

    def stays_open(self, seconds: float) -> bool:
        """Waits that long, unless the answer comes."""
        runner = self.principal.world.runner
        runner.transcript.in_focus = self.running.exchange
        if seconds:
            runner.transcript.own_acts.add("pause", seconds=seconds)
        return not runner.reactor.wait(lambda: not self.running.running, seconds)

    def drop(self) -> None:
        self.running.kill("interruption", "the case drops the request")

    @property
    def answered_at(self) -> float | None:
        return self.running.exchange.ended

    @property
    def status(self) -> int | None:
        return self._http.status

    @property
    def _http(self) -> Http:
        assert self.running.exchange.http
        return self.running.exchange.http


def start(principal: Principal, command: Command[R_co]) -> Call[R_co]:
    return Call(principal, command, principal.begin(command))
