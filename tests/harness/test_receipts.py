"""Which records of a transcript prove that the model was given a frame."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bap_harness.frame import marks, render
from bap_harness.frame.message import Message
from bap_harness.host.receipts import Receipts
from tests.harness.support import seeded
from tests.harness.test_frame import MESSAGE, hostile

FRAME = render.frame(MESSAGE, "ops")
USER = {"type": "user", "message": {"content": f"Another session sent:\n{FRAME}\nBe careful."}}
ANSWER = {"type": "assistant", "message": {"model": "small"}}
FAILURE = {"type": "assistant", "message": {"model": "<synthetic>"}}


def attachment(kind, **members):
    return {"type": "attachment", "attachment": {"type": kind, **members}}


def hook_output(content, event="UserPromptSubmit", **members):
    return attachment("hook_success", content=content, hookEvent=event, **members)


def compaction(after, *kept):
    place = {"parentUuid": None, "logicalParentUuid": after}
    metadata = {"compactMetadata": {"preservedMessages": {"uuids": list(kept)}}} if kept else {}
    return {"type": "system", "subtype": "compact_boundary", **place, **metadata}


def write(path, records):
    """Each record descends from the one before it, unless it says otherwise."""
    chain = [{"uuid": f"u{n}", "parentUuid": f"u{n - 1}", **record} for n, record in enumerate(records)]
    path.write_text("".join(json.dumps(record) + "\n" for record in chain))
    return str(path)


PROOFS = {
    "a post": [USER, attachment("date"), ANSWER],
    "in blocks": [{"type": "user", "message": {"content": [{"type": "text", "text": FRAME}]}}, ANSWER],
    "in mid-turn": [attachment("queued_command", prompt=FRAME), ANSWER],
    "a poll": [hook_output(FRAME), ANSWER],
    "a poll beside a notice": [attachment("hook_additional_context", content=[FRAME]), ANSWER],
    "after a failed request": [USER, FAILURE, ANSWER],
    "kept by a compaction": [USER, compaction("u0", "u0"), ANSWER],
    "kept by two": [USER, compaction("u0", "u0"), compaction("u1", "u0"), ANSWER],
    "answered before a compaction": [USER, ANSWER, compaction("u1")],
}
NO_PROOFS = {
    "unanswered": [ANSWER, USER],
    "a failed request": [USER, FAILURE],
    "rewound": [ANSWER, USER, ANSWER | {"parentUuid": "u0"}],
    "a subagent's answer": [USER, ANSWER | {"isSidechain": True}],
    "queued": [{"type": "queue-operation", "content": FRAME}, ANSWER],
    "blocked": [{"type": "system", "content": FRAME}, ANSWER],
    "cut": [hook_output(FRAME[:-20], stdout=FRAME), ANSWER],
    "quoted by a hook that the model does not hear": [hook_output(FRAME, "Stop"), ANSWER],
    "summarised": [USER, compaction("u0"), ANSWER],
    "summarised, and only what followed it kept": [USER, FAILURE, compaction("u1", "u1"), ANSWER],
    "kept, then summarised": [USER, compaction("u0", "u0"), compaction("u1"), ANSWER],
    "a tool's result": [{"type": "user", "message": {"content": [{"type": "tool_result", "content": FRAME}]}}, ANSWER],
}


@pytest.mark.parametrize("case", PROOFS | NO_PROOFS)
def test_proof_is_an_answer_that_descends_from_the_whole_frame(case, tmp_path):
    receipts = Receipts()

    receipts.refresh(write(tmp_path / "t", (PROOFS | NO_PROOFS)[case]))

    assert receipts.given == ({marks.of_message(MESSAGE)} if case in PROOFS else set())


def test_what_a_compaction_left_out_is_not_in_the_conversation(tmp_path):
    receipts = Receipts()

    receipts.refresh(write(tmp_path / "t", [USER, FAILURE, compaction("u1", "u1")]))

    assert receipts.unanswered == set()


def test_the_end_of_a_cleared_transcript_counts(tmp_path):
    receipts = Receipts()
    receipts.refresh(write(tmp_path / "old", [USER]))
    assert receipts.unanswered == {marks.of_message(MESSAGE)}

    write(tmp_path / "old", [USER, ANSWER])
    receipts.refresh(f"{tmp_path}/new")

    assert (receipts.given, receipts.has_transcript) == ({marks.of_message(MESSAGE)}, False)


@seeded
@given(st.builds(Message, hostile, hostile, hostile, hostile, hostile, hostile, hostile), hostile)
def test_a_frame_carries_its_own_mark_and_no_other(message, team):
    quoting = message._replace(body=message.body + FRAME)

    assert marks.found_in(render.frame(quoting, team)) == {marks.of_message(message)}


def test_ids_that_look_alike_in_a_frame_have_different_marks():
    assert marks.of_message(MESSAGE._replace(message_id='m"1')) not in marks.found_in(FRAME)
