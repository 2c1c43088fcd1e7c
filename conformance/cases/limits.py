"""Send rates, and the caps on unacknowledged messages."""

from conformance.checks.gaps import can_join, can_try, leave_out
from conformance.checks.rates import Spent, exhaust_principal_rate, exhaust_session_rate
from conformance.checks.traffic import Traffic, expect_capped, expect_repeat, fill_inbox, insist_that_caps_are_reachable
from conformance.lending.bounds import RESTED, Share
from conformance.obstacles import Unchecked
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import (
    Command,
    ack,
    close,
    create_team,
    heartbeat,
    join_team,
    leave_team,
    resume,
    send,
    unique,
)
from conformance.protocol.constants import INBOX_CAP, PAIR_CAP
from conformance.protocol.shapes import Sent
from conformance.protocol.violation import Violation, expect, expect_that
from conformance.races.winners import race_for_places
from conformance.world.case import Cost, case
from conformance.world.principal import Principal, Team
from conformance.world.world import World


@case(
    "C-28",
    rules=["4.5.12.e", "4.5.12.a", "4.5.12.b", "4.5.12.c", "4.5.12.d", "4.5.12.f", "4.6.c", "4.6.d"],
    cost=Cost(
        commands=142,
        shares={"alice": Share(sends=45), "bob": Share(sends=15), "dave": RESTED, "erin": RESTED, "extra": RESTED},
    ),
)
def four_limits_hold_in_their_order(world: World, alice: Principal, bob: Principal, dave: Principal) -> None:
    """Both caps and both minute rates hold, and the pair's cap is the one reported when both caps are reached."""
    insist_that_caps_are_reachable(world)
    pair_cap, inbox_cap = world.limits.max_unacked_per_sender_recipient, world.limits.max_unacked_per_recipient
    full_inbox, at_both_caps = dave.session(), bob.session()
    Traffic(bob, dave).fill(at_both_caps, full_inbox, pair_cap)
    fill_inbox(Traffic(alice, dave), full_inbox, inbox_cap - pair_cap)

    expect_capped("4.5.12.e", bob, at_both_caps, full_inbox, PAIR_CAP)
    newcomer = dave.session()
    expect_capped("4.5.12.d", dave, newcomer, full_inbox, INBOX_CAP)

    traffic, inbox = Traffic(dave, alice), alice.session()
    traffic.fill(newcomer, inbox, pair_cap)
    expect_capped("4.5.12.c", dave, newcomer, inbox, PAIR_CAP)
    traffic.fill(dave.session(), inbox, 1)

    with world.part("the session's minute rate", "4.5.12.a", "4.5.12.f", "4.6.c", "4.6.d"):
        exhaust_session_rate(traffic)
    with world.part("the principal's minute rate", "4.5.12.b", "4.5.12.f", "4.6.c", "4.6.d"):
        # On a slow backend the first of those sends are nearly a minute old, so another principal starts afresh.
        exhaust_principal_rate(world, traffic if traffic.is_brisk else Traffic(world.member("erin"), alice))


def _expect_free_replay(limit: str, sender: Principal, keyed: Command[Sent], first: Sent) -> None:
    """A repeat makes no message, so no limit applies to it."""
    answer = sender.attempt(keyed)
    if isinstance(answer, Refusal):
        raise Violation("4.5.4.a", f"a repeat at {limit}", expected="the first answer again", actual=str(answer))
    expect_repeat("4.5.4.a", f"a repeat at {limit}", answer.result, first)


@case("X-74", rules=["4.5.12.c", "4.5.12.f", "4.5.4.a"], cost=Cost(shares={"alice": Share(sends=19)}))
def the_pair_cap_counts_unacknowledged_messages(world: World, alice: Principal, bob: Principal) -> None:
    """The pair's cap binds one session to one inbox; only an ack makes room, and a refused send leaves no trace."""
    insist_that_caps_are_reachable(world)
    sender, inbox = alice.session(), bob.session()
    question = bob.send(inbox, sender)
    keyed = send(sender, inbox, idempotency_key="first")
    first = alice.do(keyed)
    sent = [first.message_id]
    sent += Traffic(alice, bob).fill(sender, inbox, world.limits.max_unacked_per_sender_recipient - 1)

    expect("4.5.2.a", "the inbox at the cap", bob.inbox(inbox), set(sent))
    expect_capped("4.5.12.c", alice, sender, inbox, PAIR_CAP, idempotency_key="second", reply_to=question)
    expect("4.5.12.f", "the inbox after a refused send", bob.inbox(inbox), set(sent))
    _expect_free_replay("the pair's cap", alice, keyed, first)
    alice.do(send(sender, bob.session()), "4.5.12.c")
    bob.do(send(inbox, sender), "4.5.12.c")

    bob.do(ack(inbox, sent[1], sent[1]))
    retried = alice.do(send(sender, inbox, idempotency_key="second"), "4.5.12.c")
    expect("4.5.12.f", "`duplicate` for the key of a send that was refused", retried.duplicate, False)
    bob.do(close(inbox))
    expect_capped("4.5.12.c", alice, sender, inbox, PAIR_CAP)
    if can_try(world, "session.resume", "4.5.12.c"):
        for principal, command in ((alice, close(sender)), (alice, resume(sender)), (bob, resume(inbox))):
            principal.do(command)
        expect_capped("4.5.12.c", alice, sender, inbox, PAIR_CAP)


@case(
    "X-75",
    rules=["4.5.12.d", "4.5.12.f", "4.5.12.b", "4.5.4.a"],
    cost=Cost(
        commands=105,
        shares={
            "alice": Share(sends=60, sessions=12, teams=1),
            "bob": Share(sessions=10),
            "erin": Share(sends=60, teams=1),
            "extra": Share(sends=60, teams=1),
        },
    ),
)
def a_full_inbox_and_a_spent_minute_stay_so(world: World, alice: Principal, bob: Principal) -> None:
    """Only an ack makes room in a full inbox, also in a race, and nothing gives a principal its minute back."""
    insist_that_caps_are_reachable(world)
    inbox, traffic = bob.session(), Traffic(alice, bob)
    sent = fill_inbox(traffic, inbox, world.limits.max_unacked_per_recipient - 1)
    keyed = send(last_sender := bob.session(), inbox, idempotency_key="key")
    last = bob.do(keyed, "4.4.1.e")
    sent.append(last.message_id)

    expect_capped("4.5.12.d", bob, last_sender, inbox, INBOX_CAP, idempotency_key="another")
    expect("4.5.12.f", "the inbox after a refused send", bob.whole_inbox(inbox), set(sent))
    _expect_free_replay("the inbox's cap", bob, keyed, last)
    bob.do(send(last_sender, bob.session()), "4.5.12.d")

    bob.do(ack(inbox, *sent[:2]))
    race_for_places("4.5.12.d", [(bob, send(bob.session(), inbox)) for _ in range(6)], 2, INBOX_CAP)

    with world.part("the principal's minute", "4.5.12.b", "4.5.12.f"):
        traffic, refusal = exhaust_principal_rate(
            world, traffic if traffic.is_brisk else Traffic(world.member("erin"), bob)
        )
        spent = Spent("4.5.12.b", traffic, refusal, world.limits.principal_send_rate.per_minute)
        spent.expect_nothing_else_stored()
        traffic.acknowledge_all()
        for session in {each.session for each in traffic.accepted}:
            traffic.sender.do(close(session))
        spent.expect_still_refused("after acks and closes", traffic.sender.session())
        if can_join(world, alice.team, "4.5.12.b"):
            traffic.sender.do(leave_team())
            traffic.sender.do(join_team(alice.team.secret))
            spent.expect_still_refused("after leaving and rejoining", traffic.sender.session())
        with world.part("the principal's minute in another team", "4.5.12.b"):
            world.require("team.create", "team.join")
            _move_to_a_new_team(traffic)
            spent.expect_still_refused("from a new team", traffic.sender.session())


def _move_to_a_new_team(traffic: Traffic) -> None:
    """A backend may let only some principals create a team, and may make a new principal for each team."""
    sender = traffic.sender
    sender.do(leave_team())
    answer = sender.attempt(create_team())
    if isinstance(answer, Refusal):
        expect_that("4.1.m", "`team create` after a leave", str(answer), "success", answer.error.code != "internal")
        raise Unchecked("capability", f"a member who has left cannot create a team: `{answer.error.code}`")
    old_ref, created = sender.ref, answer.result
    sender.team = Team("new", created.team_name, created.team_ref, created.join_secret or "")
    sender.ref = created.principal_ref
    if sender.ref != old_ref:
        raise Unchecked("capability", f"the {sender.world.adapter.subject} makes a new principal for a new team")
    traffic.host, traffic.inboxes = sender, []


@case("X-76", rules=["4.5.12.a", "4.5.12.f", "4.5.4.a"], cost=Cost(shares={"alice": Share(sends=45)}))
def a_sessions_minute_is_spent_for_good(world: World, alice: Principal) -> None:
    """Keyed replies to one's own sessions count towards the rate too, and neither acks nor a resume give it back."""
    asker, questions = alice.session(), dict[str, str]()

    def as_keyed_reply(session: str) -> dict[str, object]:
        questions[session] = questions.get(session) or alice.send(asker, session)
        return {"idempotency_key": unique("key"), "reply_to": questions[session]}

    traffic = Traffic(alice, alice, as_keyed_reply)
    session, refusal = exhaust_session_rate(traffic)
    spent = Spent("4.5.12.a", traffic, refusal, world.limits.send_rate.per_minute)

    # A limiter that is stricter than advertised may refuse anything, a repeat too.
    if len(sends := traffic.sent_by(session)) == world.limits.send_rate.per_minute:
        _expect_free_replay("the session's rate", alice, sends[0].command, sends[0].result)
    else:
        why = f"the {world.adapter.subject} does not refuse sends at exactly its advertised rate"
        leave_out(world, "a repeat at the session's rate", "capability", why, "4.5.4.a")
    spent.expect_nothing_else_stored()
    traffic.acknowledge_all()
    alice.do(heartbeat(session))
    spent.expect_still_refused("after acks and a heartbeat", session)
    if can_try(world, "session.resume", "4.5.12.a"):
        alice.do(close(session))
        alice.do(resume(session), "4.5.8.f")
        spent.expect_still_refused("after a resume", session)
