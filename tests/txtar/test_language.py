"""Words, variables, conditions, patterns and the log."""

import os
import re
import sys

import pytest

import txtar
from tests.txtar.support import fails, passes, play
from txtar.script import words
from txtar.script.patterns import Pattern

ENV = {
    "A": "x y",
    "B": "$A",
    "1": "one",
    "$": "$",
    "/": "/",
    "a-b": "odd",
    "?": "q",
    "P": r"\.+*?()|[]{}^$-",
    "J": '"\n',
}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a  b\tc\rd", ["a", "b", "c", "d"]),
        ("a#b c", ["a"]),
        (" # 'all comment", []),
        ("'a # $A' 'it''s' ''", ["a # $A", "it's", ""]),
        ("a'b c'$1", ["ab cone"]),
        ('"a b" c\\', ['"a', 'b"', "c\\"]),
        ("a | b > *", ["a", "|", "b", ">", "*"]),
        ("$A $B $UNSET", ["x y", "$A", ""]),
        ("$A_b $A.b $Aé ${a-b}", ["", "x y.b", "x yé", "odd"]),
        ("$1a $$ $?a $*a $@a $!a $-a", ["onea", "$", "qa", "a", "a", "a", "a"]),
        ("a$ $. $/ $: ${/}", ["a$", "$.", "$/", "$:", "/"]),
        ("a${}b ${A", ["ab", "A"]),
        ("$'A'", ["$A"]),
        ("${P@R} $A@R", [r"\\\.\+\*\?\(\)\|\[\]\{\}\^\$-", "x y@R"]),
        ("${J@J}", [r"\"\n"]),
    ],
)
def test_words(line, expected):
    assert words.split(line, ENV) == expected


@pytest.mark.parametrize("text", ["", "plain", "it's", "a b", "$A", "#", "\r"])
def test_a_quoted_word_is_read_back(text):
    assert words.split(txtar.quote_word(text), ENV) == [text]


@pytest.mark.parametrize(
    "script",
    [
        " | \t |  # indented | exists a # why",
        "'!' exists missing | env NOT=! | $NOT exists missing",
        "'[gccgo]' nonsense | exec false '&'",
        "[gccgo] [unknown] nonsense",
        "[unix] [!gccgo] ! exists missing",
        "[exec:later] nonsense | cp a later | chmod 755 later | env PATH=$WORK | [exec:later] nonsense",
    ],
)
def test_passes(script):
    passes(script)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exists 'a", "unterminated"),
        ("exists 'a''", "unterminated"),
        ("!exists a", "unknown command '!exists'"),
        ("echo hi", "write `exec echo`"),
        ("!", "no command follows"),
        ("[gccgo]", "no command follows"),
        ("[unix] !", "no command follows"),
        ("[unknown] stop", "unknown condition [unknown]"),
        ("! [unix] stop", "unknown command"),
        ("exec echo a\0b", "NUL"),
    ],
)
def test_fails(script, message):
    fails(script, message)


def holds(condition, **options):
    return play(f"[{condition}] skip", **options).status == "skip"


@pytest.mark.parametrize("name", ["unix", "link", "symlink", "net", "gc", "go1.1", "exec:sh", sys.platform])
def test_a_true_condition(name):
    assert holds(name)
    passes(f"[!{name}] nonsense")


@pytest.mark.parametrize("name", ["windows", "plan9", "wasm", "short", "gccgo", "go2.1", "go1.999", "exec:no-such"])
def test_a_false_condition(name):
    assert holds(f"!{name}")
    passes(f"[{name}] nonsense")


@pytest.mark.parametrize(("machine", "name"), [("x86_64", "amd64"), ("aarch64", "arm64"), ("arm64", "arm64")])
def test_the_cpu_has_its_go_name(monkeypatch, machine, name):
    monkeypatch.setattr("platform.machine", lambda: machine)

    assert [cpu for cpu in ("386", "amd64", "arm", "arm64") if holds(cpu)] == [name]


def test_a_short_run_has_no_network():
    assert holds("short", short=True)
    assert holds("!net", short=True)


@pytest.mark.parametrize(
    ("pattern", "text", "first"),
    [
        ("^b$", "a\nb\nc", "b"),
        ("a$", "a\r\n", None),
        ("^$", "a\n", ""),
        ("a.b", "a\nb", None),
        ("[[:alpha:]]+", "1ab", "ab"),
        (r"\pL\p{Greek}", "1éλ", "éλ"),
        (r"\Q.*\E", "a.*", ".*"),
        (r".\z", "a\nb", "b"),
        (r"\x{41}(?<name>b)", "Ab", "Ab"),
        ("(?U)a+", "aa", "a"),
        ("a(?i)é", "AÉ aÉ", "aÉ"),
        ("a{,2}", "aa a{,2}", "a{,2}"),
        (r"\d|\w|\s", "٣é\v\xa0", None),
        (r"\ba", "éa", "a"),
        ("(a+)+$", "a" * 100 + "!", None),
    ],
)
def test_patterns_are_re2s(pattern, text, first):
    assert Pattern(pattern).first(text.encode()) == first


def test_a_unicode_class_may_repeat_as_often_as_in_go():
    passes(r"grep '\A\pL{1,1000}$' a")


@pytest.mark.parametrize(
    "pattern", ["(?=a)", "(?<!a)", r"(a)\1", "a++", "(?>a)", r"\Z", r"\u0041", "(?x)a", "(?#a)", "a{1001}", "("]
)
def test_a_pattern_that_re2_rejects_fails_even_when_negated(pattern):
    fails(f"! stdout '{pattern}'", "bad pattern")


@pytest.mark.parametrize(
    ("pattern", "data", "count"), [("x*", b"axb", 3), ("", "éé".encode(), 3), ("$", b"a\nb", 2), (".", b"\xff\xfe", 2)]
)
def test_counting(pattern, data, count):
    assert Pattern(pattern).count(data) == count


def test_the_log_shows_only_the_failing_phase_in_full():
    script = "# first | exec echo hidden | # second | exec sh -c 'pwd; echo oops >&2' | cmp a b | exec echo never"

    assert re.sub(r"\d\.\d+s", "TIME", play(script).log).splitlines() == [
        "# first (TIME)",
        "# second (TIME)",
        "> exec sh -c 'pwd; echo oops >&2'",
        *["[stdout]", "$WORK", "[stderr]", "oops"],
        "> cmp a b",
        *["--- a", "+++ b", "@@ -1 +1 @@", "-one", "+two"],
        "FAIL: test.txtar:5: a and b differ",
    ]


def test_output_cannot_drive_the_terminal():
    assert r"\x1b[2J\xff" in fails(r"exec printf '\033[2J\377' | stdout absent", "no match").log


def test_long_output_is_cut_in_the_log():
    log = fails("exec seq 100000 | stdout absent", "no match").log

    assert len(log) < 70_000
    assert "characters left out" in log


@pytest.mark.parametrize("ending", ["exists a", "stop", "skip"])
def test_going_on_still_fails_at_the_end(ending):
    result = play(f"exists x | # next | exists y | {ending}", keep_going=True)

    assert (result.status, result.line) == ("fail", 1)
    assert "FAIL: test.txtar:3: y does not exist" in result.log


def test_the_whole_environment(monkeypatch):
    monkeypatch.setenv("PRIVATE", "1")
    monkeypatch.setenv("GORACE", "r")
    monkeypatch.setenv("GOCOVERDIR", "c")
    monkeypatch.setenv("PATH", "/inherited")

    log = txtar.run("x", txtar.Config(verbose=True), data=b"env\nexists $TMPDIR").log

    expected = """WORK=$WORK PATH=/inherited HOME=/no-home TMPDIR=$WORK/.tmp devnull=/dev/null exe= GOTRACEBACK=system
        /=/ :=: $=$ GOCOVERDIR=c GORACE=r"""
    assert log.splitlines() == ["> env", *expected.split(), "> exists $TMPDIR"]


def test_the_work_directory(tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "link"))
    before = os.umask(0o027)
    try:
        passes("chmod 000 dir")
        work = passes("exec true | cp stdout out | chmod 777 a | cp a copy", keep_work=True).work
    finally:
        os.umask(before)

    assert [*(tmp_path / "real").glob("*/*")] == [work]
    assert work.name == "script-test"
    assert [(work / name).stat().st_mode & 0o777 for name in ("dir/c", "out", "copy")] == [0o640, 0o640, 0o750]


def test_a_repeated_name_overwrites_unless_names_must_be_unique():
    files = "\n-- a --\nold\n-- ./a --\nnew\n"

    passes("grep new a", files)
    assert "is repeated" in play("stop", files, unique_names=True).message


def test_a_name_may_start_with_work_but_not_leave_it():
    passes("exists a", "\n-- $WORK/a --\n")
    assert "FAIL: test.txtar: the file name '../a' would land outside" in play("stop", "\n-- ../a --\n").log


def test_the_work_directory_of_a_script_on_stdin_is_plain_to_a_shell():
    result = txtar.run("<stdin>", data=b"exec sh -c 'cd '$WORK")

    assert result.status == "pass", result.log


def test_a_long_diff_starts_at_the_first_difference_and_is_cut():
    lines = [f"{n}\n" for n in range(9000)]
    changed = [f"x{line}" if n >= 3000 and n % 2 else line for n, line in enumerate(lines)]

    log = fails("cmp a b", "differ", f"\n-- a --\n{''.join(lines)}-- b --\n{''.join(changed)}").log

    assert "@@ -2999," in log
    assert "\n-3001\n+x3001\n" in log
    assert "[the diff stops at line 4001]" in log
    assert "x8999" not in log
