"""One real run with every kind of result, on an adapter that writes the worst bytes it can."""

import json
from types import SimpleNamespace

import pytest

from tests.browser import MARKUP
from tests.conformance.support import script, suite

# Markup, the end of a CDATA section, an escape, a right-to-left override, a non-character, half a surrogate pair.
GARBAGE = f"{MARKUP}]]>\x1b[2J\u202e\uffff".encode() + b"\xed\xa0\x80" + bytes(range(256))
NAME = f"{MARKUP}\0\u202e"
ADAPTER = """
case "$1 $2" in
describe*) "$REAL" "$@" | sed -f rename.sed;;
"message ack"|"session close") cat garbage; cat garbage >&2;;
*) exec "$REAL" "$@";;
esac
"""


def hostile_run(directory, *options):
    (directory / "garbage").write_bytes(GARBAGE)
    name = json.dumps(NAME).replace("\\", "\\\\").replace("&", "\\&")
    (directory / "rename.sed").write_text(f's|"brigade-adapter-fs"|{name}|\n')
    script(directory / "hook", "cat garbage; cat garbage >&2; exit 1")
    script(directory / "adapter", ADAPTER)
    files = SimpleNamespace(html=directory / "new folder" / "report.html", junit=directory / "junit.xml")
    done, report = suite(directory, "./adapter", f"--bap-html={files.html}", f"--junitxml={files.junit}", *options)
    assert report, done.stdout
    return SimpleNamespace(report=report, rows={row["id"]: row for row in report["results"]}, **vars(files))


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """C-01 passes, C-30 fails, C-31 is a known failure and X-100 is skipped. The failed teardowns leave notes."""
    directory = tmp_path_factory.mktemp("mixed")
    (directory / "known.txt").write_text("C-31\n")
    options = ["--bap-known-failures=known.txt", "--adapter-teardown=./hook"]
    return hostile_run(directory, "--bap-case=C-01,C-30,C-31,X-100", *options)


@pytest.fixture(scope="session")
def not_set_up(tmp_path_factory):
    return hostile_run(tmp_path_factory.mktemp("not_set_up"), "--bap-case=C-30", "--adapter-setup=./hook")
