"""Adapters that hang, flood, crash or leave processes behind, each as a command and as a watch."""

import json
import os
import signal
import subprocess
import sys
import tracemalloc

import pytest

from conformance.processes import interrupts
from conformance.processes.launch import RealChild
from conformance.protocol.commands import bare
from tests.conformance.lifeline import HOLD, SAY_HELD, STUBBORN_CHILD
from tests.conformance.support import broken_rules, play, script, suite, wrapper

ENVELOPE = json.dumps({"ok": True, "protocol_version": "1", "result": {}})
ANSWER = f"echo '{ENVELOPE}'"
READY = f"echo '{json.dumps({'event': 'ready', 'protocol_version': '1', 'session_id': 's', 'mode': 'push'})}'"
MEGABYTE = "head -c 1000000 /dev/zero"
KILLED = "the suite sent SIGKILL: "
DEADLINE = 1.0

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows another process's environment")


def ask(stranger):
    stranger.do(bare("ask"))


def watch(stranger):
    stranger.watch("s").stops_at_eof()


def watch_until_sigterm(stranger):
    stranger.watch("s").stops_at_sigterm()


def asks(count):
    def body(stranger):
        for _ in range(count):
            ask(stranger)

    return body


both_ways = pytest.mark.parametrize(
    ("case", "behaves"), [(ask, ANSWER), (watch, f"{READY}; cat")], ids=["command", "watch"]
)

ENDED_BY_THE_SUITE = {
    "a command hangs": (ask, "wait", "4.1.h", "no exit within the deadline of 1 s"),
    "a command answers and hangs": (ask, f"{ANSWER}; wait", "4.1.h", "no exit within the deadline of 1 s"),
    "a command floods stderr": (ask, "exec yes >&2", "4.1.h", "no exit within the deadline of 1 s"),
    "a watch hangs": (watch, "wait", "4.4.9.b", "the awaited event did not come within 1 s"),
    "a watch hangs mid-line": (watch, "printf '{\"ev'; wait", "4.4.9.a", "the awaited event did not come within 1 s"),
}
STOPPED_BY_THE_SUITE = {
    "a watch ignores SIGTERM": (watch_until_sigterm, f"{READY}; wait", "4.4.9.g", "no exit within 0.2 s of SIGTERM"),
    "a watch floods events": (
        watch,
        f"""{READY}; exec yes '{{"event":"news"}}'""",
        "4.4.9.g",
        "no exit within 0.2 s of the end of stdin",
    ),
    "a command floods stdout": (ask, "exec yes", "4.1.f", "it wrote over 4 MiB to stdout"),
    "a watch floods lines": (watch, "exec yes", "4.4.9.a", "its output broke a rule"),
    "a watch floods one line": (watch, "exec cat /dev/zero", "4.4.9.a", "its output broke a rule"),
}


@pytest.mark.parametrize("name", [*ENDED_BY_THE_SUITE, *STOPPED_BY_THE_SUITE])
def test_the_suite_ends_the_whole_group_and_says_why(tmp_path, lifeline, monkeypatch, name):
    case, does, rule, why = (ENDED_BY_THE_SUITE | STOPPED_BY_THE_SUITE)[name]
    monkeypatch.setattr("conformance.processes.watch.STOP_SECONDS", 0.2)
    options = {"timeout": DEADLINE} if name in ENDED_BY_THE_SUITE else {}

    result = play(case, tmp_path, script(tmp_path / "adapter", f"{STUBBORN_CHILD}; {does}"), **options)

    assert broken_rules(result) == [rule]
    assert result.transcript[result.failures[0].exchange].ended_by == KILLED + why
    assert lifeline.was_held_and_let_go()


@pytest.mark.parametrize(
    ("case", "does", "rule", "says"),
    [
        (ask, f"{ANSWER}; kill -KILL $$", "4.6.a", "which the suite did not send"),
        (watch, "kill -KILL $$", "4.6.a", "which the suite did not send"),
        (watch, f"{READY}; cat; kill -KILL $$", "4.4.9.g", "death by signal 9"),
        (ask, """printf '{"ok":tr'""", "4.1.f", '{"ok":tr'),
        (watch, f"""{READY}; printf '{{"event":"mess'""", "4.4.9.a", '{"event":"mess'),
    ],
    ids=["command crashes", "watch crashes", "watch crashes late", "half an answer", "half an event"],
)
def test_an_end_of_its_own_is_not_put_down_to_the_suite(tmp_path, case, does, rule, says):
    result = play(case, tmp_path, script(tmp_path / "adapter", does))

    assert broken_rules(result) == [rule]
    assert says in result.failures[0].actual
    assert result.transcript[-1].ended_by == ""


@both_ways
def test_a_huge_stderr_is_no_failure(tmp_path, case, behaves):
    noisy = script(tmp_path / "adapter", f"head -c 20000000 /dev/zero >&2; {behaves}")

    assert play(case, tmp_path, noisy).status == "pass"


def test_a_failure_shows_both_ends_of_a_huge_stderr(tmp_path):
    noisy = script(tmp_path / "adapter", f"(echo first; {MEGABYTE}; echo last) >&2")

    stderr = play(ask, tmp_path, noisy).transcript[0].stderr

    assert (stderr[:5], stderr[-5:]) == ("first", "last\n")
    assert len(stderr) < 5000


@pytest.mark.parametrize(
    "does", [f"{MEGABYTE} >&2; {ANSWER}", f"{ANSWER}; printf %300000s ''"], ids=["stderr", "padded stdout"]
)
def test_a_case_keeps_only_so_much_of_what_its_commands_write(tmp_path, does):
    tracemalloc.start()
    try:
        result = play(asks(100), tmp_path, script(tmp_path / "adapter", does))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert (result.status, result.usage.commands) == ("pass", 100)
    assert peak < 10 << 20


def test_a_secret_is_found_in_stderr_that_is_no_longer_kept(tmp_path):
    secret = "brg1.team.0123456789abcdef"
    leak = f'if [ "$1" = leak ]; then (head -c 50000 /dev/zero; echo {secret}) >&2; fi; {MEGABYTE} >&2; {ANSWER}'

    def body(world, stranger):
        world.runner.secrets.learn(secret)
        asks(40)(stranger)
        stranger.do(bare("leak"))

    assert broken_rules(play(body, tmp_path, script(tmp_path / "adapter", leak))) == ["4.5.14.a"]


@both_ways
@pytest.mark.parametrize("streams", ["", "> /dev/null 2>&1"], ids=["holding the pipes", "without the pipes"])
def test_a_leftover_child_is_ended_and_noted(tmp_path, lifeline, case, behaves, streams):
    untidy = script(tmp_path / "adapter", f"{{ {STUBBORN_CHILD}; }} {streams}; {behaves}")

    result = play(case, tmp_path, untidy)

    verb = "ask" if case is ask else "message watch"
    assert (result.status, result.notes) == ("pass", (f"`{verb}` left child processes running, which the suite ended",))
    assert lifeline.was_held_and_let_go()


def test_a_child_that_outlives_a_watchs_sigterm_is_noted(tmp_path, lifeline):
    untidy = script(tmp_path / "adapter", f"{STUBBORN_CHILD}; trap 'exit 0' TERM; {READY}; wait")

    result = play(watch_until_sigterm, tmp_path, untidy)

    assert (result.status, len(result.notes)) == ("pass", 1)
    assert lifeline.was_held_and_let_go()


def test_leftovers_that_hold_pipes_do_not_use_up_descriptors(tmp_path):
    counts = []

    def body(stranger):
        for _ in range(2):
            asks(40)(stranger)
            counts.append(len(os.listdir("/dev/fd")))

    assert play(body, tmp_path, script(tmp_path / "adapter", f"sleep 120 & {ANSWER}")).status == "pass"
    assert counts[0] == counts[1]


def daemon(does):
    """Starts a shell in a session of its own, and goes on once it is there."""
    return f"{HOLD}; mkfifo up; setsid sh -c '{SAY_HELD}; echo > up; {does}' & read _ < up; rm up"


@only_linux
@both_ways
def test_a_child_that_left_its_group_is_ended_and_noted(tmp_path, lifeline, case, behaves):
    result = play(case, tmp_path, script(tmp_path / "adapter", f"{daemon('sleep 120; true')}; {behaves}"))

    assert result.status == "pass"
    assert result.notes == ("The adapter left processes running outside its process group, which the suite ended",)
    assert lifeline.was_held_and_let_go()


@only_linux
@pytest.mark.parametrize("variable", ["PWD", "HOME"], ids=["a user's shell", "another world"])
def test_a_process_that_is_not_the_adapters_is_spared(tmp_path, variable):
    others = []

    def body(world):
        place = f"{world.dirs.root}{'/state' if variable == 'PWD' else 'x/home'}"
        others.append(subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={variable: place}))

    result = play(body, tmp_path)

    others[0].communicate()
    assert (others[0].returncode, result.notes) == (0, ())


@only_linux
def test_a_server_that_a_hook_starts_is_spared(tmp_path, lifeline):
    os.mkfifo(tmp_path / "request")
    request = os.open(tmp_path / "request", os.O_RDWR)
    hook = script(tmp_path / "hook", daemon(f"read _ < request; {SAY_HELD}"))

    play(ask, tmp_path, script(tmp_path / "adapter", ANSWER), teardown=(hook,))

    os.write(request, b"\n")
    lifeline.await_holders(2)
    os.close(request)


def test_an_interrupt_as_a_child_starts_does_not_lose_it(tmp_path, monkeypatch):
    # As on macOS, where nothing but the driver's own record leads to a process.
    monkeypatch.setattr("conformance.processes.orphans.all_processes", set)
    children = []

    def start(*arguments):
        children.append(RealChild(*arguments))
        signal.raise_signal(signal.SIGTERM)
        return children[0]

    with interrupts.handled(), pytest.raises(KeyboardInterrupt):
        play(ask, tmp_path, script(tmp_path / "adapter", "exec sleep 120"), start=start)

    assert children[0].poll() == -signal.SIGKILL


def test_a_repeated_signal_does_not_cut_the_clean_up_short():
    interruptions = 0
    with interrupts.handled():
        for _ in range(2):
            try:
                signal.raise_signal(signal.SIGTERM)
            except KeyboardInterrupt:
                interruptions += 1

    assert interruptions == 1


def test_the_other_cases_run_and_the_reports_are_written(tmp_path, lifeline):
    flood = wrapper(tmp_path, "'team create'", f"{STUBBORN_CHILD}; exec yes")

    done, report = suite(tmp_path, flood, "--bap-case=C-01,C-10,C-18", "--junitxml=junit.xml")

    assert [(row["id"], row["status"]) for row in report["results"]] == [
        ("C-01", "pass"),
        ("C-10", "fail"),
        ("C-18", "pass"),
    ]
    assert done.returncode == 1
    assert f"{KILLED}it wrote over 4 MiB to stdout" in done.stdout
    assert 'failures="1"' in (tmp_path / "junit.xml").read_text()
    assert lifeline.was_held_and_let_go()
