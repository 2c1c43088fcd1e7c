"""What a journal may hold, and what may be written to one."""

import json

import pytest

from cardstore import Agent, Allow, BadArgument, BrokenFile, Check, Command, Human
from support import ME, beside, move, plant_stale_claim, snapshot

BY = {"kind": "human"}
CREATED = {"rev": 1, "at": "t", "type": "created", "by": BY}
MOVE = {"rev": 2, "at": "t", "type": "transition", "from": "draft", "to": "blocked"}
ARTIFACT = {"rev": 2, "at": "t", "type": "artifact", "path": "p", "stage": "draft"}


def write_journal(card, *lines):
    encoded = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
    beside(card, "journal.jsonl").write_bytes(b"\n".join(encoded))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"rev":2,"at', "not JSON"),
        (b'{"rev":NaN}', "not JSON: NaN"),
        (b'{"at":"caf\xe9"}', "utf-8"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        ([], "Expected `object`"),
        ({**MOVE, "type": "abandoned"}, "'abandoned'"),
        ({**MOVE, "rev": True}, "$.rev"),
        ({**MOVE, "rev": 2.5}, "$.rev"),
        ({**MOVE, "rev": "2"}, "$.rev"),
        ({**MOVE, "rev": 0}, "$.rev"),
        ({**MOVE, "at": ""}, "$.at"),
        ({**MOVE, "to": "later"}, "$.to"),
        ({**MOVE, "reason": None}, "$.reason"),
        ({**MOVE, "reason": ""}, "$.reason"),
        ({**MOVE, "by": {"kind": "robot"}}, "$.by.kind"),
        ({**MOVE, "by": {"kind": "agent", "session": ""}}, "$.by.session"),
        ({**MOVE, "gate": {}}, "`approvedBy` or `checks`"),
        ({**MOVE, "gate": {"checks": [{"by": BY, "verdict": "denied"}]}}, "verdict"),
        ({**MOVE, "gate": {"checks": [{"by": BY}]}}, "verdict"),
        ({**ARTIFACT, "stage": "blocked"}, "$.stage"),
        ({**ARTIFACT, "path": ""}, "$.path"),
        ({"rev": 2, "at": "t", "type": "claim-expired", "by": BY}, "previousOwner"),
        ({**MOVE, "rev": 1}, "revision 1 stands where revision 2 should"),
        ({**CREATED, "rev": 2}, "must be `created`"),
        ({**MOVE, "to": "draft"}, "already is"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(store, card, line, cause):
    write_journal(card, CREATED, b" \t\r", line)

    with pytest.raises(BrokenFile) as raised:
        store.read(card.id)

    assert str(raised.value).startswith(f"{beside(card, 'journal.jsonl')}:3: ")
    assert cause in str(raised.value)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([b"", b" "], "journal.jsonl: the journal has no entries"),
        ([{**MOVE, "rev": 1}], "journal.jsonl:1: revision 1: the first entry"),
        ([CREATED, MOVE, {**MOVE, "rev": 3, "from": "blocked", "to": "ready"}], "journal.jsonl:3: revision 3 unblocks"),
    ],
)
def test_a_broken_stream_fails(store, card, lines, message):
    write_journal(card, *lines)

    with pytest.raises(BrokenFile, match=message):
        store.history(card.id)


def test_what_the_fold_does_not_check(store, card):
    write_journal(card, CREATED, {**ARTIFACT, "stage": "done", "kind": "No Slug"}, {**MOVE, "rev": 3, "to": "done"})

    read = store.read(card.id)

    assert (read.stage, read.current("No Slug").stage, read.current("other")) == ("done", "done", None)


def test_only_lf_ends_a_line(store, card):
    reason = "a\u2028b\x85c\x0cd\ne"

    move(store, card, "blocked", reason=reason)

    assert store.history(card.id)[1].reason == reason
    assert "a\u2028b".encode() in beside(card, "journal.jsonl").read_bytes()


def test_an_append_keeps_the_earlier_bytes_and_the_mode(store, card):
    write_journal(card, {**CREATED, "serviceClass": "express"}, b"\r", b"")
    journal = beside(card, "journal.jsonl")
    journal.chmod(0o660)
    earlier = journal.read_bytes()

    move(store, card, "designing")

    assert journal.read_bytes().startswith(earlier + b'{"rev":2,')
    assert journal.stat().st_mode & 0o777 == 0o660


def gated(store, card, decision):
    store.gates.append(lambda _: decision)
    move(store, card, "designing")


@pytest.mark.parametrize(
    "write",
    [
        lambda store, card: store.create("New", by=Human("")),
        lambda store, card: store.create("New", by="me"),
        lambda store, card: store.create("\udc80", by=ME),
        lambda store, card: store.create("New", "\udc80", by=ME),
        lambda store, card: move(store, card, "designing", reason=""),
        lambda store, card: move(store, card, "designing", reason="\udc80"),
        lambda store, card: move(store, card, "designing", by=Agent("")),
        lambda store, card: move(store, card, "designing", by=Command(None)),
        lambda store, card: gated(store, card, Allow(Human(""))),
        lambda store, card: gated(store, card, Allow(checks=[Check(ME, "allowed", "")])),
        lambda store, card: gated(store, card, Allow(checks=[Check(ME, "denied")])),
        lambda store, card: store.attach_path(card.id, "", expected_revision=1, by=ME),
        lambda store, card: store.attach_content(card.id, "plan", "Text", expected_revision=1, by=Human("")),
        lambda store, card: store.attach_content(card.id, "plan", "\udc80", expected_revision=1, by=ME),
        lambda store, card: store.claim(card.id, by=Agent(""), stale_after_ms=1),
    ],
)
def test_what_could_not_be_read_back_is_not_written(store, card, write):
    plant_stale_claim(card)
    earlier = snapshot(store)

    with pytest.raises(BadArgument):
        write(store, card)

    assert snapshot(store) == earlier
