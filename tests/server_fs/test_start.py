"""Starting and stopping the server, and its options."""

import os
import subprocess
import sys

import pytest

from server_fs import calls, web
from tests.server_fs.support import COMMAND


def refusal(*options, cwd, env=None):
    done = subprocess.run([*COMMAND, *options], capture_output=True, text=True, cwd=cwd, env=env or {}, timeout=60)
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert "Traceback" not in done.stderr
    return done.stderr


def test_it_listens_on_loopback_only(tmp_path):
    with web.Server(0, calls.Service(str(tmp_path), "", None, "info")) as server:
        host, port = server.socket.getsockname()
    assert (host, server.url) == ("127.0.0.1", f"http://127.0.0.1:{port}")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--port=65536", "from 0 to 65535"),
        ("--port=http", "from 0 to 65535"),
        ("--prefix=/a b", "such as /brigade"),
        ("--prefix=/..", "such as /brigade"),
        ("--shortest-lease=0", "from 1 to 30"),
        ("./no-such-program", "cannot run ./no-such-program"),
        ("--root=", "is empty"),
        ("--root=a-file/store", "cannot keep a store in"),
        ("--create-token-env=hunter2", "a variable that is set"),
        ("--create-token-env=ODD", "printable ASCII"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(option, cause, tmp_path):
    (tmp_path / "a-file").touch()
    said = refusal(option, cwd=tmp_path, env={"ODD": "hunter2\nmore"})
    assert cause in said
    assert "hunter2" not in said


def test_a_port_in_use_is_refused(server, tmp_path):
    assert f"cannot listen on port {server.port}" in refusal(f"--port={server.port}", "--root=other", cwd=tmp_path)


def test_without_a_root_it_leaves_nothing(start, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    server = start(root=None, TMPDIR=str(temporary))
    server.founder()
    assert list(temporary.glob("*/teams/*"))

    assert server.stop() == 0

    assert not list(temporary.iterdir())


def test_a_command_gets_the_url_and_gives_the_status(tmp_path):
    program = (
        "import os, sys, urllib.request\n"
        "print(urllib.request.urlopen(os.environ['BRIGADE_REST_URL'] + '/v1/info', b'{}').status)\n"
        "sys.exit(7)"
    )
    command = [*COMMAND, "--root=store", "--", sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env={}, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (7, "200\n", "")


def test_a_command_ends_with_the_server_and_does_not_pass_for_a_success(start):
    program = "import os, signal; print(os.getpid(), flush=True); signal.pause()"
    server = start("--", sys.executable, "-c", program)

    assert server.stop() == 130

    with pytest.raises(ProcessLookupError):
        os.kill(int(server.url), 0)


def test_a_prefix_moves_every_endpoint(start):
    server = start("--prefix=api/brigade/")
    assert server.url.endswith(f"{server.port}/api/brigade")
    assert server.post("info")["contract_version"] == "1"
    assert server.raw(b"POST /v1/info HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}").startswith(b"HTTP/1.1 404")


@pytest.mark.parametrize("path", ["team/create", "team/take-in"])
def test_a_create_token_is_demanded(start, path):
    server = start("--create-token-env=TOKEN", TOKEN="sesame\n")
    members = {"team_name": "t", "join_secret": "brg1.team.secret"}

    for headers in ({}, {"Brigade-Create-Token": "sésame"}):
        assert server.post(path, headers=headers, **members)["code"] == "unauthorized"
    assert server.post(path, headers={"Brigade-Create-Token": "sesame"}, **members)["team_name"] == "t"


def test_the_adapter_imports_nothing_of_the_server():
    program = (
        "import pkgutil, sys, adapter_fs\n"
        "for module in pkgutil.walk_packages(adapter_fs.__path__, 'adapter_fs.'): __import__(module.name)\n"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "adapter_fs.verbs.watch.loop" in modules
    assert not {"server_fs", "http", "socketserver", "argparse", "dataclasses"} & set(modules)
