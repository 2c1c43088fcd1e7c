"""Each command, with scripts that pass, and scripts that fail at their last line with the given message."""

import pytest

from tests.txtar.support import fails, passes, play

BOTH = "exec sh -c 'echo out; echo err >&2'"
TTY = "ttyin a | exec sh -c 'read word </dev/tty; echo got $word >/dev/tty'"
DOCUMENT = 'input {"a": [{"b": "1"}, true, null], "0": 1, "q": "x\\"y"} | exec cat'

PASSING = {
    "cd": ["cd dir | exists c | exec printenv PWD | stdout ^${WORK@R}/dir$ | exec echo x$PWD | stdout ^x$"],
    "chmod": ["chmod 444 a b | exists -readonly a b"],
    "cmp": ["cmp a same | ! cmp a b", f"{BOTH} | cp stderr err | cmp stderr err | ! cmp stdout err"],
    "cmpenv": [
        "input '''$V''' | exec cat | cp stdout t | env V=x | exec echo '''x''' | cmpenv stdout t | ! cmpenv t ./t"
    ],
    "cp": [
        "cp a new | cmp a new",
        "cp a b dir | cmp a dir/a | cmp b dir/b",
        "cp dir/c . | cmp c dir/c",
        "exec cat a | cp stdout dir | cmp dir/stdout a",
        "chmod 444 a | cp a b | exec find b -perm -200 | stdout b",
    ],
    "env": ["env A=b=c B= | exec printenv A | stdout ^b=c$ | exec printenv B"],
    "exec": [
        f"{BOTH} | exec true | ! stdout . | ! stderr .",
        "! exec false | ! exec sh -c 'kill $$' | ! exec no-such-program | ! exec ./a",
        "exec echo '$HOME' * | stdout '^\\$HOME \\*$'",
        "input '#!/bin/sh' | exec cat | cp stdout dir/p | chmod 755 dir/p | cd dir | exec ./p | "
        "env PATH=$WORK/dir | exec p",
        "exec echo x | exec echo y & | ! stdout . | ! exec no-such-program &",
        "exec cat & | stdin a | exec cat & | wait | cmp stdout a",
        "exec false & | exec sleep 600 &",
        "exec echo &a-b& | stdout &a-b&",
    ],
    "exists": ["exists a dir | ! exists x y | ! exists -readonly x", "symlink link -> nowhere | ! exists link"],
    "grep": ["grep ^one$ a | ! grep two a | grep -count=2 e dir/c"],
    "kill": [
        "! exec sleep 600 & | ! exec sleep 600 & | kill | wait",
        "start j sh -c 'trap \"exit 7\" INT; echo up; while :; do sleep 0.01; done' | await j up | "
        "kill -INT j | waitstatus 7 j",
        "! exec sleep 600 &j& | start k cat | kill -TERM j | wait j | close k | wait k",
    ],
    "mkdir": ["mkdir x/y dir | cd x/y"],
    "mv": ["mv a b | ! exists a | cmp b same"],
    "rm": ["chmod 000 dir | rm dir a absent | ! exists dir a", "symlink link -> dir | rm link | exists dir/c"],
    "skip": ["[windows] skip"],
    "stderr": [f"{BOTH} | stderr err | ! stderr out | stderr -count=2 r"],
    "stdin": [
        "stdin a | cp b a | exec cat | cmp stdout same | exec cat | ! stdout .",
        "stdin a | ! exec no-such-program | exec cat | cmp stdout a",
        "exec seq 100000 | cp stdout big | stdin stdout | exec cat | cmp stdout big | stdin big | exec true",
    ],
    "stdout": [f"{BOTH} | stdout out | ! stdout err | stdout -count=3 ."],
    "stop": ["exec false & | stop enough | nonsense"],
    "symlink": ["symlink dir/link -> ../a | cmp dir/link a | exec readlink dir/link | stdout ^../a$"],
    "ttyin": [
        f"{TTY} | ! stdout .",
        "ttyin -stdin a | exec sh -c 'test -t 0 && cat' | cmp stdout a | ! exec test -t 0",
    ],
    "ttyout": [f"{TTY} | ttyout -count=1 'got one' | ! ttyout two | cp ttyout seen | grep got seen"],
    "unix2dos": [r"exec printf 'a\nb\r\nc' | cp stdout f | unix2dos f | exec printf 'a\r\nb\r\nc\r\n' | cmp stdout f"],
    "unquote": ["exec echo >one | cp stdout q | unquote q empty | cmp q a"],
    "wait": [
        r"exec mkfifo p | exec sh -c 'cat p; echo e >&2' & | exec sh -c 'echo 1 >p; echo 2' & | "
        r"wait | stdout \A1\n2\n\z | stderr e",
        "! exec false &j& | exec echo k &k& | wait j | ! stdout . | wait k | stdout k | exec true &j&",
    ],
    "await": [
        r"start j printf 'a1\nb\na2\na3' | await j a | stdout \Aa1\n\z | await j a | stdout a2 | "
        r"await j ^a3$ | wait j | stdout b",
        "exec sh -c 'echo e >&2' &j& | await -stderr j e | stderr e | ! stdout .",
    ],
    "close": ["start j cat | close j | wait j"],
    "expand": [
        "env V=one | input '${V}' | exec cat | expand stdout new | cmp new a | exec ls -l new | stdout ^-rw-------",
        "chmod 644 b | expand a b | cmp b a | exec ls -l b | stdout ^-rw-r--r--",
        "env V=\" | input '$V ${V@J} $$ $.' | exec cat | expand stdout new | grep '^\" \\\\\" \\$ \\$\\.$' new",
    ],
    "input": ["input a   'b  c' | exec cat | stdout '^a b  c\\n'"],
    "json": [f"{DOCUMENT} | json stdout .a.0.b 1 | json stdout .0 1 | json stdout .a.1 true | ! json stdout .a.2 ''"],
    "jsonenv": [
        f"{DOCUMENT} | jsonenv stdout .q Q | jsonenv stdout .a.2 N | json stdout .q $Q | exec printenv N | stdout null"
    ],
    "send": ["start j cat | send j a b | await j '^a b$' | send j c | await j c"],
    "sendfile": ["exec seq 100000 | cp stdout big | start j cat | sendfile j big | close j | wait j | cmp stdout big"],
    "start": ["stdin a | start j cat | await j one | send j two | await j two", "! start j false | wait j"],
    "status": [
        "stdin a | status 3 sh -c 'cat; exit 3' | cmp stdout a | status 0 cat | ! stdout .",
        "status 0 echo & | stdout &",
    ],
    "waitstatus": ["exec sh -c 'echo x; exit 4' &j& | waitstatus 4 j | stdout x"],
}

FAILING = {
    "cd": {"cd a": "not a directory", "cd absent": "not a directory", "cd": "usage: cd DIRECTORY"},
    "chmod": {"chmod 1000 a": "not octal", "chmod 8 a": "not octal", "chmod 644 absent": "$WORK/absent: No such file"},
    "cmp": {
        "cmp a b": "a and b differ",
        "! cmp a same": "do not differ",
        "! cmp a a": "with itself",
        "! cmp a absent": "No such file",
        "! cmp absent a": "No such file",
        "exec cat a | cmp a stdout": "No such file",
    },
    "cmpenv": {
        "cmpenv a b": "differ",
        "! cmpenv a same": "do not differ",
        "! cmpenv a a": "with itself",
        "! cmpenv a absent": "No such file",
    },
    "cp": {"cp a b same": "not a directory", "cp dir new": "Is a directory", "cp a": "usage"},
    "env": {"env =x": "names no variable"},
    "exec": {
        "exec false": "unexpected command failure: false exited with status 1",
        "! exec true": "unexpected command success",
        "env PATH=$WORK | exec sh": "not on the script's PATH",
        "exec ./a": "cannot start",
        "exec no-such-program &": "not on the script's PATH",
        "exec true &j& | exec true &j&": "already named",
        "exec &": "usage",
        r'input ["\u0000"] | exec cat | jsonenv stdout .0 V | ! exec true': "the variable V holds a NUL",
    },
    "exists": {
        "exists a x": "x does not exist",
        "! exists x a": "a unexpectedly exists",
        "! exists -readonly a": "unexpectedly",
        "chmod 402 a | exists -readonly a": "writable",
        "exists -readonly": "usage",
    },
    "grep": {
        "grep two a": "no match",
        "! grep one a": "unexpected match",
        "grep -count=1 e dir/c": "have 2 matches",
        "! grep x absent": "No such file",
        "exec echo x | grep x stdout": "No such file",
    },
    "kill": {
        "kill j": "no background job",
        "kill -USR1": "usage",
        "exec sleep 600 & | kill | wait": "ended by signal 9",
    },
    "mkdir": {"mkdir a": "File exists"},
    "mv": {"mv absent x": "No such file"},
    "rm": {"rm": "usage", "rm a/x": "Not a directory"},
    "skip": {"exec sleep 600 & | skip": "unexpected command failure: sleep was ended by signal 2", "skip a b": "usage"},
    "stderr": {
        f"{BOTH} | stderr out": "no match for `out` found in stderr",
        f"{BOTH} | ! stderr err": "unexpected match",
    },
    "stdin": {"stdin absent": "No such file", "ttyin -stdin a | stdin a": "conflicts"},
    "stdout": {
        f"{BOTH} | ! stdout o.": "unexpected match for `o.` found in stdout: ou",
        f"{BOTH} | stdout -count=2 .": "have 3 matches",
        "stdout -count=0 x": "at least 1",
        "! stdout -count=1 x": "cannot be used with !",
        "stdout a b": "usage",
    },
    "stop": {"stop a b": "usage: stop [MESSAGE]"},
    "symlink": {"symlink x a": "usage", "symlink x => a": "usage", "symlink a -> b": "File exists"},
    "ttyin": {
        "ttyin empty": "not empty",
        "stdin a | ttyin -stdin a": "conflicts",
        "ttyin a | exec cat &": "background",
    },
    "ttyout": {f"{TTY} | ttyout two": "no match", f"{TTY} | ! ttyout got": "unexpected match"},
    "unix2dos": {"unix2dos absent": "No such file"},
    "unquote": {"unquote a": "not quoted"},
    "wait": {
        "exec true & | exec false & | wait": "unexpected command failure",
        "! exec true &j& | wait j": "unexpected command success",
        "exec true &j& | wait | wait j": "no background job is named 'j'",
    },
    "await": {"start j echo x | await j x | await j x": "ended with no further line", "await j": "usage"},
    "close": {"start j cat | close j | close j": "is closed"},
    "expand": {
        "input '$V' | exec cat | expand stdout new": "V is unset or empty",
        "env V= | input '$V' | exec cat | expand stdout new": "V is unset or empty",
        "env V=x | input '${V@R}' | exec cat | expand stdout new": "V@R is unset",
    },
    "input": {"input": "usage"},
    "json": {
        f"{DOCUMENT} | json stdout .0 1.0": "is '1', want '1.0'",
        f"{DOCUMENT} | ! json stdout .0 1": "anything else",
    },
    "jsonenv": {f"jsonenv a .b '{name}'": "variable name" for name in ("", "A=B", "$A")} | {"jsonenv a .b": "usage"},
    "send": {
        "exec sleep 600 &j& | send j x": "only `start` holds it open",
        "start j sh -c 'exec <&-; echo closed' | await j closed | send j x": "no longer reads",
    },
    "sendfile": {"start j cat | sendfile j absent": "No such file"},
    "start": {"start a-b cat": "job name", "start j no-such-program": "not on the script's PATH"},
    "status": {
        "status 2 false": "exited with status 1, want status 2",
        "status 137 sh -c 'kill -9 $$'": "ended by signal 9",
        "status 127 no-such-program": "not on the script's PATH",
        "status x true": "not a decimal",
        "status 0": "usage",
    },
    "waitstatus": {"exec true &j& | waitstatus 1 j": "want status 1"},
}
NEGATABLE = {"cmp", "cmpenv", "exec", "exists", "grep", "stderr", "stdout", "ttyout", "json", "start"}


@pytest.mark.parametrize("script", [script for scripts in PASSING.values() for script in scripts])
def test_passes(script):
    passes(script)


@pytest.mark.parametrize(("script", "message"), [row for rows in FAILING.values() for row in rows.items()])
def test_fails(script, message):
    fails(script, message)


@pytest.mark.parametrize("name", sorted(PASSING.keys() - NEGATABLE))
def test_negation_is_refused(name):
    fails(f"! {name}", f"{name} does not accept !")


def test_skip_interrupts_the_jobs_and_ends_the_script():
    result = play("! exec sleep 600 & | skip 'not here' | nonsense")

    assert (result.status, result.line, result.message) == ("skip", 2, "not here")


def test_env_logs_one_value():
    assert "\nHOME=/no-home\n" in passes("env HOME", verbose=True).log


def test_a_job_that_has_exited_cannot_be_signalled():
    def outlive(script, name):
        script.supervisor.wait_for(script.job(name).process)

    fails("exec true &j& | outlive j | kill j", "true exited with status 0", commands={"outlive": outlive})


@pytest.mark.parametrize(
    ("number", "text"),
    [
        *[(same, same) for same in ("0", "-0", "90", "1.5", "999999", "0.0001", "false", "null")],
        ("90.0", "90"),
        ("1000000", "1e+06"),
        ("-1234567", "-1.234567e+06"),
        ("0.00001", "1e-05"),
        ("9007199254740993", "9.007199254740992e+15"),
        ("1E100", "1e+100"),
    ],
)
def test_json_values_as_text(number, text):
    passes(f"json doc .0 {text}", f"\n-- doc --\n\n [{number}] \n\n")


@pytest.mark.parametrize(
    ("document", "path", "message"),
    [
        *[(bad, ".0", "not exactly one JSON") for bad in ("", "[1", "[1] [2]", "[NaN]", "[1e999]", '["\udcff"]')],
        ('["\\ud800"]', ".0", "not exactly one JSON"),
        ('{"a": 1, "b": {"c": 1, "c": 2}}', ".a", "'c' is repeated"),
        *[('{"a": 1}', path, "not one or more .segment") for path in (".", "a", ".a.", "..a")],
        ('{"a.b": 1}', ".a.b", "no key 'a'"),
        *[("[1]", path, "no index") for path in (".1", ".-1", ".a")],
        ('["text"]', ".0.0", "is a single value"),
        ("[{}]", ".0", "is an object"),
        ("[[]]", ".0", "is an array"),
    ],
)
def test_a_json_lookup_that_fails_even_when_negated(document, path, message):
    fails(f"! json doc {path} x", message, f"\n-- doc --\n{document}\n")
