"""Reports that are hard to write."""

import json
import os
import re
import resource
import socket
import stat
import subprocess
from datetime import UTC, datetime

import pytest

from conformance.files import write_whole
from tests.conformance.support import BIN, REFERENCE, run, script, suite, wrapper


def test_a_report_that_cannot_be_written_costs_neither_the_others_nor_the_verdict(tmp_path):
    takes_its_place = wrapper(tmp_path, "describe*", "mkdir -p page.html")

    done, report = suite(
        tmp_path, takes_its_place, "--bap-case=C-18", "--bap-html=page.html", "--bap-write-known-failures=known"
    )

    assert (done.returncode, report["verdict"]) == (pytest.ExitCode.USAGE_ERROR, "partial"), done.stdout
    assert "page.html could not be written: Is a directory\n" in done.stdout
    assert "known now lists 0 known failures.\n" in done.stdout
    assert "Used 1 principal, 0 teams and " in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Verdict: partial")


def contents(directory):
    return {path.name: path.is_file() and path.read_text() for path in directory.rglob("*")}


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--adapter=./missing"],
        [f"--adapter={REFERENCE}", "@missing"],
        [f"--adapter={REFERENCE}", "--no-such"],
        [f"--adapter={REFERENCE}", "--collect-only"],
        [f"--adapter={REFERENCE}", "-k", "("],
        ["--adapter=sh adapter.js"],
    ],
    ids=lambda options: " ".join(options)[-14:],
)
def test_a_run_that_does_not_start_changes_no_file(tmp_path, options):
    script(tmp_path / "adapter.js", 'exec "$REAL" "$@"')
    (tmp_path / "junit.xml").write_text("earlier")
    before = contents(tmp_path)
    outputs = ["--bap-json", "adapter.js", "--junitxml=junit.xml", "--bap-html=new/page", "--bap-repro=scripts"]

    done = run(
        [BIN / "bap-conformance", *outputs, "--bap-write-known-failures=ci/known", "--bap-case=C-01", *options],
        tmp_path,
    )

    assert contents(tmp_path) == before, done.stdout


@pytest.mark.parametrize("option", ["-k", "-m"])
def test_a_malformed_selection_is_a_wrong_option_with_no_verdict(tmp_path, option):
    done, _ = suite(tmp_path, REFERENCE, option, "a and (")

    assert (done.returncode, contents(tmp_path)) == (pytest.ExitCode.USAGE_ERROR, {})
    assert f"Wrong expression passed to '{option}'" in done.stdout
    assert "Verdict" not in done.stdout


@pytest.mark.parametrize("path", ["/dev/full", "file/junit.xml"])
def test_junit_that_cannot_be_written_costs_nothing_else(tmp_path, path):
    if path == "/dev/full" and not os.path.exists(path):
        pytest.skip("needs /dev/full")
    (tmp_path / "file").touch()

    done, report = suite(tmp_path, REFERENCE, "--bap-case=C-18", f"--junitxml={path}")

    assert (done.returncode, report["verdict"], "Traceback" in done.stdout) == (4, "partial", False)
    assert f"{path} could not be written: " in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Verdict: partial")


def test_on_a_full_disk_every_old_file_stays_whole(tmp_path):
    noisy = script(tmp_path / "adapter", '[ "$BRIGADE_TEST_OFFLINE" ] && echo a log line; exec "$REAL" "$@"')
    for name in ("bap.json", "page.html", "junit.xml", "C-01.txtar", "known"):
        (tmp_path / name).write_text("# " + "earlier " * 30 + "\n")
    before = contents(tmp_path)
    outputs = ["--bap-json=bap.json", "--bap-html=page.html", "--junitxml=junit.xml", "--bap-repro=."]
    options = [f"--adapter={noisy}", "--bap-case=C-01", "-pno:cacheprovider", "--bap-write-known-failures=known"]

    done = subprocess.run(
        [BIN / "bap-conformance", *options, *outputs],
        cwd=tmp_path,
        env={"PATH": os.defpath, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (256, 256)),
        capture_output=True,
        text=True,
    )

    assert (contents(tmp_path), done.stdout.count("could not be written: File too large")) == (before, 5), done.stdout
    assert done.stdout.splitlines()[-1].startswith("Verdict: not conformant")


def test_a_report_to_stdout_overwrites_nothing_of_a_log(tmp_path):
    command = f"echo first; '{BIN}/bap-conformance' --adapter='{REFERENCE}' --bap-case=C-18 --bap-json=/dev/stdout"

    run(["sh", "-c", f"({command}) >log"], tmp_path)

    log = (tmp_path / "log").read_text()
    assert json.JSONDecoder().raw_decode(log, log.index("{"))[0]["verdict"] == "partial"
    assert (log.split()[0], log.splitlines()[-1].split()[0]) == ("first", "Verdict:")


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    (tmp_path / "dangling").symlink_to("new/file")

    for name in ("link", "dangling"):
        write_whole(str(tmp_path / name), b"text")

    assert [(tmp_path / name).read_text() for name in ("real", "new/file")] == ["text", "text"]
    assert ((tmp_path / "link").is_symlink(), stat.S_IMODE((tmp_path / "real").stat().st_mode)) == (True, 0o600)


def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")

    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(str(path), b"text")

        assert reader.read() == b"text"


@pytest.mark.skipif(os.geteuid() == 0, reason="nothing is read-only for root")
@pytest.mark.parametrize(("name", "mode"), [("folder", 0o555), ("folder/file", 0o444)])
def test_what_is_read_only_is_left_alone(tmp_path, name, mode):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/file").write_text("earlier")
    (tmp_path / name).chmod(mode)

    with pytest.raises(PermissionError):
        write_whole(str(tmp_path / "folder/file"), b"text")

    assert contents(tmp_path / "folder") == {"file": "earlier"}


def test_a_command_that_is_not_utf_8_is_reported_with_escapes(tmp_path):
    drops_a_word = script(tmp_path / "adapter", 'shift; exec "$REAL" "$@"')

    (tmp_path / os.fsdecode(b"\xff")).touch()

    done, report = suite(tmp_path, drops_a_word + os.fsdecode(b" \xff"), "--bap-case=C-18")

    assert (done.returncode, report["adapter"]["argv"][1]) == (0, r"\xff"), done.stdout


def test_the_pages_header_has_the_date_and_the_backend(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as backend:
        address = f"db=127.0.0.1:{backend.getsockname()[1]}"
        options = [f"--adapter-backend={address}", "--adapter-env=DB={db}", "--bap-case=C-01", "--bap-html=page.html"]
        before = datetime.now(UTC).replace(microsecond=0)
        suite(tmp_path, REFERENCE, *options)

    header = (tmp_path / "page.html").read_text().partition("</header>")[0]
    assert f"{address}</pre>" in header
    assert before <= datetime.fromisoformat(re.search('<time datetime="(.*?)"', header)[1]) <= datetime.now(UTC)
