"""Each flaw, shown beside the reference's right answer; and the reference, shown to have no switch for any."""

import pytest

from tests.mutants.conftest import MUTANTS, REFERENCE, run


def message(sender, recipient, **more):
    return {"sender_session_id": sender, "recipient_session_id": recipient, "body": "hello", **more}


def outcome(answer):
    return "accepted" if answer["ok"] else answer["error"]["code"]


# Each scene is set once, and returns a question that can be put to any adapter.
def pending_after_ack(store):
    store.team("alice")

    def question(adapter):
        session = store.session("alice")
        ids = [store.do("alice", "message send", message(session, session))["message_id"]]
        answer = store.ask(adapter, "alice", f"message ack --session {session}", {"message_ids": ids})
        assert answer["result"]["acked"] == ids
        return len(store.do("alice", f"message receive --session {session}")["messages"])

    return question


def owners_listed(store):
    store.team("alice")
    store.team("carol")
    owners = {store.session(profile): profile for profile in ("alice", "carol")}

    def question(adapter):
        return {
            owners[each["session_id"]] for each in store.ask(adapter, "alice", "session list")["result"]["sessions"]
        }

    return question


def forgeries(store):
    store.team("alice", "bob")
    alices, bobs = store.session("alice"), store.session("bob")

    def question(adapter):
        return [
            outcome(store.ask(adapter, "bob", "message send", message(bobs, alices, hop_count=0))),
            outcome(store.ask(adapter, "bob", "message send", message(alices, bobs))),
            outcome(store.ask(adapter, "bob", f"message receive --session {alices}")),
        ]

    return question


def reason_with_both_caps_full(store):
    store.team("alice", "bob")
    inbox = store.session("alice")
    senders = [(profile, store.session(profile)) for profile in ("alice", "alice", "bob", "bob")]
    for profile, sender in senders * 15:
        store.do(profile, "message send", message(sender, inbox))

    def question(adapter):
        return store.ask(adapter, profile, "message send", message(sender, inbox))["error"]["details"]["reason"]

    return question


@pytest.mark.parametrize(
    ("name", "scene", "right", "wrong"),
    [
        ("noack", pending_after_ack, 0, 1),
        ("list", owners_listed, {"alice"}, {"alice", "carol"}),
        ("send", forgeries, ["invalid_input", "not_found", "not_found"], ["accepted", "accepted", "not_found"]),
        ("caporder", reason_with_both_caps_full, "sender_quota_for_recipient", "recipient_inbox_full"),
    ],
    ids=["noack", "list", "send", "caporder"],
)
def test_a_flaw_is_live_in_its_mutant_and_nowhere_else(store, name, scene, right, wrong):
    question = scene(store)

    assert question(REFERENCE) == right
    assert question([*MUTANTS, "run", name]) == wrong


def test_the_reference_does_not_load_the_mutants(store):
    imports = run([*REFERENCE, "describe"], env=store.env | {"PYTHONVERBOSE": "1"}).stderr
    assert "import 'adapter_fs.cli'" in imports
    assert "import 'mutants" not in imports
