"""The host's side, against stand-ins."""

import json
import os
import subprocess

import pytest

from bap_harness import files
from bap_harness.errors import HarnessError
from bap_harness.host import process, registry, socket_post
from bap_harness.host.transcript import Transcript
from bap_harness.state.pidfile import Holder, Pidfile
from bap_harness.watcher.outlets import Socket


def test_a_post_is_the_auth_line_and_the_user_line(machine):
    inbox = machine.host("a").inbox

    socket_post.post(inbox.path, "secret", "two\nlines", 100)

    user = {"type": "user", "message": {"role": "user", "content": "two\nlines"}}
    assert machine.wait_for("the post", lambda: inbox.connections) == [[{"type": "auth", "token": "secret"}, user]]


@pytest.mark.parametrize(
    ("kind", "reason"),
    [("open", "socket_unsafe"), ("link", "socket_unsafe"), ("missing", "socket_gone"), ("long", "socket_path")],
)
def test_the_token_goes_only_to_a_private_socket(machine, kind, reason):
    path = machine.host("a").inbox.path
    if kind == "open":
        os.chmod(path, 0o660)
    os.symlink(path, f"{path}-link")
    paths = {"open": path, "link": f"{path}-link", "missing": f"{path}-missing", "long": path + "x" * 100}

    with pytest.raises(HarnessError) as refused:
        socket_post.post(paths[kind], "secret", "text")

    assert refused.value.reason == reason


def test_a_socket_that_is_gone_is_looked_up_again(machine):
    inbox = machine.host("a").inbox
    files.write_object(f"{machine.root}/sessions/7.json", {"messagingSocketPath": inbox.path})

    Socket(f"{inbox.path}-old", "secret", machine.root, 7, 20).inject("text", None)

    assert machine.wait_for("the post", lambda: inbox.contents) == ["text"]


@pytest.mark.parametrize("content", [b"", b"[]", b'{"name": 1, "status": "dreaming", "messagingSocketPath": "here"}'])
def test_what_the_registry_does_not_say_properly_is_absent(content, tmp_path):
    files.write(f"{tmp_path}/sessions/7.json", content)

    assert registry.read(str(tmp_path), 7)._replace(exists=False, status="") == registry.Entry()
    assert registry.read(str(tmp_path), 7).activity == "idle"


def answer(model, *counts, **members):
    usage = dict(zip(["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"], counts, strict=False))
    return {"type": "assistant", "message": {"model": model, "usage": usage}, **members}


def announcement(model):
    return {"type": "attachment", "attachment": {"type": "model", "identity": {"modelId": model}}}


@pytest.mark.parametrize(
    ("records", "model", "tokens"),
    [
        ([], "", None),
        ([answer("a", 1, 20, 300)], "a", 321),
        ([announcement("a[1m]"), answer("a", 5)], "a[1m]", 5),
        ([announcement("a[1m]"), answer("b", 5)], "b", 5),
        ([answer("b", 5), announcement("a")], "a", 5),
        ([answer("a", 5), answer("b", 9, isSidechain=True), answer("<synthetic>", 9), "text"], "a", 5),
        ([answer("a", 5), answer("a", -1)], "a", 5),
        ([answer("a", 2**53)], "a", None),
    ],
)
def test_the_two_facts_of_a_transcript(records, model, tokens, tmp_path):
    (tmp_path / "t").write_text("".join(json.dumps(record) + "\n" for record in records))
    transcript = Transcript()

    transcript.refresh(f"{tmp_path}/t")

    assert (transcript.model, transcript.context_tokens) == (model, tokens)


def test_a_transcript_is_followed_by_whole_lines_and_read_anew_when_it_shrinks(tmp_path):
    transcript, first, second, seen = Transcript(), json.dumps(answer("first")), json.dumps(answer("second")), []

    for content in (f"{first}\n{second}", f"{first}\n{second}\n", f"{first}\n"):
        (tmp_path / "t").write_text(content)
        transcript.refresh(f"{tmp_path}/t")
        seen.append(transcript.model)

    assert seen == ["first", "second", "first"]


@pytest.mark.parametrize(
    "token_of",
    [
        process.start_token,
        pytest.param(process.token_from_ps, marks=pytest.mark.skipif(not os.path.exists("/bin/ps"), reason="no ps")),
    ],
)
def test_a_zombie_has_no_start_token(machine, token_of):
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={}) as child:
        assert token_of(child.pid) == token_of(child.pid) is not None
        child.stdin.close()
        machine.wait_for("the token to go", lambda: token_of(child.pid) is None)
        assert os.waitpid(child.pid, 0) == (child.pid, 0)  # So nobody had reaped it.


def test_a_claim_spares_a_stranger_that_has_the_holders_pid(machine):
    stranger, guard = machine.host("a").process, Pidfile(machine.state_dir, 7)
    guard.claim(Holder(stranger.pid, "an earlier process", "s", "", ""))

    assert guard.claim(claimant := Holder(os.getpid(), "ours", "s", "", ""))
    assert (guard.read(), stranger.poll()) == (claimant, None)


@pytest.mark.parametrize(("session_id", "replaced"), [("s", False), ("another", True)])
def test_a_claim_yields_to_a_watcher_with_the_same_job_and_stops_any_other(machine, session_id, replaced):
    other, guard = machine.host("a").process, Pidfile(machine.state_dir, 7)
    guard.claim(holder := Holder(other.pid, process.start_token(other.pid), "s", "", ""))

    assert guard.claim(Holder(os.getpid(), "ours", session_id, "", ""), 100) == replaced
    assert holder.alive != replaced
