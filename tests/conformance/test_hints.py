"""The common first mistakes each get a hint, and one fault behind many failures is said once."""

import pytest

from conformance.obstacles import Unusable
from conformance.processes.adapter import Adapter
from conformance.runner.first_describe import first_describe
from tests.conformance.support import ALL_ADVERTISED, BIN, play, script, suite, wrapper


def hint(result):
    return result.failures[0].hint


def test_a_log_line_on_stdout_is_pointed_at(tmp_path):
    result = play("C-18", tmp_path, wrapper(tmp_path, "describe*", "echo connecting to backend"))

    assert hint(result) == "Was this line meant for stderr? connecting to backend"


def test_a_watch_that_holds_its_output_back_is_asked_about_flushing(tmp_path):
    buffered = wrapper(tmp_path, '"message watch"', '"$REAL" "$@" | sort; exit')

    def watches(alice):
        alice.watch(alice.session())

    assert "flush stdout" in hint(play(watches, tmp_path, buffered, timeout=3))


def test_principals_with_backends_of_their_own_are_told_so(tmp_path):
    apart = script(tmp_path / "adapter", 'exec "$REAL" --root "$HOME/store" "$@"')

    assert "share a backend" in hint(play("C-20", tmp_path, apart))


def test_a_private_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_BACKEND_URL", "anything")
    needy = wrapper(tmp_path, "describe*", ': "${MY_BACKEND_URL:?}"')

    assert "--adapter-env=MY_BACKEND_URL passes" in hint(play("C-18", tmp_path, needy))
    with pytest.raises(Unusable, match="names MY_BACKEND_URL, which is set for you"):
        first_describe(Adapter((needy,), str(tmp_path)))


@pytest.mark.parametrize("interpreter", [(), ("sh",)])
def test_a_path_that_was_split_at_a_space_is_put_together(tmp_path, interpreter):
    script(tmp_path / "my adapters" / "first", 'exec "$REAL" "$@"')

    with pytest.raises(Unusable, match=r"""'\./my adapters/first'"$"""):
        first_describe(Adapter((*interpreter, "./my", "adapters/first"), str(tmp_path)))


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("DEBUG=1 ./adapter", "--adapter-env=DEBUG=VALUE"),
        ("cd build && ./adapter", "No shell runs the command, so `&&`"),
        ("$HOME/adapter", "No shell runs the command, so `$HOME/adapter`"),
        ("false $Zq7hunter2", "No shell runs the command, so a `$NAME`"),
        ("false", "HOME is an empty directory"),
    ],
)
def test_a_command_that_works_only_in_the_authors_shell_is_told_why(tmp_path, command, says):
    done, _ = suite(tmp_path, command)

    assert says in done.stdout
    assert "_pytest" not in done.stdout


def test_one_fault_behind_many_failures_is_shown_once(tmp_path):
    noisy = wrapper(tmp_path, '"team create"', "echo creating")

    done, report = suite(tmp_path, noisy, "--bap-case=C-1[0-5]")

    assert report["summary"]["fail"] == 6
    assert done.stdout.count("Run it again") == 1
    assert "One fault fails 6 cases, and is shown once, under C-10." in done.stdout
    assert "6 failed in" in done.stdout


def test_an_answer_that_is_cut_short_is_measured(tmp_path):
    cut = wrapper(tmp_path, '"message receive"', '"$REAL" "$@" | sed "s/,/,\\n/g" | head -c 65536; exit')

    assert "stops part-way, after 65536 bytes" in hint(play("X-105", tmp_path, cut))


def test_counting_the_wrong_unit_is_pointed_at(tmp_path):
    in_bytes = script(tmp_path / "adapter", f'exec {BIN}/bap-mutants run sync-peer-cap-in-bytes "$@"')

    assert "counts code points" in hint(play("C-47", tmp_path, in_bytes, ALL_ADVERTISED))


def test_an_older_team_admin_is_told_of_the_way_out(tmp_path):
    older = f"{BIN}/bap-mutants run own-team-admin"

    done, _ = suite(tmp_path, older, "--bap-case=C-01,C-50")
    assert (done.returncode, "--bap-without team.admin" in " ".join(done.stdout.split())) == (1, True), done.stdout

    done, report = suite(tmp_path, older, "--bap-case=C-01,C-50", "--bap-without", "team.admin")
    assert (done.returncode, report["summary"]) == (0, {"pass": 1, "fail": 0, "skip": 1}), done.stdout
    assert "C-50: --bap-without leaves out `team.admin`" in done.stdout
    assert "(default tier, without team.admin; 1 passed" in done.stdout
    assert ("team.admin" in report["capabilities"], report["selection"]["without"]) == (True, ["team.admin"])
