"""The OpenAPI document: valid, current, true of the reference server's answers, and false of broken ones."""

import contextlib
import json
import threading
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

from adapter_fs.store import lock
from conformance.protocol import rest
from conformance.reports.schemas import schema
from server_fs import calls, web
from server_fs.endpoints import info
from tests.conformance.reports.test_schemas import GONE, changed
from tests.server_fs.support import REGISTRATION, Server

DOCUMENT = schema("openapi")


def faults(described, document):
    """`described` is a request body or a response, or a reference to one."""
    if "$ref" in described:
        described = DOCUMENT["components"]["responses"][described["$ref"].rpartition("/")[2]]
    whole = described["content"]["application/json"]["schema"] | {"components": DOCUMENT["components"]}
    return [error.message for error in Draft202012Validator(whole).iter_errors(document)]


def operation(path):
    return DOCUMENT["paths"][f"/v1/{path}"]["post"]


class Recorder:
    def __init__(self, url):
        self.server, self.seen = Server(None, url, None, None), []

    def __call__(self, path, credential=None, **body):
        with contextlib.closing(self.server.begin(path, credential, **body)) as connection:
            response = connection.getresponse()
            envelope = json.load(response)
        self.seen.append((path, body, response.status, envelope))
        return envelope.get("result")


def use_every_endpoint(post):
    post("info")
    owner = post("team/create", team_name="ops", human_label="alice")
    team, key = {"team_ref": owner["team_ref"]}, owner["credential"]
    member = post("team/join", join_secret=owner["join_secret"])
    post("team/join", member["credential"], join_secret=owner["join_secret"])
    post("team/take-in", join_secret="brg1.arrived.secret", team_name="labs", retry_key="k" * 22)
    own, other = (post("session/register", key, **team, **REGISTRATION, model="m")["session_id"] for _ in range(2))
    post("session/heartbeat", key, session_id=own, heartbeat={"lease_seconds": 30})
    post("session/list", key, **team, session_id=own, include_offline=True)
    post("team/members", key, **team)
    sent = post("message/send", key, sender_session_id=own, recipient_session_id=other, body="hi", summary="s")
    post("message/receive", key, session_id=other, limit=1, after="", wait_seconds=1)
    post("message/ack", key, session_id=other, message_ids=[sent["message_id"], "none"])
    post("session/close", key, session_id=other)
    post("session/heartbeat", key, session_id=other, heartbeat={})
    for path in ("team/rotate-secret", "team/open-move", "team/close-move"):
        post(path, member["credential"], **team)
        post(path, key, **team)
    post("team/revoke-member", key, **team, principal_ref=member["principal_ref"], ban=True)
    post("team/revoke-member", key, **team, joined_secret_version_lte=1)
    post("team/transfer", key, **team, principal_ref=owner["principal_ref"])
    post("team/leave", key, **team)
    post("credential/revoke", key)


def reach_the_limits(post):
    owner = post("team/create", team_name="busy")
    key, registration = owner["credential"], {"team_ref": owner["team_ref"], **REGISTRATION}
    ring = [post("session/register", key, **registration)["session_id"] for _ in range(3)]
    reply = {}
    for hop in range(34):
        ends = {"sender_session_id": ring[hop % 3], "recipient_session_id": ring[(hop + 1) % 3]}
        reply = {"reply_to": (post("message/send", key, **ends, body="again", **reply) or {}).get("message_id")}
    for _ in range(16):
        post("message/send", key, sender_session_id=ring[0], recipient_session_id=ring[1], body="more")
    post("session/close", key, session_id="none")
    return key


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    with web.Server(0, calls.Service(str(root), "", None, "error")) as server, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        post = Recorder(server.url)
        try:
            use_every_endpoint(post)
            key = reach_the_limits(post)
            for endpoint in rest.ENDPOINTS:
                post(endpoint.path)
                post(endpoint.path, key if endpoint.request.required else None)
            patch.setattr(info, "server", lambda: 1 / 0)
            post("info")
            patch.setattr(lock, "try_lock", lambda descriptor: False)
            patch.setattr(lock, "timeout_seconds", lambda: 0)
            post("team/create", team_name="late")
        finally:
            server.shutdown()
    return post.seen


def test_a_public_validator_accepts_it():
    assert list(OpenAPIV31SpecValidator(DOCUMENT).iter_errors()) == []


def test_the_committed_file_is_what_the_command_prints(use):
    committed = json.loads((Path(__file__).parents[3] / "docs/schemas/openapi.json").read_text())

    assert committed == json.loads(use({}, "bap-schema openapi").stdout), "run `make docs`"


def test_the_traffic_has_every_endpoint_and_every_status(traffic):
    assert {f"/v1/{path}" for path, _, status, _ in traffic if status == 200} == set(DOCUMENT["paths"])
    assert {status for _, _, status, _ in traffic} == {200, *rest.STATUS.values()}


def test_every_answer_of_the_reference_server_fits(traffic):
    for path, _, status, envelope in traffic:
        assert faults(operation(path)["responses"][str(status)], envelope) == [], (path, status)


def test_a_request_fits_if_it_is_served_and_not_if_it_is_invalid(traffic):
    for path, body, status, _ in traffic:
        if status in (200, 400):
            assert bool(faults(operation(path)["requestBody"], body)) == (status == 400), (path, body)


@pytest.mark.parametrize(
    ("path", "status", "member", "value"),
    [
        ("info", 200, "result.contract_version", 1),
        ("team/create", 200, "result.credential", "short"),
        ("team/create", 200, "result.join_secret", GONE),
        ("message/receive", 200, "result.cursor", GONE),
        ("message/receive", 200, "result.messages.0.created_at", "today"),
        ("team/open-move", 200, "result.ticket", GONE),
        ("credential/revoke", 200, "result.revoked", False),
        ("team/members", 401, "error.code", "unauthorized"),
        ("team/create", 503, "error.retryable", False),
        ("message/send", 429, "error.retry_after_ms", GONE),
        ("message/send", 422, "ok", True),
    ],
)
def test_a_damaged_answer_does_not_fit(traffic, path, status, member, value):
    envelope = next(each[3] for each in traffic if (each[0], each[2]) == (path, status))

    assert faults(operation(path)["responses"][str(status)], changed(envelope, member, value))


@pytest.mark.parametrize(
    ("path", "member", "value"),
    [
        ("message/send", "hop_count", 0),
        ("message/receive", "limit", 0),
        ("message/receive", "wait_seconds", 31),
        ("session/heartbeat", "heartbeat.lease_seconds", 29),
        ("team/revoke-member", "joined_secret_version_lte", 1),
        ("team/take-in", "retry_key", "k" * 21),
    ],
)
def test_a_damaged_request_does_not_fit(traffic, path, member, value):
    body = next(each[1] for each in traffic if (each[0], each[2]) == (path, 200))

    assert faults(operation(path)["requestBody"], changed(body, member, value))
