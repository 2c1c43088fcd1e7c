"""No output holds a credential, wherever the user put it and however the adapter repeats it."""

import base64
import contextlib
import html
import json
import os
import random
import shlex
import string
import subprocess
import sys
from urllib.parse import quote

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.processes.adapter import Tier
from conformance.protocol.advertised import Advertised
from conformance.reports.failure import explain
from conformance.reports.html import render_page
from conformance.reports.junit import render_junit
from conformance.reports.report import build_report
from conformance.reports.summary import summary_lines
from conformance.repro.saving import with_script
from conformance.runner.catalogue import all_cases
from conformance.runner.run import run_case
from conformance.runner.settings import parse_settings
from tests.conformance.support import BIN, REFERENCE, play, run, script, suite, wrapper

TOKEN = "--adapter-env=API_TOKEN=hunter2-token"
FILES = ["--bap-html=reports/page.html", "--junitxml=reports/junit.xml", "--bap-repro=reports"]


def in_url(password):
    return quote(password, safe="")


def in_libpq(password):
    return "'" + password.replace("\\", "\\\\").replace("'", "\\'") + "'"


CONNECTION_STRINGS = {
    "a URL": lambda pw: f"postgres://u:{in_url(pw)}@db:5432/x",
    "a URL that was not escaped": lambda pw: f"postgres://u:{pw.replace(' ', '_')}@db/x",
    "a URL with no user": lambda pw: f"redis://:{in_url(pw)}@db/0",
    "several hosts": lambda pw: f"mongodb+srv://u:{in_url(pw)}@a,b/x?authSource=admin",
    "a query": lambda pw: f"postgres://db/x?user=u&password={in_url(pw)}&sslmode=require",
    "JDBC": lambda pw: f"jdbc:mysql://db/x?password={in_url(pw)}",
    "libpq": lambda pw: f"host=db password={in_libpq(pw)} user=u",
    "Go's MySQL": lambda pw: f"u:{pw}@tcp(db:3306)/x",
    "ODBC": lambda pw: "Server=db;Pwd={" + pw.replace("}", "}}") + "};Uid=u",
    "ADO.NET": lambda pw: 'Server=db;Password="' + pw.replace('"', '""') + '";User Id=u',
    "JSON": lambda pw: json.dumps({"user": "u", "password": pw}, ensure_ascii=False),
    "a bearer header": lambda pw: f"Bearer {in_url(pw)}",
    "a basic header": lambda pw: "Authorization: Basic " + base64.b64encode(f"u:{pw}".encode()).decode(),
}
PLACES = {
    "a variable": lambda adapter, text: [f"--adapter={adapter}", f"--adapter-env=PLACE={text}"],
    "the command": lambda adapter, text: [f"--adapter={shlex.join([adapter, '--db', text])}"],
    "a flag's value": lambda adapter, text: [f"--adapter={json.dumps([adapter, f'--db={text}'])}"],
    "init": lambda adapter, text: [f"--adapter={adapter}", f"--adapter-init={shlex.join(['init', '--url', text])}"],
    "a hook": lambda adapter, text: [f"--adapter={adapter}", f"--adapter-teardown={shlex.join(['./adapter', text])}"],
}
# Every spelling keeps these ends as they are, so they show whether any part of the password got out.
ENDS = st.text("QXZJ", min_size=5, max_size=5)
MIDDLE = st.text(string.ascii_lowercase + string.digits + string.punctuation + " é€", max_size=8)


def all_outputs(directory, options):
    """The failure's text first, then the summary, every report, and the script."""
    asked = parse_settings([*options, "--bap-repro=out"], str(directory))
    advertised = Advertised(capabilities=("team.create", "team.join"))
    result = run_case(all_cases()["C-03"], asked.adapter, advertised, Tier.DEFAULT, with_script)
    assert bool(result.repro) == bool(result.failures)
    report = build_report(asked, Advertised(), [result], (), (), 0)
    outputs = [explain(result, asked), *summary_lines(report), render_page(report, asked)]
    outputs += [msgspec.json.encode(report).decode(), render_junit(report, asked, (), "suite", None).decode()]
    return [*outputs, result.repro.script.decode() if result.repro else ""]


def some(rng, alphabet, fewest, most):
    return "".join(rng.choices(alphabet, k=rng.randint(fewest, most)))


def hidden_somewhere(rng, secret):
    """The words that carry it. No name says that it is a secret."""

    def name():
        return some(rng, string.ascii_lowercase, 2, 9)

    nested = secret
    for _ in range(rng.randint(1, 4)):
        nested = rng.choice([{name(): nested, name(): name()}, [name(), nested]])
    part = in_url(secret)
    urls = [f"{name()}:{part}@host/x", f"{part}@host", f"host/{name()}?{name()}={part}&a=b", f"host/{part}#{name()}"]
    value = rng.choice([secret, f"{name()}:{secret}", f"{name()}://{rng.choice(urls)}", json.dumps(nested)])
    flag = rng.choice([f"--{name()}", f"--{name()}-{name()}", f"-{name()[0]}"])
    return rng.choice([[flag, value], [f"{flag}={value}"], [f"-{name()[0]}{value}"]]), value


@pytest.mark.parametrize("seed", range(24))
def test_a_random_secret_that_the_adapter_echoes_in_parts_is_in_no_file(tmp_path, seed):
    rng = random.Random(seed)
    secret = some(rng, string.ascii_letters + string.digits + "-_+/=%&'\"\\ é", 16, 48)
    words, value = hidden_somewhere(rng, secret)
    parts = [secret[at : at + rng.randint(8, 20)] for at in rng.choices(range(len(secret) - 7), k=5)]
    spellings = (str, json.dumps, repr, in_url, html.escape)
    (tmp_path / "log").write_text("".join(f"saw <{spell(part)}>\n" for part in parts for spell in spellings))
    script(tmp_path / "adapter", 'echo "$@" "$PLACE"; cat log; cat log >&2; exit 1')
    options = [
        [f"--adapter={shlex.join(['./adapter', *words])}"],
        ["--adapter=./adapter", f"--adapter-env=PLACE={value}"],
        ["--adapter=./adapter", f"--adapter-init={shlex.join(['init', *words])}"],
        ["--adapter=./adapter", f"--adapter-teardown={json.dumps(['./adapter', *words])}"],
    ][seed % 4]

    everything = "\n".join(all_outputs(tmp_path, options))

    pieces = [secret[at : at + 8] for at in range(len(secret) - 7)]
    assert "saw <[secret]>" in everything
    assert [each for piece in pieces for each in (piece, in_url(piece), html.escape(piece)) if each in everything] == []


def test_a_short_value_in_the_init_words_or_a_hook_is_in_no_file(tmp_path):
    script(tmp_path / "adapter", '[ "$1" = --pin ] && exit 1; exec "$REAL" "$@"')

    for option in ("--adapter-init=--pin Z9q", "--adapter-setup=./missing --pin Z9q"):
        everything = "".join(all_outputs(tmp_path, ["--adapter=./adapter", option]))

        assert ("--pin" in everything, "Z9q" in everything) == (True, False)


@pytest.mark.parametrize("form", CONNECTION_STRINGS)
@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(first=ENDS, middle=MIDDLE, last=ENDS, place=st.sampled_from(list(PLACES)))
def test_a_password_in_any_connection_string_is_in_no_output(tmp_path_factory, form, first, middle, last, place):
    directory = tmp_path_factory.mktemp("leak")
    password = first + (middle.replace(" ", "_") if "not escaped" in form else middle) + last
    text = CONNECTION_STRINGS[form](password)
    spellings = (str, json.dumps, repr, in_url, html.escape, shlex.quote)
    (directory / "log").write_text("".join(f"{spell(each)}\n" for each in (text, password) for spell in spellings))
    adapter = script(directory / "adapter", "cat log; cat log >&2; exit 1")

    outputs = all_outputs(directory, PLACES[place](adapter, text))

    assert "[secret]" in outputs[0]
    assert [line for each in outputs for line in each.splitlines() if first in line or last in line] == []


@pytest.mark.parametrize(
    "option",
    [
        "--adapter-env=DATABASE_URL=postgres://db/x?user=u&password=hunter2",
        "--adapter-env=FROM_THE_CALLER",
        "--adapter=./adapter --service-role hunter2",
        "--adapter=./adapter --creds me:hunter2",
        "--adapter=./adapter --url 'https://host/api?code=hunter2'",
        r'--adapter-env=ACCOUNT={"type": "robot", "private_key": "BEGIN\nhunter2\nEND"}',
    ],
)
def test_no_file_of_a_run_holds_it(tmp_path, option):
    says = "echo using hunter2 | tee /dev/fd/2"
    logs = script(
        tmp_path / "adapter", f'case $1 in --[scu]*) shift 2;; esac; [ "$2" = create ] && {says}; exec "$REAL" "$@"'
    )

    done, _ = suite(tmp_path, logs, "--bap-case=C-10", option, *FILES, FROM_THE_CALLER="hunter2")

    outputs = [done.stdout, *(path.read_text() for path in (tmp_path / "reports").iterdir())]
    assert [("using [secret]" in text, "hunter2" in text) for text in outputs] == [(True, False)] * 5


def test_a_failed_opening_does_not_print_it(tmp_path):
    refuses = script(tmp_path / "adapter", 'echo "refused $API_TOKEN $1" >&2; exit 1')

    done, _ = suite(tmp_path, f"{refuses} --password=hunter2", TOKEN)

    assert "refused [secret] --password=[secret]" in done.stdout
    assert "hunter2" not in done.stdout


def test_a_describe_that_repeats_it_is_masked(tmp_path):
    named = wrapper(tmp_path, "describe*", '"$REAL" "$@" | sed "s/brigade-adapter-fs/on $API_TOKEN/"; exit')

    done, report = suite(tmp_path, named, "--bap-case=C-18", TOKEN)

    assert report["adapter"]["name"] == "on [secret]"
    assert "hunter2" not in done.stdout


def test_pytests_timeout_shows_no_traceback(tmp_path):
    slow = wrapper(tmp_path, "'team create'", "exec sleep 100")
    options = ["-p", "pytest_timeout", "--timeout=1", "--showlocals", "--full-trace", "--adapter-env=ANYTHING=hunter2"]

    done, report = suite(tmp_path, slow, "--bap-case=C-10", *options, *FILES)

    assert report["verdict"] == "incomplete"
    assert "hunter2" not in done.stdout + "".join(path.read_text() for path in (tmp_path / "reports").iterdir())


@pytest.mark.parametrize(
    "words",
    [
        "--adapter=node a.mjs --db postgres://u:hunter2@db/x",
        "--adapter=node a.mjs --role hunter2",
        "--adapter=node --adapter-env postgres://u:hunter2@db/x",
        "--adapter=node --adapter-env=PGPASSWORD hunter2",
        "--adapter=node --adapter-shared-env=PLACE=hunter2",
        "--adapter=node --adaptr-env=PLACE=hunter2",
        "--adapter=node PGPASSWORD=hunter2",
    ],
)
def test_a_mistyped_command_line_is_not_repeated_with_it(tmp_path, words):
    done = run([BIN / "bap-conformance", *words.split()], tmp_path)

    assert (done.returncode, "hunter2" in done.stdout) == (4, False), done.stdout


def test_a_traceback_from_pytest_is_masked(tmp_path):
    (tmp_path / "broken.py").write_text("def pytest_runtest_logreport(): raise OSError('no hunter2-token')")
    command = [sys.executable, "-m", "pytest", "-p", "broken", f"--adapter={REFERENCE}", "--bap-case=C-01", TOKEN]

    done = run(command, tmp_path)

    assert (done.returncode, "OSError: no [secret]" in done.stdout) == (1, True), done.stdout
    assert "hunter2" not in done.stdout


def on_a_terminal(command, directory, **variables):
    ours, theirs = os.openpty()
    env = {"PATH": os.defpath, "HOME": str(directory), "NO_COLOR": "1", **variables}
    with subprocess.Popen(command, cwd=directory, env=env, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # How Linux says that the other end is closed.
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_lines_that_work_as_they_are_and_the_files_get_none_of_it(tmp_path):
    script(
        tmp_path / "adapter",
        '[ "$2 $ZONE" = "hunter2 eu-1" ] || exit 1; shift 2; [ $2 = create ] && echo a log line\nexec "$REAL" "$@"',
    )
    options = ["--adapter=./adapter --role hunter2", "--adapter-env=ZONE=eu-1", "--bap-case=C-03", *FILES]

    shown = on_a_terminal([BIN / "bap-conformance", *options, "-n1"], tmp_path)

    lines = shown.splitlines()
    rerun, replay = (
        run(["sh", "-c", lines[lines.index(heading) + 1]], tmp_path).stdout
        for heading in ("Run it again:", "Replay it without the suite:")
    )
    assert ("run as ./adapter --role hunter2" in shown, "Put your own" in shown) == (True, False)
    assert ("a log line" in rerun, "[stdout]\na log line\n" in replay) == (True, True)
    assert "./adapter --role '[secret]'" in rerun
    assert "hunter2" not in rerun + "".join(path.read_text() for path in (tmp_path / "reports").iterdir())


@pytest.mark.parametrize(("ci", "value"), [("", "hunter2"), ("true", "'[secret]'")])
def test_the_terminal_of_a_ci_service_is_a_log(tmp_path, ci, value):
    shown = on_a_terminal([BIN / "bap-conformance", "--adapter=false --role hunter2"], tmp_path, CI=ci)

    assert f"&& false --role {value} describe" in shown
    assert ("hunter2" in shown) == (not ci)


def test_a_line_that_still_holds_the_mask_is_refused(tmp_path):
    done, _ = suite(tmp_path, "./adapter --role '[secret]'")

    assert (done.returncode, "Put that value back" in done.stdout) == (4, True)


@pytest.mark.parametrize("token", ["sk_test_Zq7hunter2xAb", "WnE3aHVudGVyMng="])
def test_a_value_typed_in_place_of_a_variables_name_is_refused_unseen(tmp_path, token):
    done, _ = suite(tmp_path, REFERENCE, f"--adapter-env={token}")

    assert (done.returncode, token[:12] in done.stdout) == (4, False)


def test_a_join_secret_that_was_never_learned_is_masked(tmp_path):
    hook = script(tmp_path / "hook", "echo + secret=brg1.t1.0123456789abcdef0123 >&2; exit 1")

    assert "+ secret=[secret]" in play("C-10", tmp_path, setup=(hook,)).reason
