"""The lender's books, on a clock that the test turns."""

import pytest
from msgspec.structs import replace

from conformance.lending.books import GiveWay, Grant, Returned, Shortage, StandingTeam, Want, Ways
from conformance.lending.bounds import NEW, RESTED, Share
from conformance.lending.lender import Lender, SignUps

BY_VERBS, BY_HOOK = Ways(can_leave=True, has_hook=False), Ways(can_leave=False, has_hook=True)
NEWCOMER, MEMBER, OWNER = Want("no_team"), Want("any_team"), Want("own_team")


class Books:
    def __init__(self, count, ways=BY_VERBS, **sign_ups):
        self.now, self.teams = 10_000.0, 0
        self.lender = Lender(count, ways, sign_ups, clock=lambda: self.now)

    def ask(self, want, case="T"):
        return self.lender.ask(self.lender.open(case), want)

    def serve(self, want, case="T", **spent):
        """A whole case with one principal, which founds a team if it is told to. Gives the lender's answer."""
        loan = self.lender.open(case)
        if isinstance(answer := self.lender.ask(loan, want), Grant):
            account, team = replace(answer.account, is_new=False, ref=f"p{answer.account.number}"), answer.team
            if team is None and want.place != "no_team":
                self.teams += 1
                team = StandingTeam(f"t{self.teams}", "ops", "secret", account.number)
                self.lender.add_team(loan, team)
                spent["teams"] = 1
            if team:
                account.team, team.ever[account.number] = team.ref, account.ref
            returned = Returned(account, {bound: [0] * count for bound, count in spent.items()})
            self.lender.give_back(loan, [returned], {team.ref: team} if team else {})
        self.lender.close(loan)
        return answer


def test_an_account_is_in_one_case_at_a_time():
    books = Books(2)

    assert [books.ask(NEWCOMER).account.number for _ in range(2)] == [1, 2]
    assert books.ask(NEWCOMER) is None


def test_one_who_has_served_is_lent_before_anybody_signs_up():
    books = Books(30)

    assert {books.serve(NEWCOMER).account.number for _ in range(5)} == {1}


def test_a_standing_team_serves_with_its_member_and_is_no_other_cases_meanwhile():
    books = Books(30)
    books.serve(MEMBER)

    first, second = books.ask(MEMBER), books.ask(MEMBER)

    assert (first.team.ref, first.account.team) == ("t1", "t1")
    assert second.team is None


def test_nobody_is_lent_who_has_been_in_another_of_the_cases_teams():
    books = Books(2)
    books.serve(MEMBER)
    loan = books.lender.open("T")
    grant = books.lender.ask(loan, MEMBER)
    grant.team.ever[2] = "p2"
    books.lender.give_back(loan, [Returned(grant.account)], {"t1": grant.team})

    books.lender.ask(loan, MEMBER)

    assert isinstance(books.lender.ask(loan, NEWCOMER), Shortage)


def test_a_case_waits_for_a_minutes_rate():
    books = Books(1)
    books.serve(NEWCOMER, sends=1)
    loan, rested = books.lender.open("T"), Want("no_team", RESTED)

    assert books.lender.ask(loan, rested) is None
    assert books.ask(NEWCOMER) is None, "a later case must not spoil the rest"
    books.now += 62
    assert isinstance(books.lender.ask(loan, rested), Grant)


@pytest.mark.parametrize(
    ("spent", "share", "words"),
    [
        ({"teams": 5}, Share(teams=1), "new teams"),
        ({"sessions": 115}, Share(), "new sessions"),
        ({"failed_joins": 5}, Share(), "failed joins"),
        ({"failed_joins": 2}, Share(failed_joins=3), "failed joins"),
        ({"sends": 595}, Share(), "sends"),
    ],
)
def test_no_case_waits_for_a_longer_bound(spent, share, words):
    books = Books(1)
    books.serve(NEWCOMER, **spent)

    assert books.serve(Want("no_team", share)).why == f"the accounts have used up their {words}"
    books.now += 3602
    assert isinstance(books.serve(Want("no_team", share)), Grant)


def test_of_cases_that_wait_for_each_other_the_younger_gives_way():
    lender = Books(2).lender
    older, younger = lender.open("A"), lender.open("B")
    lender.ask(older, NEWCOMER)
    held = lender.ask(younger, NEWCOMER).account

    assert lender.ask(older, NEWCOMER) is None
    assert lender.ask(younger, NEWCOMER) == GiveWay()
    lender.give_back(younger, [Returned(held)], {})
    assert lender.ask(younger, NEWCOMER) is None
    assert lender.ask(older, NEWCOMER).account.number == held.number


def test_what_a_case_never_gave_back_is_not_lent_again():
    books = Books(1)
    books.lender.ask(loan := books.lender.open("T"), NEWCOMER)
    books.lender.close(loan)

    assert isinstance(books.ask(NEWCOMER), Shortage)


def test_an_unused_account_is_kept_for_a_first_sign_up():
    books = Books(2, first=SignUps(first=1))
    books.ask(NEWCOMER)

    assert books.ask(NEWCOMER) is None
    assert books.ask(Want("no_team", NEW), "first").account.is_new


def test_a_quarter_of_the_accounts_may_be_used_up_by_the_cases_that_need_fewest():
    books = Books(12, many=SignUps(spent=3), few=SignUps(spent=1))
    sign_up = Want("sign_up")

    assert isinstance(books.ask(sign_up, "many"), Shortage)
    assert [type(books.ask(sign_up, "few")) for _ in range(2)] == [Grant, Shortage]


def test_only_a_team_that_its_founder_has_to_itself_is_lent_to_an_owner():
    books = Books(30)
    books.serve(OWNER)
    assert books.serve(OWNER).team.ref == "t1"

    books.serve(Want("any_team", Share(is_new=True)))
    assert books.serve(OWNER).team is None


def test_a_member_who_cannot_leave_is_never_lent_for_another_team():
    books = Books(2, BY_HOOK)
    books.serve(MEMBER)

    assert books.serve(Want("new_team")).account.number == 2
    assert isinstance(books.serve(Want("new_team")), Shortage)
