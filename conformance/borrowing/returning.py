"""Makes a borrowed principal fit for the next case: its inboxes empty, and its sessions closed."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from msgspec.structs import replace

from conformance.borrowing.deeds import CHANGES_A_MEMBER, CHANGES_A_TEAM, ENDS_A_CREDENTIAL, INIT, SETUP, Deed
from conformance.borrowing.principal import Borrowed
from conformance.lending.books import Account, Returned, StandingTeam
from conformance.obstacles import NotSetUp, Unchecked
from conformance.processes.posts import post
from conformance.protocol import commands
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command
from conformance.protocol.constants import MAX_RECEIVE_LIMIT
from conformance.protocol.verbs import ACK, CLOSE, REGISTER, SEND, WAYS_IN
from conformance.protocol.violation import Violation

# A leave closes them all at once, and coming back takes two commands.
_MOST_CLOSES = 3
_LOST = "An account was in doubt after this case, and was not lent again"
_NEVER_IN = ("unconfigured", "unauthenticated")


class _InDoubt(Exception):
    pass


class Returning:
    def __init__(self, everybody: Sequence[Borrowed], teams: dict[str, StandingTeam], has_failed: bool) -> None:
        """`teams` are the world's standing ones. It notes in them what the case has added."""
        self._teams, self._has_failed = teams, has_failed
        self._sends = [deed for each in everybody for deed in each.deeds.of(SEND.name)]
        self._sessions = [deed for each in everybody for deed in each.deeds.of(REGISTER.name)]
        changed = [each for each in everybody if each.deeds.of(*CHANGES_A_TEAM, *WAYS_IN * each.speaks_for_others)]
        self.spoilt = {ref for ref in teams if has_failed or any(_was_in(each, ref) for each in changed)}
        """The teams whose secret, owner or members may no longer be as the lender knows them."""
        # A backend may lock a team after wrong secrets, and the next case would take that for a quota on sign-ups.
        guesses = [deed.exchange.stdin for each in everybody for deed in each.deeds if deed.uses == "failed_joins"]
        self.spoilt |= {ref for ref in teams if any(ref.encode() in each for each in guesses)}

    def tidy(self, principal: Borrowed) -> Returned:
        assert principal.account is not None
        lent = principal.account
        refs = [
            getattr(principal, "ref", lent.ref),
            *(str(each.result["principal_ref"]) for each in _entries(principal)),
        ]
        account = replace(lent, is_new=False, is_prepared=principal.is_prepared, ref=refs[-1])
        if team_made := getattr(principal, "team", None):
            account = replace(account, last_team=(team_made.ref, team_made.name))
        for team in self._teams.values():
            if _was_in(principal, team.ref):
                team.ever[account.number] = account.ref
        try:
            account = self._tidied(principal, account)
        except (_InDoubt, Violation, NotSetUp, Unchecked) as doubt:
            account = replace(account, is_lost=True)
            if not principal.deeds.of(*ENDS_A_CREDENTIAL, INIT):
                cause = f": its answer broke rule {doubt.rule.id}" if isinstance(doubt, Violation) else ""
                principal.world.note(_LOST + cause, principal.world.runner.transcript.exchanges[-1])
        for team in self._teams.values():
            if team.owner == account.number and (account.is_lost or account.team != team.ref):
                team.owner = None
        return Returned(account, principal.deeds.spent(), principal.deeds.refused(), _reborn_by(principal, lent.ref))

    def _tidied(self, principal: Borrowed, account: Account) -> Account:
        if account.is_lost:
            return account
        changes = principal.deeds.of(*CHANGES_A_MEMBER, SETUP)
        if any(each.exchange.killed_for == "deadline" for each in changes):
            raise _InDoubt  # It may take effect yet.
        adapter, can_leave = principal.world.adapter, principal.world.offers("team.join")
        if (adapter.init or adapter.setup) and any(
            each.exchange.words != adapter.init for each in principal.deeds.of(INIT)
        ):
            raise _InDoubt  # The profile is not as the user's own commands make or expect it.
        for profile in principal.further if can_leave else ():
            principal.attempt_patiently(commands.leave_team().with_env(BRIGADE_PROFILE=profile))
        if not (account.team or any(each.verb in (*WAYS_IN, SETUP) for each in changes)):
            # A `team create` that is refused may have bound the profile all the same (4.4.10.aa).
            has_tried = any(each.verb in WAYS_IN for each in principal.deeds)
            if not has_tried or principal.profile().state != "joined":
                return account

        self._empty_inboxes(principal)
        if principal.placed_in and (not can_leave or self._may_stay(principal, account)):
            self._close_sessions(principal, self._teams[principal.placed_in])
            return replace(account, team=principal.placed_in, label=principal.label)
        if not can_leave:
            raise _InDoubt
        if principal.world.is_server:  # There, one can be in several teams, and a leave names one.
            entered = {principal.placed_in, *(each.result.get("team_ref") for each in principal.deeds.of(*WAYS_IN))}
            for ref in entered - {"", None, principal.profile().team_ref}:
                principal.attempt_patiently(post("team/leave", team_ref=ref))
        left = principal.attempt_patiently(commands.leave_team())
        # One that never got in has nothing to leave.
        if isinstance(left, Refusal) and (account.ref or left.error.code not in ("config", "unauthenticated")):
            raise _InDoubt
        if self._has_failed and principal.profile().state not in ("not_member", *_NEVER_IN * (not account.ref)):
            raise _InDoubt
        return replace(account, team="", label=None, ref=left.result.principal_ref if isinstance(left, Success) else "")

    def _may_stay(self, principal: Borrowed, account: Account) -> bool:
        team = self._teams[principal.placed_in]
        is_quick = len(self._open_sessions(principal)) <= _MOST_CLOSES or team.owner == account.number
        return is_quick and team.ref not in self.spoilt and not _has_moved(principal)

    def _empty_inboxes(self, principal: Borrowed) -> None:
        """One who has been put out of its team cannot, and need not: the team's others no longer see them."""
        own = {each.result.get("session_id") for each in principal.deeds.of(REGISTER.name)}
        acked = {(_session_of(each), id_) for each in principal.deeds.of(ACK.name) for id_ in _ids(each, "acked")}
        mail: defaultdict[str, list[Deed]] = defaultdict(list)
        for send in self._sends:
            inbox = send.result.get("recipient_session_id") or send.request.get("recipient_session_id")
            if isinstance(inbox, str) and inbox in own and (inbox, send.result.get("message_id")) not in acked:
                mail[inbox].append(send)
        for inbox, sends in mail.items():
            waiting = {str(each.result.get("message_id")) for each in sends}
            if not all(each.result for each in sends):
                page = principal.attempt_patiently(commands.receive(inbox, "--limit", str(MAX_RECEIVE_LIMIT)))
                waiting = {each.message_id for each in page.result.messages} if isinstance(page, Success) else set()
            if waiting:
                principal.attempt_patiently(commands.ack(inbox, *sorted(waiting)))

    def _close_sessions(self, principal: Borrowed, team: StandingTeam) -> None:
        sessions, registrations = self._open_sessions(principal), principal.deeds.of(REGISTER.name)
        team.sessions |= sessions | {
            str(each.result["session_id"]) for each in registrations if "session_id" in each.result
        }
        # The list shows a session whose answer was lost, and whether the principal is a member still.
        if self._has_failed or _has_moved(principal) or not all(each.result for each in registrations):
            listing = _insist(principal, commands.list_sessions("--include-offline"))
            own = [each for each in listing.sessions if each.principal_ref == principal.ref]
            sessions |= {each.session_id for each in own if each.state != "offline"}
            team.sessions |= {each.session_id for each in own}
        for session in sorted(sessions):
            _insist(principal, commands.close(session))

    def _open_sessions(self, principal: Borrowed) -> set[str]:
        """Another principal, posing as this one, may have registered some."""
        registered = [each for each in self._sessions if each.result.get("principal_ref") == principal.ref]
        sessions = set[str]()
        for each in sorted([*registered, *principal.deeds.of(CLOSE.name)], key=lambda each: each.exchange.started):
            if isinstance(session := each.result.get("session_id"), str):
                sessions = sessions | {session} if each.verb == REGISTER.name else sessions - {session}
        return sessions


def _insist(principal: Borrowed, command: Command[Any]) -> Any:
    if isinstance(answer := principal.attempt_patiently(command), Refusal):
        raise _InDoubt
    return answer.result


def _has_moved(principal: Borrowed) -> bool:
    later = list(principal.deeds)[principal.placed_after :]
    return any(each.verb in CHANGES_A_MEMBER and each.may_have_worked for each in later)


def _entries(principal: Borrowed) -> list[Deed]:
    """Its own profile's ways into a team, with the `principal_ref` that each gave."""
    is_several = principal.further or principal.speaks_for_others
    return [] if is_several else [each for each in principal.deeds.of(*WAYS_IN) if "principal_ref" in each.result]


def _reborn_by(principal: Borrowed, ref: str) -> Literal["", "creating", "joining"]:
    for entry in _entries(principal) if not principal.deeds.of(*ENDS_A_CREDENTIAL, INIT) else ():
        if ref not in ("", entry.result["principal_ref"]):
            return "creating" if entry.uses == "teams" else "joining"
        ref = entry.result["principal_ref"]
    return ""


def _was_in(principal: Borrowed, team_ref: str) -> bool:
    streams = [
        data for each in principal.deeds.of(*WAYS_IN) for data in (each.exchange.stdin, each.exchange.stdout.data)
    ]
    return principal.placed_in == team_ref or any(team_ref.encode() in data for data in streams)


def _session_of(deed: Deed) -> str:
    """A server is told it in the request, and an adapter by a flag."""
    flagged = dict(itertools.pairwise(deed.exchange.words)).get("--session")
    return flagged or str(deed.request.get("session_id"))


def _ids(deed: Deed, member: str) -> list[str]:
    return [each for each in ids if isinstance(each, str)] if isinstance(ids := deed.result.get(member), list) else []
