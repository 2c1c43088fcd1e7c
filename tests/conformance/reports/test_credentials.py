"""No output holds a credential, wherever the user put it and however the adapter repeats it."""

import base64
import html
import json
import shlex
import string
import sys
from urllib.parse import quote

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.credentials import Credentials
from conformance.processes.adapter import Tier
from conformance.protocol.advertised import Advertised
from conformance.reports.failure import explain
from conformance.reports.html import render_page
from conformance.reports.report import build_report
from conformance.reports.summary import summary_lines
from conformance.runner.catalogue import all_cases
from conformance.runner.run import run_case
from conformance.runner.settings import parse_settings
from conformance.text import cut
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


@pytest.mark.parametrize("form", CONNECTION_STRINGS)
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(first=ENDS, middle=MIDDLE, last=ENDS, place=st.sampled_from(list(PLACES)))
def test_a_password_in_any_connection_string_is_in_no_output(tmp_path_factory, form, first, middle, last, place):
    directory = tmp_path_factory.mktemp("leak")
    password = first + (middle.replace(" ", "_") if "not escaped" in form else middle) + last
    text = CONNECTION_STRINGS[form](password)
    spellings = (str, json.dumps, repr, in_url, html.escape, shlex.quote)
    (directory / "log").write_text("".join(f"{spell(each)}\n" for each in (text, password) for spell in spellings))
    adapter = script(directory / "adapter", "cat log; cat log >&2; exit 1")
    asked = parse_settings([*PLACES[place](adapter, text), "--bap-repro=out"], str(directory))

    result = run_case(
        all_cases()["C-03"], asked.adapter, Advertised(capabilities=("team.create", "team.join")), Tier.DEFAULT
    )

    report = build_report(asked, Advertised(), [result], (), (), 0)
    outputs = [explain(result, asked), *summary_lines(report), render_page(report, asked)]
    outputs += [msgspec.json.encode(report).decode(), result.repro.script.decode() if result.repro else ""]
    assert "[secret]" in outputs[0]
    assert [line for each in outputs for line in each.splitlines() if first in line or last in line] == []


@pytest.mark.parametrize(
    "option",
    [
        "--adapter-env=DATABASE_URL=postgres://db/x?user=u&password=hunter2",
        "--adapter-env=DATABASE_URL=host=db user=u password=hunter2",
        "--adapter-env=DATABASE_URL=u:hunter2@tcp(db:3306)/x",
        "--adapter-env=MYSQL_PWD=hunter2",
        "--adapter-env=ANYTHING=hunter2",
        "--adapter-env=FROM_THE_CALLER",
        "--adapter=./adapter --db postgres://u:hunter2@db/x",
    ],
)
def test_no_file_of_a_run_holds_it(tmp_path, option):
    says = "echo using hunter2 | tee /dev/fd/2"
    logs = script(tmp_path / "adapter", f'[ $1 = --db ] && shift 2; [ "$2" = create ] && {says}; exec "$REAL" "$@"')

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
        "--adapter=node a.mjs --password hunter2",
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


@pytest.mark.parametrize(
    ("env", "text", "shown"),
    [
        ({"DATABASE": "db://me:hunter2@host"}, "db://me:hunter2@host refused hunter2", "[secret] refused [secret]"),
        ({"KEY": 'line one\n"two"'}, r'{"key":"line one\n\"two\""}', '{"key":"[secret]"}'),
        ({"KEY": "0123456789abcdef"}, cut("0123456789abcdef" * 2, 20), "[secret] [... 12 characters ...] [secret]"),
        ({"PGPASSWORD": "pw"}, "pw is no part of upward", "[secret] is no part of upward"),
        ({"PGPASSWORD": "secret"}, "[secret] secret", "[secret] [secret]"),
        ({"A": "abcdefgh", "B": "efghijkl"}, "<abcdefghijkl>", "<[secret]>"),
        ({"PGPASSWORD": "hunter2-token"}, "Basic " + base64.b64encode(b"u:hunter2-token").decode(), "Basic d[secret]"),
        ({}, "read db://me:hunter2@host", "read db://me:[secret]@host"),
        ({"AUTH": "none", "DEBUG": "1", "REGION": "eu"}, "none in 1 eu", "none in 1 eu"),
    ],
    ids=["in a URL", "in JSON", "beside a cut", "short", "the mask", "overlapping", "base64", "never given", "none"],
)
def test_what_is_masked(env, text, shown):
    assert Credentials(env).mask(text) == shown


@pytest.mark.parametrize(
    "command",
    [
        "env PGPASSWORD=hunter2 ./adapter",
        "./adapter --token hunter2",
        "sh -c 'mysql -u me -phunter2 < setup.sql'",
        "redis-cli -h db -a hunter2 flushall",
        "curl -u me:hunter2 http://db",
        "curl -H 'X-Api-Key: hunter2' http://db",
        "sqlplus me/hunter2@db",
    ],
)
def test_a_password_among_a_commands_words_is_found(command):
    assert Credentials({}, [shlex.split(command)]).mask_own(command) == command.replace("hunter2", "[secret]")


def test_plain_words_and_values_leave_the_suites_own_text_alone():
    command = "node /home/me/a.mjs --keyspace default --url https://me@db:5432/x --secret-file /tmp/f"
    credentials = Credentials({"NAMESPACE": "default"}, [command.split()])

    assert credentials.mask_own(command) == command


@pytest.mark.parametrize(
    ("command", "env"),
    [
        ("./a Zq7hunter2x", {"ANYTHING": "Zq7hunter2x"}),
        ("./a --url https://sk_test_Zq7hunter2x:@api.example/v1", {}),
        ("./a --url nats://Zq7hunter2x@h", {}),
        ("./a --url https://h/?jwt=Zq7hunter2x", {}),
        ("env SECRET_KEY_BASE=Zq7hunter2x ./a", {}),
        ("./a --password -Zq7hunter2x", {}),
        ("./a --secret-id Zq7hunter2x", {}),
        ("sshpass -p Zq7hunter2x ./a", {}),
        ("./a config set password Zq7hunter2x", {}),
    ],
)
def test_a_password_among_a_commands_words_is_masked(command, env):
    assert "hunter2" not in Credentials(env, [command.split()]).mask_own(command)


@pytest.mark.parametrize(
    ("env", "logged", "telling"),
    [
        ({}, "postgres://db/x?user=u&password=Zq7hunter2x", "hunter2"),
        ({}, "postgres://u:Zq7hun/ter2x@db/x", "Zq7hun"),
        ({}, r"postgres:\/\/u:Zq7hunter2x@db", "hunter2"),
        ({"PGPASSWORD": "hunter2"}, "Basic YXBwOmh1bnRlcjI=", "bnRl"),
        ({"BASIC_AUTH": "admin:Zq7hunter2x"}, "bad password Zq7hunter2x", "hunter2"),
        ({"PRIVATE_KEY": r"-----BEGIN-----\nZq7hunter2x\n-----END-----"}, "-----BEGIN-----\nZq7hunter2x\n", "hunter2"),
        ({"API_KEYS": "first-key,Zq7hunter2x"}, "trying Zq7hunter2x", "hunter2"),
    ],
)
def test_a_part_of_a_credential_that_an_adapter_logs_is_masked(env, logged, telling):
    assert telling not in Credentials(env).mask(logged)


@pytest.mark.parametrize("token", ["sk_test_Zq7hunter2xAb", "WnE3aHVudGVyMng="])
def test_a_value_typed_in_place_of_a_variables_name_is_refused_unseen(tmp_path, token):
    done, _ = suite(tmp_path, REFERENCE, f"--adapter-env={token}")

    assert (done.returncode, token[:12] in done.stdout) == (4, False)


def test_a_join_secret_that_was_never_learned_is_masked(tmp_path):
    hook = script(tmp_path / "hook", "echo + secret=brg1.t1.0123456789abcdef0123 >&2; exit 1")

    assert "+ secret=[secret]" in play("C-10", tmp_path, setup=(hook,)).reason
