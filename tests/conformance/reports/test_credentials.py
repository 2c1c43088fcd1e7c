"""A credential that is passed with `--adapter-env`, and that the adapter logs."""

import pytest

from conformance.protocol.violation import cut
from conformance.reports.credentials import conceal
from tests.conformance.support import script, suite, wrapper

TOKEN = "--adapter-env=API_TOKEN=hunter2-token"


def test_no_output_of_a_run_holds_it(tmp_path):
    logs = wrapper(tmp_path, "'team create'", 'echo "using $API_TOKEN" | tee /dev/fd/2')
    files = ["--bap-html=reports/page.html", "--junitxml=reports/junit.xml", "--bap-repro=reports"]

    done, _ = suite(tmp_path, logs, "--bap-case=C-10", TOKEN, *files)

    outputs = [done.stdout, *(path.read_text() for path in (tmp_path / "reports").iterdir())]
    assert [("using [secret]" in text, "hunter2" in text) for text in outputs] == [(True, False)] * 5


def test_a_failed_opening_does_not_print_it(tmp_path):
    done, _ = suite(tmp_path, script(tmp_path / "adapter", 'echo "refused $API_TOKEN" >&2; exit 1'), TOKEN)

    assert "refused [secret]" in done.stdout
    assert "hunter2" not in done.stdout


@pytest.mark.parametrize(
    ("env", "text", "shown"),
    [
        ({"DATABASE": "db://me:hunter2@host"}, "db://me:hunter2@host refused hunter2", "[secret] refused [secret]"),
        ({"KEY": 'line one\n"two"'}, r'{"key":"line one\n\"two\""}', '{"key":"[secret]"}'),
        ({"KEY": "0123456789abcdef"}, cut("0123456789abcdef" * 2, 20), "[secret] [... 12 characters ...] [secret]"),
        ({"AUTH": "none", "REGION": "europe-1"}, "none in europe-1", "none in europe-1"),
    ],
    ids=["a URL's password", "escaped for JSON", "beside a cut", "no credentials"],
)
def test_what_is_masked(env, text, shown):
    assert conceal(text, env) == shown
