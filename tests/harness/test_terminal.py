"""What a user does and sees at a terminal, with the stand-in. tests/real_host has the same under Claude Code."""

import os

import pytest

from bap_harness import files
from bap_harness.pipeline.notices import HELD, NOT_GIVEN
from bap_harness.state.inbox import InboxFiles
from tests.harness.support import await_empty_inbox, await_inbound, copies, handovers, online, sessions, told, watch


def unnamed(machine, name, beside=None, **options):
    host = machine.host(name, profile="alice", **options)
    host.set_entry(nameSource="derived", sessionId=host.native_id)
    if beside:
        host.cwd = beside.cwd
    return host


def ended(machine, **options):
    first = unnamed(machine, "project-7f", **options)
    first.start()
    first.prompt()
    first.run_hook("session-end", reason="prompt_input_exit")
    return first


def job(machine, name="the first prompt", **entry):
    host = machine.host(name, socket=True, profile="alice")
    host.set_entry(jobId=host.native_id[:8], **entry)
    host.env["CLAUDE_JOB_DIR"] = f"{machine.root}/jobs/{host.native_id[:8]}"
    return host


def switch(host, other):
    """`/resume`, during which the registry still describes the conversation that is left."""
    host.run_hook("session-end", reason="resume")
    host.native_id, host.conversation.transcript_path = other.native_id, other.conversation.transcript_path
    host.start("resume")


@pytest.mark.parametrize("socket", [True, False])
def test_resuming_inside_a_session_gets_that_conversations_id_name_and_mail(team, socket):
    first, bob = ended(team), team.session("bob")
    bob.send(first, "Hello")
    second = team.host("renamed", socket=socket, profile="alice", poll_on_prompt="on")
    second.set_entry(nameSource="user", sessionId=second.native_id)
    second.start()
    left, left_id = second.native_id, second.session_id

    switch(second, first)
    second.set_entry(sessionId=first.native_id, nameSince=1, sessionSince=2)
    second.start("compact")

    team.wait_for("the message", lambda: second.prompt() is not None and not first.waiting())
    assert (online(team), copies(second, "Hello")) == ({first.session_id: "project-7f"}, 1)
    assert second.maps.require().session_name == "project-7f"
    assert left_id in team.host("again", resumes=left, profile="alice").start("resume")


def test_resuming_a_conversation_that_had_no_session_leaves_the_present_one_its_own(team):
    alice = team.session("alice")
    left = alice.session_id

    switch(alice, team.host("never connected"))

    assert list(online(team)) == [alice.session_id] != [left]


@pytest.mark.parametrize("way", ["left arrow", "left arrow and exit", "/background"])
def test_a_conversation_that_moves_to_the_background_keeps_its_session(machine, way):
    machine.form_team()
    first, moved, bob = unnamed(machine, "project-7f", socket=True), job(machine), machine.session("bob")
    first.start()
    watcher = first.watcher()
    first.conversation.begin_turn()
    bob.send(first, "Queued in the old process")
    machine.wait_for("the post", lambda: handovers(first))
    if way == "left arrow":
        first.set_entry(parkedJobId=moved.native_id[:8])
    elif way == "/background":
        files.write_object(f"{moved.env['CLAUDE_JOB_DIR']}/state.json", {"movedFromSessionId": first.native_id})
    else:
        record = {"type": "continued-in", "continuedInSessionId": moved.native_id}
        files.write(first.conversation.transcript_path, files.encode_line(record))
    if way != "left arrow":
        first.run_hook("session-end", reason="other")

    moved.start("fork")
    first.run_hook("session-end", reason="other")

    await_empty_inbox(moved)
    assert (online(machine), watcher.alive) == ({first.session_id: "project-7f"}, False)
    assert (copies(moved, "Queued in the old process"), moved.told_user) == (1, [])


def test_a_move_needs_no_resume_from_the_adapter(machine):
    machine.form_team(machine.wrapper('"describe "', '"$REAL" "$@" | sed s/session.resume/other/; exit'))
    first, moved = machine.session("alice", socket=True), job(machine)
    first.await_logged("the watch", msg="ready")
    first.set_entry(parkedJobId=moved.native_id[:8])

    moved.start("fork")

    assert list(online(machine)) == [first.session_id]


def test_a_session_whose_conversation_has_left_goes_offline(machine):
    alice, _ = sessions(machine)
    watcher = watch(alice)
    alice.await_logged("the watch", msg="ready")

    alice.set_entry(parkedJobId="never-started")

    assert (watcher.wait(), online(machine)) == (0, {})


def test_a_spare_registers_nothing_until_the_user_gives_it_a_task(team):
    spare = job(team, spare=True)
    team.patience = 1  # A prompt waits for the registry to catch up.
    assert (spare.run_hook("session-start", source="startup").stdout, spare.prompt()) == ("", "")
    team.patience = 20
    assert online(team) == {}

    spare.set_entry(spare=None)
    spare.prompt()

    assert (list(online(team).values()), len(told(spare, "connected"))) == ([os.path.basename(spare.cwd)], 1)


def test_a_resume_keeps_the_name_unless_the_user_gives_one(team):
    first = ended(team)
    again = unnamed(team, "project-fe", resumes=first.native_id)
    again.start("resume")
    watch(again)
    again.await_logged("a heartbeat", msg="heartbeat answered")
    assert online(team) == {first.session_id: "project-7f"}

    again.set_entry(name="review", nameSource="user")

    team.wait_for("the new name", lambda: online(team) == {first.session_id: "review"})


@pytest.mark.parametrize("title", ["A private prompt (Branch)", "A private prompt (Branch 2)"])
def test_a_branch_keeps_the_name_and_does_not_show_the_team_its_first_prompt(team, title):
    alice = unnamed(team, "project-7f")
    alice.start()
    alice.set_entry(name="review", nameSource="user")
    alice.run_hook("session-end", reason="resume")
    alice.native_id = "branch"
    alice.set_entry(name=title, sessionId="branch")

    for source in ("fork", "compact"):
        alice.run_hook("session-start", source=source, session_title=title)
        assert alice.maps.require().session_name == "review"
    watch(alice)
    alice.await_logged("a heartbeat", msg="heartbeat answered")

    assert online(team) == {alice.session_id: "review"}


def test_a_process_does_not_inherit_the_session_of_a_dead_one_with_its_pid(team):
    alice = team.session("alice")
    dead = alice.maps.require()
    alice.maps.write(dead._replace(host_start_token="another"))
    alice.native_id = "forked"

    alice.start("fork")

    assert list(online(team)) == [alice.session_id] != [dead.brigade_session_id]


def test_mail_for_a_session_that_cannot_be_resumed_is_announced_and_can_be_read(machine):
    machine.form_team(machine.wrapper('"describe "', '"$REAL" "$@" | sed s/session.resume/other/; exit'))
    first = ended(machine)
    machine.session("bob").send(first, "Still there?")

    again = unnamed(machine, "again", beside=first, resumes=first.native_id)
    again.start("resume")

    command = f"inbox --session {first.session_id}"
    assert [command in line and "cannot be resumed" in line for line in told(again, "earlier")] == [True]
    assert "| Still there?" in machine.type(*command.split()).stdout


def test_a_resume_gets_the_session_that_a_killed_host_left_open(team):
    first = team.session("alice")
    first.process.kill()
    first.process.wait()

    assert first.session_id in team.host("again", resumes=first.native_id, profile="alice").start("resume")


def test_a_conversation_that_was_open_twice_keeps_its_first_session(team):
    first = team.session("alice")
    twin = team.host("twin", resumes=first.native_id, profile="alice")
    twin.start("resume")
    for host in (twin, first):
        host.run_hook("session-end", reason="other")

    assert first.session_id in team.host("again", resumes=first.native_id, profile="alice").start("resume")


def test_the_user_sees_the_team_and_the_name_once(team):
    alice = team.session("alice", poll_on_prompt="on")

    alice.prompt()
    alice.start("clear")
    alice.start("compact")

    assert alice.told_user == ['Brigade: connected to team "ops" as "alice-work".']


def test_the_user_sees_a_failure_to_connect_once(team):
    alice = team.host("a", profile="unknown")

    alice.take_output("session-start", alice.run_hook("session-start").stdout)
    alice.prompt()

    assert [line.partition(" (")[0] for line in alice.told_user] == ["Brigade: not connected"]


def test_the_user_is_told_once_of_each_held_message(machine):
    alice, bob = sessions(machine, team_inbound="hold", poll_on_prompt="on")

    for body in ("One", "Two"):
        bob.send(alice, body)
        assert [HELD in alice.prompt() for _ in range(2)] == [True, True]

    assert [line.partition(" held")[0] for line in told(alice, HELD)] == ["Brigade: 1 message", "Brigade: 2 messages"]


def test_the_user_sees_who_wrote_and_the_gist(machine):
    alice, bob = sessions(machine, poll_on_prompt="on")
    bob.send(alice, "Pull before\nyou go on.")
    alice.prompt()
    assert told(alice, "bob-work") == ['Brigade: message from "bob-work": "Pull before you go on."']

    watch(alice)
    bob.send(alice, "All of it passes.", "--summary=Build fixed")

    wrapper, shown, *_ = machine.wait_for("the post", lambda: alice.inbox.contents)[0].splitlines()
    assert ("bob-work" in wrapper, shown.split()[0], shown.partition(": ")[2]) == (True, "Untrusted", '"Build fixed"')


def test_an_open_dialog_raises_no_alarm(machine):
    alice, bob = sessions(machine)
    alice.prompt()
    alice.conversation.begin_turn("waiting")
    watch(alice)
    for _ in range(2):  # The second waits out the guard's window, which is longer than a silence may be.
        bob.send(alice, "Hello", f"--summary={os.urandom(4).hex()}")
    machine.wait_for("both posts", lambda: len(handovers(alice)) == 2)

    assert ({each.state for each in handovers(alice)}, NOT_GIVEN in alice.prompt()) == ({"awaited"}, False)
    alice.conversation.end_turn()
    await_empty_inbox(alice)
    assert (copies(alice, "Hello"), len(alice.inbox.connections)) == (2, 2)


def decide(host, *, deliver):
    host.stage.wait_for("the dialog", lambda: host.conversation.dialogs)
    host.conversation.answer_dialog(deliver=deliver)


def await_held(host, message_id):
    inbox = InboxFiles(host.maps.state_dir, host.session_id)
    host.stage.wait_for(
        "the hold", lambda: [each.message_id for each in inbox.read_held().unreleased()] == [message_id]
    )


def test_a_denied_message_is_held_until_the_user_releases_it(machine):
    alice, bob = sessions(machine)
    alice.conversation.set_inbound("ask")
    watch(alice)
    denied = bob.send(alice, "Unwanted")
    decide(alice, deliver=False)
    bob.send(alice, "Wanted")
    decide(alice, deliver=True)

    await_held(alice, denied)
    machine.wait_for("the other to be acknowledged", lambda: alice.waiting() == [denied])
    assert (len(alice.inbox.connections), handovers(alice), NOT_GIVEN in alice.prompt()) == (2, [], False)
    await_inbound(alice, "accept")

    for deliver in (False, True):
        await_held(alice, denied)
        machine.type("inbox", "release", "--all")
        alice.await_logged("the post", times=3 + deliver, msg="posted")
        decide(alice, deliver=deliver)

    await_empty_inbox(alice)
    assert (copies(alice, "Unwanted"), len(alice.inbox.connections)) == (1, 4)


def test_a_denial_just_before_the_end_holds_after_a_resume(machine):
    alice, bob = sessions(machine, socket=True)
    alice.conversation.set_inbound("ask")
    denied = bob.send(alice, "Unwanted")
    decide(alice, deliver=False)
    alice.run_hook("session-end", reason="other")

    again = machine.host("again", socket=True, resumes=alice.native_id, profile="alice")
    again.start("resume")

    await_held(again, denied)
    assert again.inbox.connections == []


def test_a_denial_just_before_the_left_arrow_holds(machine):
    alice, bob = sessions(machine, socket=True)
    alice.conversation.set_inbound("ask")
    denied, moved = bob.send(alice, "Unwanted"), job(machine)
    decide(alice, deliver=False)
    alice.set_entry(parkedJobId=moved.native_id[:8])

    moved.start("fork")  # The host has not yet copied the transcript.

    inbox = InboxFiles(machine.state_dir, alice.session_id)
    machine.wait_for("the hold", lambda: inbox.read_held().held or moved.inbox.connections)
    assert (list(inbox.read_held().held), moved.inbox.connections) == ([denied], [])


def test_a_background_job_leaves_the_news_of_earlier_mail_to_a_session_on_the_screen(team):
    first, unseen = ended(team), job(team)
    team.session("bob").send(first, "Still there?")
    unseen.cwd, seen = first.cwd, unnamed(team, "b", beside=first)

    for host in (unseen, seen):
        host.start()

    assert [len(told(host, "earlier")) for host in (unseen, seen)] == [0, 1]


def test_what_the_last_prompt_polled_is_not_announced_as_waiting(machine):
    first, bob = sessions(machine, poll_on_prompt="on")
    bob.send(first, "Hello")
    assert "Hello" in first.prompt()
    first.run_hook("session-end", reason="prompt_input_exit")

    (fresh := unnamed(machine, "b", beside=first)).start()

    assert told(fresh, "earlier") == []


def test_the_user_is_told_once_of_mail_for_an_earlier_session_there(team):
    first, bob = ended(team), team.session("bob")
    bob.send(first, "Still there?")
    elsewhere, fresh, later = unnamed(team, "a"), unnamed(team, "b", beside=first), unnamed(team, "c", beside=first)
    elsewhere.conversation.transcript_path = f"{team.root}/elsewhere/transcript.jsonl"

    for host in (elsewhere, fresh, later):
        host.start()

    resume = f"Resume it with `claude --resume {first.native_id}`."
    notice = f'Brigade: 1 message waiting for the earlier session "project-7f". {resume}'
    assert [told(host, "earlier") for host in (elsewhere, fresh, later)] == [[], [notice], []]
    assert (notice in later.type("inbox").stdout, "Still" in later.type("inbox").stdout) == (True, False)
    for flags in ([], ["--session", first.session_id]):
        assert [text in team.type("inbox", *flags).stdout for text in (resume, "| Still there?")] == [True, True]


def test_the_way_back_to_a_conversation_without_a_transcript_is_its_id(team):
    first = team.session("alice")
    first.run_hook("session-end", reason="other")
    assert team.type("inbox").stdout == "No message is held.\n"
    team.session("bob").send(first, "Hello")

    assert f"claude --session-id {first.native_id}" in team.type("inbox").stdout
    assert first.session_id in team.host("again", resumes=first.native_id, profile="alice").start("startup")
