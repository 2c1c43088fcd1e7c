"""Steps as data: how they print, and how a sequence of them shrinks."""

from conformance.explorer.shrink import shrink
from conformance.explorer.steps import Name, Step, Unknown
from conformance.protocol import commands


def registering(name):
    return Step("alice", commands.register(session_name="main", model="large"), makes=name)


def sending(name, sender, recipient):
    return Step("alice", commands.send(Name(sender), Name(recipient), body="hi", summary="s"), makes=name)


CULPRITS = [registering("s2"), registering("s5"), sending("m1", "s2", "s5"), Step("alice", commands.close(Name("s2")))]
LAST = Step("alice", commands.receive(Name("s5")))
NOISE = [step for n in range(10, 40) for step in (registering(f"s{n}"), sending(f"m{n}", f"s{n}", "s5"))]
SEQUENCE = [*CULPRITS[:2], *NOISE[:20], CULPRITS[2], *NOISE[20:40], CULPRITS[3], *NOISE[40:], LAST]


def test_a_step_prints_names_bare_and_long_text_short():
    command = commands.send(Name("s1"), Unknown("s2"), body="é" * 8192 + "a\n", hop_count=None)
    assert str(Step("bob", command, makes="m3")) == (
        "bob: message send sender_session_id=s1 recipient_session_id=unknown-like-s2 "
        'body="é"*8192+"a\\n" hop_count=null -> m3'
    )


def test_binding_replaces_names_and_leaves_text_alone():
    bound = Step("bob", commands.ack(Name("s1"), Name("m1"), "m1")).bind(str.upper)
    assert (bound.flags, bound.document) == (("--session", "S1"), {"message_ids": ["M1", "m1"]})


def test_shrinking_keeps_only_what_the_fault_needs():
    """The made-up fault: a receive fails once the sender of a pending message has closed."""
    replays, failing = [], []

    def replay(steps):
        replays.append(steps)
        if CULPRITS[3] in steps and any(step.makes == "m1" for step in steps):
            failing.append(steps)
            return steps
        return None

    assert shrink(SEQUENCE, replay, lambda: False)
    assert [step.makes or step.command.verb for step in failing[-1]] == [
        *("s2", "s5", "m1"),
        *("session close", "message receive"),
    ]
    assert not any({"model", "summary"} & step.command.document.keys() for step in failing[-1])
    assert len(replays) < 50


def test_shrinking_stops_at_its_limit_and_says_so():
    replays = []
    assert not shrink(SEQUENCE, replays.append, lambda: len(replays) >= 3)
    assert len(replays) == 3
