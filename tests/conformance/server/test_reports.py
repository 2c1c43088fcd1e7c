"""A failed run on a server, as its author reads and replays it."""

import json
import re
import shlex
import shutil
from types import SimpleNamespace

import pytest
from jsonschema import Draft202012Validator

from conformance.checks.admission import foreign_team
from conformance.processes.posts import post
from conformance.protocol import administration
from conformance.protocol.commands import join_team, list_sessions, padded, receive, register, send, unique
from conformance.protocol.rules import binding_for
from conformance.protocol.violation import expect
from conformance.reports.schemas import schema
from conformance.world.calls import as_post, credential_of, start
from conformance.world.racing import race
from tests.conformance.server.support import mocking, play, refusal, suite
from tests.conformance.support import run

TOKEN = "the-create-token-of-the-operator"
HOSTILE = "$(touch made) `touch made` '; touch made #\nEND\ntouch made\n\x1b[2J<script>"
needs_tools = pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")


@pytest.fixture(scope="module")
def failed(reference, tmp_path_factory):
    """A run on a server whose acks fail, with all that it knows in the error."""
    directory, private = tmp_path_factory.mktemp("run"), {TOKEN}

    def answer(asked):
        reply = asked.passed_to(reference)
        private.update(re.findall(r'"(?:credential|join_secret)":"(?:brg1\.\w+\.)?(.*?)"', reply.body.decode()))
        return refusal("internal", message=f"{HOSTILE} {sorted(private)}") if "ack" in asked.path else reply

    options = ["--bap-server-token=CREATE_TOKEN", "--bap-case=C-30,C-21", "--bap-repro=repro", "--junitxml=junit.xml"]
    options += ["--bap-json=report.json", "--bap-html=report.html", "--bap-write-known-failures=known.txt"]
    with mocking(answer) as server:
        done = suite(directory, server.url, *options, CREATE_TOKEN=TOKEN)
        files = {path.name: path.read_text() for path in directory.rglob("*.*") if ".pytest_cache" not in path.parts}
        yield SimpleNamespace(done=done, files=files, directory=directory, private=set(private), server=server)


def test_a_failure_shows_the_requests_and_how_to_run_it_again(failed):
    text = failed.done.stdout

    assert failed.done.returncode == 1
    assert re.search(r">> \d+\. alice: POST /v1/message/ack +\(status 500, \d+ ms\)", text)
    assert "Authorization: Bearer [credential 2]" in text
    assert f"--bap-server={failed.server.url} --bap-server-token=CREATE_TOKEN --bap-case=C-30" in text
    assert "It takes CREATE_TOKEN from your environment." in text
    assert re.search(r"Used 4 principals, 2 teams and \d+ requests", text)
    assert not re.search(r"adapter|argv|exit status|std(in|out)|\x1b", text)


def test_nothing_private_is_in_any_output(failed):
    assert sorted(failed.files) == ["C-30.sh", "junit.xml", "known.txt", "report.html", "report.json"]
    assert len(failed.private) == 7
    for text in (failed.done.stdout, *failed.files.values()):
        assert [each for each in failed.private if each in text] == []


def test_the_json_report_is_a_servers(failed):
    report = json.loads(failed.files["report.json"])
    rules = report["rules"]
    listed = [*rules["checked"], *(each["rule"] for each in (*rules["partly_checked"], *rules["unchecked"]))]

    Draft202012Validator(schema("server-report")).validate(report)
    assert report["server"]["url"] == failed.server.url
    assert report["results"][1]["transcript"][-1]["status"] == 500
    assert not re.search(r'"(adapter|argv|exit|stdout)"', failed.files["report.json"])
    assert sorted(listed) == sorted(binding_for("server"))
    assert "C-01" not in report["selection"]["left_out"]


def test_the_page_and_junit_show_requests_as_text(failed):
    page = failed.files["report.html"]

    assert "<b>alice:</b> POST /v1/message/ack" in page
    assert 'id="rule-R.1.d"' in page
    assert 'id="rule-4.1.a"' not in page
    assert page.count("<script>") == 1
    assert "POST /v1/message/ack" in failed.files["junit.xml"]


def test_a_known_failure_passes_the_run(failed):
    done = suite(failed.directory, failed.server.url, "--bap-case=C-30", "--bap-known-failures=known.txt")

    assert (done.returncode, "R.1.d" in failed.files["known.txt"]) == (0, True), done.stdout


@needs_tools
def test_the_script_replays_the_failure_and_the_servers_text_stays_text(failed, reference):
    command = shlex.split(re.search(r"Replay it without the suite:\n +(.*)", failed.done.stdout)[1])

    assert run(command, failed.directory).stdout == "Set CREATE_TOKEN to the create token.\n"
    again = run(command, failed.directory, CREATE_TOKEN=TOKEN)
    elsewhere = run([*command, reference.url], failed.directory, CREATE_TOKEN=TOKEN)

    assert (again.returncode, elsewhere.returncode) == (0, 0), again.stdout
    assert re.search(r"# Rule R.1.d.*POST /v1/message/ack.* 500 .*touch made", again.stdout, re.DOTALL)
    assert set(re.findall(r"HTTP/1.1 (\d+)", elsewhere.stdout)) == {"200"}
    assert [each.headers["Brigade-Create-Token"] for each in failed.server.seen if "create" in each.path][-1] == TOKEN
    assert not re.search("not found|\x1b", again.stdout)


def everything(world, alice, stranger):
    """Each kind of value that goes from a response into a request, and each kind of request."""
    inbox, sender = alice.session(), alice.session()
    cursor = alice.accepted(receive(inbox)).members["cursor"]
    alice.send(sender, inbox, body=HOSTILE + "%s \\ é")
    cursor = alice.accepted(post("message/receive", session_id=inbox, after=cursor)).members["cursor"]
    waiting = start(alice, post("message/receive", session_id=inbox, after=cursor, wait_seconds=20))
    alice.do(post("message/send", **send(sender, inbox).document).in_chunks())
    waiting.answer()
    alice.attempt(receive(world.unknown_like(inbox)))
    whole = as_post(alice, register())
    for size in (1 << 20, (1 << 20) + 1):
        alice.attempt(whole.with_stdin(padded(whole.document, size)))
    alice.attempt(whole.with_stdin(b'-{"a":"\xff\0%s"}').with_header("Content-Type", None))
    alice.attempt(post("info").with_method("GET"))
    for changed in (credential_of(alice)[:-3], credential_of(alice).swapcase()):
        alice.attempt(as_post(alice, list_sessions()).with_credential(changed))
    stranger.do(join_team(alice.accepted(as_post(alice, administration.open_move(None))).members["ticket"]))
    taking = administration.take_in(foreign_team(world).secret, retry_key=unique("a-key-that-is-long"))
    for name in ("taker", "again"):
        world.blank(name).do(taking)
    world.principals["taker"].attempt(list_sessions())
    race([(stranger, list_sessions())] * 2)
    stranger.do(list_sessions())
    expect("4.2.d", "the end", 1, 2)


@needs_tools
def test_a_replay_sends_what_the_run_sent_and_gets_what_it_got(front, tmp_path):
    seen = []

    def record(asked, reply):
        headers = [len(asked.headers[name] or "") for name in ("Authorization", "Content-Type", "Transfer-Encoding")]
        seen.append((asked.path, asked.command, *headers, len(asked.body), reply.status, reply.body.count(b'"body"')))

    server = front(record)
    result = play(everything, server.url, repro_dir="repro")
    (tmp_path / "script").write_bytes(result.repro.script)
    in_the_run, seen[:] = sorted(seen), []
    credential = next(each.headers["Authorization"] for each in server.seen[1:]).removeprefix("Bearer ")

    done = run(["sh", "script"], tmp_path)

    assert (done.returncode, sorted(seen)) == (0, in_the_run), done.stdout
    assert not re.search(r"bfs_|brg1\.", done.stdout)
    assert len(result.repro.script) < 20_000
    assert result.repro.limits == ("Requests raced. The script starts them together, and they may not collide.",)
    assert credential[10:22].lower() not in repr(result).lower()
