"""The options of a server's run, and the one line for a server that cannot be checked."""

import socket
import ssl
import subprocess

import pytest

from conformance.api import BadOption, Unusable, first_describe, parse_settings
from tests.conformance.server.support import INFO, page, play, refusal, success, suite

LOCAL = "--bap-server=http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--bap-server=http://example.com"], "only for loopback"),
        (["--bap-server=http://127.0.0.1.example.com"], "only for loopback"),
        (["--bap-server=https://me:hunter2@example.com"], "no user or password"),
        (["--bap-server=https://example.com?key=hunter2"], "without a query"),
        (["--bap-server=localhost:8080"], "takes a URL"),
        (["--bap-server=http://localhost:port"], "takes a URL"),
        (["--bap-server=https://exa mple.com"], "takes a URL"),
        (["--bap-server="], "takes a URL"),
        ([LOCAL, "--adapter=true"], "one of the two"),
        ([LOCAL, "--adapter-env=A=hunter2", "--adapter-setup=x"], "--adapter-env, --adapter-setup cannot go with"),
        ([LOCAL, "--bap-server-token=hunter2"], "the one that it was given is not set"),
        ([LOCAL, "--bap-server-token=NO_SUCH"], "NO_SUCH is not set"),
        ([LOCAL, "--bap-server-token=TWO_LINES"], "a character that no header can"),
        ([LOCAL, "--bap-without=team.admin,team.create"], "every case on a server needs it"),
        ([LOCAL, "--bap-without=team.move"], "never tested on a server"),
        ([LOCAL, "--bap-case=C-01"], "matches only cases for adapters"),
        (["--adapter=true", "--bap-server-token=HOME"], "needs --bap-server"),
    ],
)
def test_a_bad_option_is_named_and_no_password_is_repeated(options, message, monkeypatch):
    monkeypatch.setenv("TWO_LINES", "hunter2\nHost: elsewhere")

    with pytest.raises(BadOption, match=message) as error:
        parse_settings(options, "/")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("url", ["http://localhost:1/a", "http://[::1]:1", "https://example.com"])
def test_a_slash_at_the_end_is_dropped(url):
    assert parse_settings([f"--bap-server={url}/"], "/").adapter.server.url == url


def describe(url):
    return first_describe(parse_settings([f"--bap-server={url}"], "/").adapter)


def line_for(url):
    with pytest.raises(Unusable) as error:
        describe(url)
    assert "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    ("suffix", "answer", "words"),
    [
        ("", lambda _: page(200), "No Brigade server answers POST http"),
        ("/v1", lambda _: refusal("not_found"), "take it off the URL"),
        ("", lambda _: page(308, Location="/elsewhere"), "redirected to /elsewhere"),
        ("", lambda _: page(502), "Is the server down"),
        ("", lambda _: None, "closed the connection without an answer"),
        ("", lambda asked: asked.wfile.write(b"SSH-2.0\x1b[2J\r\n\r\n") and None, "no whole HTTP/1.1 response"),
        ("", lambda _: success(INFO | {"contract_version": "2"}), 'contract version "2"'),
        ("", lambda asked: success(INFO) if "info" in asked.path else refusal("unauthorized"), "--bap-server-token"),
    ],
)
def test_what_is_no_usable_server_gets_one_line(mock, suffix, answer, words):
    server = mock(answer)

    assert words in line_for(server.url + suffix)
    assert len({each.path for each in server.seen}) == len(server.seen) <= 2


def test_a_server_that_is_down_ends_the_run_with_that_line_alone(tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        done = suite(tmp_path, url)

    line = f"ERROR: No answer to POST {url}/v1/info: Connection refused. Is the server running, at that address?"
    assert (done.returncode, done.stdout.strip()) == (3, line)


def test_only_the_optional_parts_of_the_contract_are_taken_from_info(mock):
    listed = ["team.admin", "team.move", "message.watch.push", 7]

    capabilities = describe(mock(lambda _: success(INFO | {"capabilities": listed})).url).capabilities

    assert [each for each in listed if each in capabilities] == ["team.admin"]


def test_a_token_that_is_wanted_only_for_a_valid_request_is_no_broken_rule(mock):
    result = play("C-30", mock(lambda _: refusal("unauthorized")).url)

    assert result.skipped_for == "not_set_up"
    assert "--bap-server-token=NAME" in result.reason


def test_a_certificate_is_verified_and_a_private_one_can_be_trusted(mock, reference, tmp_path):
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", "key", "-out", "cert"], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    server = mock(lambda asked: asked.passed_to(reference), tls=tls)

    assert "its certificate is not trusted" in line_for(server.url)
    misnamed = suite(tmp_path, server.url.replace("127.0.0.1", "localhost"), SSL_CERT_FILE="cert")
    assert "its certificate is not trusted: Hostname mismatch" in misnamed.stdout
    assert "must name that host" in misnamed.stdout
    assert server.seen == []
    trusted = suite(tmp_path, server.url, "--bap-case=C-02,X-244", SSL_CERT_FILE="cert")
    assert "2 passed" in trusted.stdout


def test_https_to_a_plain_server_says_so(reference):
    assert "plain HTTP" in line_for(reference.url.replace("http", "https"))
