"""Principals that a case signs up with a server itself, because their credentials are its subject."""

from typing import Any

from msgspec import UNSET, Struct

from conformance.checks.endpoints import to
from conformance.processes.posts import Post
from conformance.protocol import commands, rest
from conformance.protocol.verbs import R_co
from conformance.protocol.violation import expect, expect_that
from conformance.world.principal import Principal
from conformance.world.world import World


class SignUp(Struct, frozen=True):
    """The answer to a way into a team that was taken without a known credential."""

    caller: Principal
    """Sends its requests. The caller's own profile plays no part in them."""
    result: Any

    @property
    def credential(self) -> str:
        return str(self.result.credential)

    @property
    def ref(self) -> str:
        return str(self.result.principal_ref)

    def signed(self, request: Post[R_co]) -> Post[R_co]:
        return request.with_credential(self.credential)

    def session(self, rule: str | None = None) -> str:
        """Registers a session, which shows whom the credential names."""
        body = {"team_ref": self.result.team_ref, **commands.register().document}
        registered = self.caller.do(self.signed(to(rest.REGISTER, **body)), rule)
        expect(rule or "R.3.a", "the principal that a new credential names", registered.principal_ref, self.ref)
        return registered.session_id


def sign_up(caller: Principal, request: Post[Any], rule: str = "R.3.a", presenting: str | None = None) -> SignUp:
    assert isinstance(caller.world, World)
    caller.world.spend_an_account()
    result = caller.do(request.with_credential(presenting), rule)
    is_new = result.credential not in (UNSET, presenting)
    expect_that(rule, f"`credential` of `{request.verb}`", result.credential, "a new one of the server's", is_new)
    return SignUp(caller, result)


def unknown_credential() -> str:
    return commands.unique("no-such-credential")


def expect_unknown(rule: str, caller: Principal, credential: str, team_ref: str) -> None:
    caller.refused(rule, to(rest.MEMBERS, team_ref=team_ref).with_credential(credential), "unauthenticated")


def members_of(member: Principal, team_ref: str) -> set[str]:
    return {each.principal_ref for each in member.do(to(rest.MEMBERS, team_ref=team_ref)).members}
