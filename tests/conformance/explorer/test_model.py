"""The model alone, with made-up answers: what it must refuse, and what it must allow."""

import contextlib
from datetime import UTC, datetime

import msgspec
import pytest

from conformance.protocol import commands, shapes
from conformance.protocol.advertised import Advertised
from conformance.protocol.answers import Refusal
from conformance.protocol.model.judge import judge, judge_race
from conformance.protocol.model.state import Call, Member, Span, State, Team
from conformance.protocol.timestamps import Instant
from conformance.protocol.violation import Violation

# Five seconds into a minute.
EPOCH = 1_800_000_005


class Scene:
    """alice has the session `a` and bob has `b`, with leases of 90 s; carol, of another team, has `c`."""

    def __init__(self):
        self.state, self.now = State(Advertised(capabilities=("session.resume", "session.model"))), 0
        ops, labs = Team("ops", "ops"), Team("labs", "labs")
        for name, team in {"alice": ops, "bob": ops, "carol": labs}.items():
            self.state.members[name] = Member(name, name, team)
            self.register(name, name[0])

    def at(self, seconds=0):
        return Instant.parse(datetime.fromtimestamp(EPOCH + self.now + seconds, UTC).isoformat())

    def answer(self, actor, command, answer):
        judge(self.state, Call(self.state.members[actor], command, Span(self.now, self.now + 0.1), "new"), answer)

    def refuse(self, actor, command, code, stdout=b"", **details):
        self.answer(actor, command, Refusal(shapes.Error(code, "no", False, details=details), stdout, b""))

    def register(self, actor, session, command=None, **changes):
        record = shapes.Registration(
            session_id=session,
            session_name="main",
            principal_ref=actor,
            state="active",
            activity="busy",
            inbound="accept",
            last_seen_at=self.at(),
            lease_until=self.at(90),
            created_at=self.at(),
            is_self=False,
            resumed=command is not None and "resume" in command.document,
            lease_seconds=90,
            server_time=self.at(),
        )
        command = (command or commands.register()).with_members(session_name="main")
        self.answer(actor, command, msgspec.structs.replace(record, **changes))

    def send(self, actor, sender, recipient, hops=0, repeats=None, **members):
        id_ = repeats or f"m{len(self.state.messages)}"
        result = shapes.Sent("accepted", id_, recipient, self.at(), repeats is not None, hops)
        self.answer(actor, commands.send(sender, recipient, **({"body": "hi"} | members)), result)
        return id_

    def receive(self, ids, *flags):
        sender = shapes.Sender("alice", "a", "main")
        page = [shapes.Message("1", "text", id_, "ops", sender, "b", "hi", 0, self.at(), "accepted") for id_ in ids]
        self.answer("bob", commands.receive("b", *flags), shapes.Received(page))

    def ack(self, *ids):
        self.answer("bob", commands.ack("b", *ids), shapes.Acknowledged(list(ids), []))


@pytest.fixture
def scene():
    return Scene()


def breaks(rule):
    return pytest.raises(Violation, check=lambda violation: violation.rule.id == rule)


def test_of_several_faults_any_error_will_do_but_no_other(scene):
    request = commands.send("b", "c", body="")
    scene.refuse("alice", request, "not_found")
    scene.refuse("alice", request, "invalid_input", field="body")
    with breaks("4.4.6.b"):
        scene.refuse("alice", request, "conflict")


def test_a_cap_counts_code_points_and_is_inclusive(scene):
    scene.send("alice", "a", "b", summary="\U0001f600" * 200)
    with breaks("4.5.11.a"):
        scene.send("alice", "a", "b", summary="a" * 201)


def test_an_unknown_id_must_get_the_bytes_that_a_foreign_one_got(scene):
    scene.refuse("alice", commands.close("c"), "not_found", b"no such session")
    scene.refuse("alice", commands.close("b"), "not_found", b"no such session")
    with breaks("4.5.6.b"):
        scene.refuse("alice", commands.close("x"), "not_found", b"no such session at all")


def test_ones_own_session_in_a_team_that_one_has_left_may_be_unauthorized(scene):
    scene.state.members["alice"].team = scene.state.members["carol"].team
    for code in ("unauthorized", "not_found"):
        scene.refuse("alice", commands.close("a"), code)
        scene.refuse("alice", commands.send("a", "c"), code)
    for command in (commands.resume("a"), commands.close("b")):
        with breaks("4.5.6.a"):
            scene.refuse("alice", command, "unauthorized")
    with breaks("4.5.6.a"):
        scene.answer("alice", commands.close("a"), shapes.Closed("a", "offline"))


def test_a_page_may_repeat_and_reorder_but_not_lose_or_revive(scene):
    first, second = scene.send("alice", "a", "b"), scene.send("alice", "a", "b")
    scene.receive([second, first, second])
    scene.receive([second, second], "--limit", "2")
    with breaks("4.5.2.a"):
        scene.receive([second, second])
    scene.ack(first)
    with breaks("4.5.3.b"):
        scene.receive([first, second])


def test_a_key_with_only_another_summary_may_get_either_answer(scene):
    first = scene.send("alice", "a", "b", idempotency_key="k")
    scene.send("alice", "a", "b", repeats=first, idempotency_key="k", summary="new")
    scene.refuse("alice", commands.send("a", "b", body="hi", idempotency_key="k", summary="new"), "conflict")
    with breaks("4.5.4.b"):
        scene.send("alice", "a", "b", repeats=first, idempotency_key="k", body="other")
    with breaks("4.5.4.a"):
        scene.send("alice", "a", "b", idempotency_key="k")


def test_a_rate_may_trip_early_but_a_cap_may_not(scene):
    scene.refuse("alice", commands.send("a", "b"), "rate_limited", reason="send_per_minute")
    with breaks("4.1.m"):
        scene.refuse("alice", commands.send("a", "b"), "rate_limited", reason="sender_quota_for_recipient")


def test_the_rate_binds_within_one_calendar_minute_only(scene):
    for _ in range(20):
        scene.ack(scene.send("alice", "a", "b"))
    with breaks("4.5.12.a"):
        scene.send("alice", "a", "b")
    scene.now = 56
    scene.send("alice", "a", "b")


def test_of_two_messages_in_one_second_either_may_count_as_the_newest(scene):
    scene.send("alice", "a", "b")
    scene.send("bob", "b", "a", hops=1)
    scene.send("alice", "a", "b", hops=2)
    scene.send("bob", "b", "a", hops=1)
    scene.now = 1
    scene.send("alice", "a", "b", hops=2)
    scene.now = 2
    with breaks("4.5.12.h"):
        scene.send("bob", "b", "a", hops=1)


def test_a_session_is_live_then_in_doubt_then_lapsed(scene):
    resume = commands.resume("a")
    with breaks("4.5.8.g"):
        scene.register("alice", "a", resume)
    scene.now = 90
    scene.refuse("alice", resume, "conflict", reason="session_live")
    scene.register("bob", "b", commands.resume("b"))
    scene.now = 93
    with breaks("4.5.8.f"):
        scene.refuse("alice", resume, "conflict", reason="session_live")


def test_only_an_advertised_member_must_be_stored(scene):
    scene.register("alice", "a2", commands.register(workspace_label="here"))
    with breaks("4.4.2.c"):
        scene.register("alice", "a3", commands.register(model="large"))


@pytest.mark.parametrize(("second_id", "is_legal"), [("m1", True), ("m2", False)])
def test_a_race_must_fit_some_order(scene, second_id, is_legal):
    call = Call(scene.state.members["alice"], commands.send("a", "b", idempotency_key="k"), Span(0, 0.1), "new")
    answers = [
        shapes.Sent("accepted", id_, "b", scene.at(), repeats, 0)
        for id_, repeats in [(second_id, is_legal), ("m1", False)]
    ]
    with contextlib.nullcontext() if is_legal else breaks("4.5.4.a"):
        judge_race(scene.state, [(call, answer) for answer in answers])
    assert len(scene.state.messages) == 1


def list_bobs(scene, record, *flags, **changes):
    listing = shapes.SessionList("ops", "ops", scene.at(), [msgspec.structs.replace(record, **changes)], True)
    scene.answer("bob", commands.list_sessions("--include-offline", *flags), listing)


def bobs_record(scene):
    times = {"last_seen_at": scene.at(), "lease_until": scene.at(90), "created_at": scene.at()}
    return shapes.Session(
        session_id="b",
        session_name="main",
        principal_ref="bob",
        state="active",
        activity="busy",
        inbound="accept",
        is_self=False,
        **times,
    )


@pytest.mark.parametrize("reading", ["receive", "list"])
def test_a_sessions_own_reading_may_renew_its_lease(scene, reading):
    record, scene.now = bobs_record(scene), 30
    with breaks("4.4.4.c"):
        list_bobs(scene, record, lease_until=scene.at(90))

    if reading == "receive":
        scene.receive([])
    else:
        list_bobs(scene, record, "--session", "b", is_self=True)
    list_bobs(scene, record, lease_until=scene.at(90))


def test_the_activity_of_a_session_is_free_once_it_is_closed(scene):
    record = bobs_record(scene)
    with breaks("4.4.2.c"):
        list_bobs(scene, record, activity="idle")

    scene.answer("bob", commands.close("b"), shapes.Closed("b", "offline"))
    list_bobs(scene, record, activity="idle", state="offline")
