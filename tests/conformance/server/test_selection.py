"""Which cases and rules a server's run has, and the freedoms that the shared cases leave a server."""

import json
import subprocess
import sys

import pytest

from conformance.explorer.budget import Budget
from conformance.explorer.search import explore
from conformance.processes.adapter import Adapter, Server
from conformance.protocol.commands import unique
from conformance.protocol.rules import RULES
from conformance.races import scene
from conformance.runner.catalogue import cases_for
from conformance.world.calls import credential_of
from conformance.world.racing import race
from tests.conformance.server.support import ADVERTISED, Reply, play, refusal
from tests.conformance.support import REFERENCE, broken_rules


@pytest.mark.parametrize("subject", ["adapter", "server"])
def test_every_case_has_rules_and_only_those_that_bind_its_subject(subject):
    for case in cases_for(subject).values():
        assert {RULES[rule].applies_to(subject) for rule in case.rules} == {True}, case.id


def test_no_title_on_a_server_speaks_of_what_only_an_adapter_has():
    shared = [case for case in cases_for("server").values() if not case.only]
    words = ("adapter", "profile", "watch", "stdin", "`--", "flag", " file")

    assert [case.title for case in shared if any(word in case.title for word in words)] == []


def test_an_adapters_run_loads_no_http_client(tmp_path):
    code = (
        "import sys; from conformance import api, cli;"
        f"settings = api.parse_settings(['--adapter={REFERENCE}'], '/'); api.first_describe(settings.adapter);"
        "print({'h11', 'conformance.carrier.runner'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "set()\n"


def test_the_explorer_finds_nothing_on_the_reference(reference):
    result = explore(Adapter((), "/", server=Server(reference.url)), ADVERTISED, 1, Budget(60, commands=200), 1)

    assert (result.status, result.suite_error) == ("pass", "")
    assert result.usage.commands >= 200


def test_a_member_of_a_heartbeat_may_be_named_with_its_path(front):
    def change(asked, reply):
        is_heartbeat = "heartbeat" in asked.path
        return is_heartbeat and Reply(reply.status, reply.body.replace(b'"field":"', b'"field":"heartbeat.'))

    assert play("X-49", front(change).url).status == "pass"


def foreigners_are_unauthorized(member):
    teams, sessions = {}, {}

    def change(asked, reply):
        result, caller = reply.document.get("result", {}), asked.headers["Authorization"]
        if "credential" in result:
            teams[f"Bearer {result['credential']}"] = result["team_ref"]
        if asked.path.endswith("register") and result:
            sessions[result["session_id"]] = teams[caller]
        named = [sessions.get(asked.document.get(each)) for each in member]
        return any(team not in (None, teams.get(caller)) for team in named) and refusal("unauthorized")

    return change


@pytest.mark.parametrize("case", ["C-26", "X-45", "X-58"])
def test_another_teams_session_may_be_unauthorized(front, case):
    assert play(case, front(foreigners_are_unauthorized(["session_id", "sender_session_id"])).url).status == "pass"


def test_another_teams_recipient_may_not(front):
    assert broken_rules(play("C-25", front(foreigners_are_unauthorized(["recipient_session_id"])).url)) == ["4.5.6.a"]


@pytest.mark.parametrize("case", ["X-28", "X-152"])
def test_a_join_may_replace_the_credential(mock, reference, case, monkeypatch):
    real = {}

    def race_fairly(entrants):
        """A member's join would take the credential from under the other racer, if only now and then."""
        assert not any(command.verb == "team join" and credential_of(who) for who, command in entrants)
        return race(entrants)

    monkeypatch.setattr(scene, "race", race_fairly)

    def answer(asked):
        if given := asked.headers["Authorization"]:
            asked.headers.replace_header("Authorization", real.get(given, "Bearer unknown-from-now-on"))
        reply = asked.passed_to(reference)
        if reply.status != 200 or not asked.path.endswith(("create", "join")):
            return reply
        issued = json.loads(reply.body)["result"].get("credential")
        real[f"Bearer {(new := unique('credential'))}"] = f"Bearer {issued}" if issued else real.pop(given)
        return reply.with_result(credential=new)

    assert play(case, mock(answer).url).status == "pass"
