"""The adapter's builds beneath the reference server."""

import json
import subprocess

import pytest

from mutants.over_http import choice, exceptions, reach
from mutants.over_http.builds import CATALOGUE
from mutants.toolkit import CatalogueError
from mutants.toolkit.failures import by_case
from mutants.toolkit.seams import Seam
from tests.mutants.conftest import MUTANTS, run
from tests.server_fs.support import Server


@pytest.mark.parametrize(
    ("seam", "is_called"),
    [
        ("verbs.inbox:acknowledge", True),
        ("rules.throttle:check_session_hour", True),
        ("rules.ownership:Owner.check_in", True),
        ("store.sweep:sweep_pending", True),
        ("verbs.inbox:ack", False),
        ("verbs.inbox:receive_limit", False),
        ("verbs.watch.loop:poll", False),
        ("profiles:require_identity", False),
    ],
)
def test_the_source_shows_what_the_server_calls(seam, is_called):
    assert reach.is_called(Seam(f"adapter_fs.{seam}")) is is_called


@pytest.mark.parametrize(
    ("name", "why_not"),
    [
        ("noack", None),
        ("parse-failure-is-internal", None),
        ("exit-before-flush", "none of its rules binds a server"),
        ("teammate-may-watch", "the server calls none of its seams"),
        ("caporder-managed", "it needs --adapter-setup"),
        ("long-lease-never-ends", "it stands on long-leases, which is left out"),
    ],
)
def test_the_rule_says_which_builds_live_in_the_backend(name, why_not):
    assert choice.why_not(CATALOGUE[name]) == why_not


def test_every_exception_is_to_the_rule():
    names = [*by_case(exceptions.LEFT_OUT), *exceptions.SPARED, *exceptions.ALSO_FAILS, *exceptions.BREAKS]
    assert [name for name in names if choice.why_not(CATALOGUE[name])] == []
    for name, cases in exceptions.SPARED.items():
        assert by_case(cases).keys() <= CATALOGUE[name].fails.reasons.keys() & choice.shared_cases()


def test_a_mutant_of_the_backend_cannot_drop_out_for_want_of_a_case(monkeypatch):
    monkeypatch.delitem(exceptions.ALSO_FAILS, "tighter-summary-cap")
    with pytest.raises(CatalogueError, match="tighter-summary-cap lives in the backend's logic"):
        choice.catalogue()


def test_a_mutant_is_caught_over_http(tmp_path):
    report = tmp_path / "report.json"
    done = run([*MUTANTS, "--over-http", "check", "-n1", f"--json={report}", "send"])
    assert done.returncode == 0, done.stdout
    assert {"C-23", "C-24"} <= set(json.loads(report.read_text())["builds"][0]["failed"])


def test_run_serves_a_build(tmp_path):
    with subprocess.Popen([*MUTANTS, "--over-http", "run", "noack"], stdout=subprocess.PIPE, text=True) as process:
        try:
            server = Server(process, process.stdout.readline().strip(), tmp_path, tmp_path)
            who = server.founder()
            inbox, ids = {"session_id": who["session_id"]}, [server.send_to_self(who)["message_id"]]

            assert server.post("message/ack", who["credential"], message_ids=ids, **inbox)["acked"] == ids
            assert len(server.post("message/receive", who["credential"], **inbox)["messages"]) == 1
        finally:
            process.terminate()
