"""Which accounts and teams could serve a case, and which of them it is best to use up."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from conformance.lending.books import Account, StandingTeam, Want, Ways
from conformance.lending.bounds import MINUTE, WINDOWS, Bound

# Beyond this, a list with a case's own sessions could pass a page of 100.
_MOST_EARLIER_SESSIONS = 60
_USUAL_TEAM = 3


class Choice(Struct, frozen=True):
    account: Account
    team: StandingTeam | None
    free_at: Mapping[Bound, float]
    rank: tuple[int, ...]
    """The lowest is best."""

    @property
    def ready_at(self) -> float:
        return max(self.free_at.values())


class Stock(Struct, frozen=True):
    """All that there is, seen from one case."""

    accounts: Sequence[Account]
    """Those that are neither lost nor the case's already."""
    count: int
    """Of all those, since `accounts` has only a few of the new ones, which are alike."""
    teams: Mapping[str, StandingTeam]
    own_accounts: Collection[int]
    own_teams: Collection[str]
    may_found: bool
    ways: Ways
    now: float

    def choices(self, want: Want) -> Iterator[Choice]:
        if want.place == "sign_up" or want.share.is_new:
            accounts = [each for each in self.accounts if each.is_new]
        else:
            accounts = list(self.accounts)
        if want.share.teams and self.ways.creating_signs_up:
            accounts = [each for each in accounts if not each.ref and want.place == "no_team"]
        if want.place in ("no_team", "sign_up"):
            yield from (self._choice(each, None, want) for each in accounts if self._can_start_afresh(each))
        elif want.place == "this_team":
            team = self.teams[want.team]
            yield from (self._choice(each, team, want) for each in accounts if self._can_enter(each, team))
        else:
            for team in self._teams_for(want):
                fitting = [each for each in accounts if self._can_enter(each, team)]
                if want.place == "own_team":
                    fitting = [each for each in fitting if each.number == team.owner]
                if len(fitting) >= want.size:
                    yield from (self._choice(each, team, want) for each in fitting)
            founding = replace(want, share=replace(want.share, teams=want.share.teams + 1))
            yield from (self._choice(each, None, founding) for each in accounts if self._can_found(each))

    def _teams_for(self, want: Want) -> Iterator[StandingTeam]:
        """To the case's other principals it must be a team that they have never been in."""
        for team in self.teams.values() if want.place != "new_team" else ():
            is_strange = team.ref not in self.own_teams and team.ever.keys().isdisjoint(self.own_accounts)
            is_like_new = team.secret and len(self._members(team)) == 1 and not self._is_worn(team)
            if is_strange and (want.place == "any_team" or is_like_new):
                yield team

    def _members(self, team: StandingTeam) -> list[Account]:
        return [each for each in self.accounts if each.team == team.ref]

    def _is_worn(self, team: StandingTeam) -> bool:
        """Its list is long, or few strangers to it are left."""
        return len(team.sessions) > _MOST_EARLIER_SESSIONS or len(team.ever) > max(self.count // 3, _USUAL_TEAM)

    def _is_stranger(self, account: Account, but_to: str = "") -> bool:
        return all(account.number not in self.teams[ref].ever for ref in self.own_teams if ref != but_to)

    def _can_start_afresh(self, account: Account) -> bool:
        can_be_unbound = self.ways.can_leave or not (account.team or (self.ways.hook_signs_in and not account.ref))
        return can_be_unbound and self._is_stranger(account)

    def _can_enter(self, account: Account, team: StandingTeam) -> bool:
        ways = self.ways
        can_come = (ways.has_hook or (ways.can_leave and bool(team.secret))) and (ways.can_leave or not account.team)
        return (account.team == team.ref or can_come) and self._is_stranger(account, but_to=team.ref)

    def _can_found(self, account: Account) -> bool:
        is_free = (self.ways.can_leave or not account.team) and not (self.ways.creating_signs_up and account.ref)
        return self.may_found and is_free and self._is_stranger(account)

    def _choice(self, account: Account, team: StandingTeam | None, want: Want) -> Choice:
        # A hook that signs an account in makes it a team, whether or not the case has a use for that.
        is_by_the_hook = self.ways.hook_signs_in and not account.ref and team is None
        share = replace(want.share, teams=want.share.teams + is_by_the_hook)
        free_at = {bound: account.spending.free_at(bound, share.of(bound)) for bound in WINDOWS}
        is_there = team is not None and account.team == team.ref
        left_behind = None if is_there else self.teams.get(account.team)
        rank = (
            # A standing team spares a new one, which is the scarcest thing.
            1 if team is None else 2 * self._is_worn(team),
            # An owner keeps its team for the cases that need one.
            bool(left_behind and left_behind.owner == account.number and not self._is_worn(left_behind)),
            not is_there,
            abs(len(self._members(team)) - want.size) if team else 0,
            bool(left_behind),
            account.is_new,
            # Whoever has sent most and still has room, so that the others stay rested.
            -account.spending.since("sends", self.now - MINUTE),
        )
        return Choice(account, team, free_at, rank)
