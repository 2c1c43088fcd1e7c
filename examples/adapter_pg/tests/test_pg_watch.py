from pg_users import finish

CLOSE = {"type": "close"}


def ack(*ids):
    return {"type": "ack", "message_ids": list(ids)}


def test_acks_and_a_close_are_carried_out_on_a_slow_link(database, alice, link):
    ids = database.values(
        """INSERT INTO messages (sender_principal_ref, sender_session_id, recipient_session_id, body, hop_count)
           SELECT principal_ref, session_id, session_id, 'hello', 0 FROM sessions, generate_series(1, 15)
           RETURNING message_id"""
    )
    link.carry(alice)
    alice.set_constant("supervisor.GRACE_SECONDS", 60)  # So that the link's time counts, and the machine's does not.
    watch = alice.watch()
    link.delay = 0.1

    events = finish(watch, *map(ack, ids), CLOSE)

    assert events == [{"event": "acked", "message_ids": [each], "unknown": []} for each in ids]
    assert (watch.returncode, link.time_spent < 2) == (0, True)
    assert database.values("SELECT bool_and(acked) FROM messages UNION ALL SELECT closed FROM sessions") == [True, True]


def test_each_waiting_command_gets_its_own_answer(alice):
    send = {"sender_session_id": alice.session, "recipient_session_id": alice.session, "body": "hello"}
    sent = alice.do("message send", **send)["message_id"]
    alice.set_constant("supervisor.GRACE_SECONDS", 60)

    events = finish(alice.watch(), ack("other"), ack(), {"type": "heartbeat"}, ack(sent, "other"), ack(sent))

    assert [(each["event"], each.get("message_ids"), each.get("unknown")) for each in events] == [
        ("acked", [], ["other"]),
        ("error", None, None),
        ("heartbeat_ok", None, None),
        ("acked", [sent], ["other"]),
        ("acked", [sent], []),
    ]


def errors(events):
    return [(each["error"]["code"], each["error"]["retryable"]) for each in events]


def test_a_close_that_stalls_is_fatal(alice, link):
    link.carry(alice)
    watch = alice.watch()
    link.is_stalled = True

    assert errors(finish(watch, CLOSE)) == [("unavailable", False)]
    assert watch.returncode == 9


def test_a_close_that_is_cut_is_fatal(alice, link):
    link.carry(alice)
    watch = alice.watch()
    link.cut_in = b"BEGIN"

    assert errors(finish(watch, CLOSE))[-1] == ("unavailable", False)
    assert watch.returncode == 9


def test_an_ack_that_stalls_at_eof_is_reported(alice, link):
    link.carry(alice)
    watch = alice.watch()
    link.is_stalled = True

    assert errors(finish(watch, ack("m"))) == [("unavailable", True)]
    assert watch.returncode == 0
