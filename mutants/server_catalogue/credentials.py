"""Credentials, the create token, and the team that a request names."""

from __future__ import annotations

from typing import Any

from mutants.server_catalogue import WITH_TOKEN, fs, mutant, server, variant
from mutants.toolkit import Original

Json = dict[str, Any]


def _write(store: fs.store.transaction.Transaction, credential: str, principal_ref: str) -> None:
    record = {"principal_ref": principal_ref, "created_at": fs.clock.format_time(store.now)}
    store.write(server.credentials.path_of(store, credential), record)


def _presents_one(call: server.calls.Call, *_: object) -> bool:
    return server.credentials.presented(call) is not None


@mutant(
    "unknown-credential-is-adopted",
    replaces="server_fs.credentials:issue",
    when=_presents_one,
    breaks="R.3.a",
    fails={("S-20", "S-23", "S-43"): "It takes a way into a team with a credential that the server does not know."},
)
def keep_the_callers(call: server.calls.Call, store: fs.store.transaction.Transaction, principal_ref: str) -> str:
    """Lets a newcomer choose its credential."""
    credential = server.credentials.presented(call) or ""
    _write(store, credential, principal_ref)
    return credential


@mutant(
    "credential-is-shown-again",
    replaces="server_fs.credentials:known_or_new_principal",
    only=("team create", "team join"),
    when=_presents_one,
    breaks="R.3.b",
    fails={"S-21": "It joins with a known credential, and looks for that in the result."},
)
def echo_the_credential(original: Original[tuple[str, Json]], call: server.calls.Call, store: object) -> object:
    """Puts a known credential in the result of a create or a join."""
    principal_ref, issued = original(call, store)
    return principal_ref, issued or {"credential": server.credentials.presented(call)}


@mutant(
    "old-credential-outlives-the-new",
    replaces="server_fs.credentials:known_or_new_principal",
    only=("team create", "team join"),
    when=_presents_one,
    breaks="R.3.b",
    fails={"S-21": "It tries the old credential once it has been given a new one."},
)
def add_a_credential(
    original: Original[tuple[str, Json]], call: server.calls.Call, store: fs.store.transaction.Transaction
) -> tuple[str, Json]:
    """Gives a known principal a new credential on each create and join, and keeps the old one too."""
    principal_ref, issued = original(call, store)
    return principal_ref, issued or {"credential": server.credentials.issue(call, store, principal_ref)}


@variant(
    "credential-is-replaced",
    replaces="server_fs.credentials:known_or_new_principal",
    only=("team create", "team join"),
    covers="R.3.k",
)
def replace_the_credential(
    original: Original[tuple[str, Json]], call: server.calls.Call, store: fs.store.transaction.Transaction
) -> tuple[str, Json]:
    """Replaces a known credential on each create and join, with one of 512 characters of every kind."""
    principal_ref, issued = original(call, store)
    if not issued:
        server.credentials.forget(store, server.credentials.presented(call) or "")
    return principal_ref, issued or {"credential": server.credentials.issue(call, store, principal_ref)}


@replace_the_credential.also(replaces="server_fs.credentials:mint")
def mint_the_longest(original: Original[str]) -> str:
    return f"-._~+/{original() * 8}"[:510] + "=="


@variant("one-team-at-a-time", replaces="adapter_fs.rules.membership:admit", covers="R.3.k")
def refuse_a_second_team(
    original: Original[Json], team: fs.store.teams.Team, principal_ref: str, label: object, earlier: object
) -> Json:
    """Refuses a second team with `conflict`, and answers `credential/revoke` alike to everybody."""
    others = [each for each in fs.store.teams.teams_of(team.store, principal_ref) if each.directory != team.directory]
    if any(fs.rules.access.active_member(each, principal_ref) for each in others):
        raise fs.rules.membership.profile_bound()
    return original(team, principal_ref, label, earlier)


@refuse_a_second_team.also(replaces="server_fs.endpoints.teams:revoke_credential")
def revoke_whatever_it_is(original: Original[Json], call: server.calls.Call) -> Json:
    with fs.rules.access.Store(call) as store:
        is_known = server.credentials.known_principal(call, store)
    return original(call) if is_known else {"revoked": True}


@mutant(
    "refused-join-signs-up",
    replaces="server_fs.endpoints.teams:join",
    when=_presents_one,
    breaks="R.3.c",
    fails={"S-22": "It is refused a join with an unknown credential, and then tries that credential."},
)
def sign_up_first(original: Original[Json], call: server.calls.Call) -> Json:
    """Makes a principal for an unknown credential when it refuses a join."""
    try:
        return original(call)
    except fs.errors.ProtocolError:
        with fs.rules.access.Store(call) as store:
            if not server.credentials.known_principal(call, store):
                _write(store, server.credentials.presented(call) or "", fs.ids.new_principal_ref())
        raise


@mutant(
    "revocation-is-ignored",
    replaces="server_fs.credentials:forget",
    breaks="R.3.d",
    fails={("S-23", "S-67"): "It revokes a credential, and expects it to be refused."},
)
def keep_the_credential(store: object, credential: str) -> None:
    """Answers `revoked: true`, and goes on knowing the credential."""


@mutant(
    "revocation-ends-memberships",
    replaces="server_fs.credentials:forget",
    breaks="R.3.d",
    fails={"S-23": "It reads the roster after a revocation."},
)
def leave_every_team(original: Original[None], store: fs.store.transaction.Transaction, credential: str) -> None:
    """Takes a principal out of its teams along with its credential."""
    principal_ref = server.credentials.principal_of(store, credential) or ""
    for team in fs.store.teams.teams_of(store, principal_ref):
        fs.rules.membership.depart(team, principal_ref)
    original(store, credential)


@mutant(
    "leave-needs-no-credential",
    replaces="server_fs.credentials:require_principal",
    only="team leave",
    breaks="R.3.e",
    fails={("S-23", "S-24"): "It asks to leave without a known credential."},
)
def leave_as_nobody(call: server.calls.Call, store: fs.store.transaction.Transaction) -> str:
    """Tells a caller without a known credential that it has left."""
    return server.credentials.known_principal(call, store) or fs.ids.new_principal_ref()


@mutant(
    "credential-is-the-principals-ref",
    replaces="server_fs.credentials:issue",
    only="team join",
    breaks="R.3.e",
    fails={"S-25": "It puts a teammate's ref into a credential that holds the ref of its own principal."},
)
def spell_the_ref(call: server.calls.Call, store: fs.store.transaction.Transaction, principal_ref: str) -> str:
    """Gives a joiner a credential that any teammate can work out from the roster."""
    _write(store, credential := f"member-{principal_ref}", principal_ref)
    return credential


@mutant(
    "credentials-ignore-case",
    replaces="server_fs.credentials:principal_of",
    when=lambda store, credential: credential != credential.lower(),
    breaks="R.3.e",
    fails={"S-25": "It tries its credential in another case."},
)
def fold_the_case(original: Original[object], store: object, credential: str) -> object:
    """Looks a credential up whatever its case, as MySQL's default collation would."""
    return original(store, credential.lower())


@variant(
    "create-token-is-demanded", replaces="server_fs.credentials:create_token", options=[WITH_TOKEN], covers="R.3.k"
)
def demand_the_token(original: Original[object], call: server.calls.Call) -> object:
    """Demands a create token."""
    return original(call)


@mutant(
    "take-in-needs-no-token",
    replaces="server_fs.credentials:check_may_create",
    on="create-token-is-demanded",
    only="team take-in",
    breaks="R.3.i",
    fails={"S-26": "It takes a team in without the token."},
)
def guard_create_alone(call: server.calls.Call) -> None:
    """Lets anybody take a team in."""


@mutant(
    "token-is-checked-if-given",
    replaces="server_fs.credentials:check_may_create",
    on="create-token-is-demanded",
    when=lambda call: "brigade-create-token" not in call.request.headers,
    breaks="R.3.i",
    fails={"S-26": "It creates a team without the header."},
)
def pass_without_the_header(call: server.calls.Call) -> None:
    """Refuses a wrong token, but not a missing one."""


@mutant(
    "roster-of-no-team-is-not-found",
    replaces="adapter_fs.rules.access:require_team",
    only="team members",
    when=lambda caller: caller.team.record() is None,
    breaks="R.3.f",
    fails={("S-30", "S-31", "C-43", "X-60", "X-61"): "It asks for the roster of a team that does not exist."},
)
def say_there_is_no_team(caller: fs.rules.access.Caller) -> Json:
    """Tells a team that does not exist from one that the caller is not in."""
    raise fs.errors.not_found()


@mutant(
    "outsider-cannot-leave",
    replaces="adapter_fs.rules.membership:depart",
    when=lambda team, principal_ref: not team.record() or not team.member(principal_ref),
    breaks="R.3.g",
    fails={"S-32": "It leaves a team that it never joined."},
)
def refuse_an_outsider(team: fs.store.teams.Team, principal_ref: str) -> None:
    """Answers `unauthorized` to the leave of somebody who never joined."""
    raise fs.errors.unauthorized()


@mutant(
    "leave-closes-every-teams-sessions",
    replaces="adapter_fs.rules.membership:depart",
    breaks="R.3.h",
    fails={"S-33": "It leaves one of two teams, and lists the other's sessions."},
)
def close_by_principal(original: Original[None], team: fs.store.teams.Team, principal_ref: str) -> None:
    """Closes a leaver's sessions in its other teams too."""
    if team.record() and fs.rules.access.active_member(team, principal_ref):
        for each in fs.store.teams.teams_of(team.store, principal_ref):
            fs.rules.membership.close_sessions(each, principal_ref)
    original(team, principal_ref)


@mutant(
    "outsider-is-told-apart",
    replaces="adapter_fs.rules.ownership:refuse_outsider",
    only="team close-move",
    breaks="R.3a.b",
    fails={("S-34", "X-91", "X-120"): "It compares the refusals of a member and of somebody who is none."},
)
def say_it_is_no_member() -> fs.errors.ProtocolError:
    """Refuses an outsider's `team/close-move` in other words than a member's."""
    return fs.errors.ProtocolError("unauthorized", "not a member")
