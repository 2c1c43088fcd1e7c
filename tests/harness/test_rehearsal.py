import os
import shlex
import sys

import pytest

from tests.conformance.support import BIN, REFERENCE, run, script
from tests.harness.support import PATIENCE, refusing


def rehearse(directory, adapter, *flags, **variables):
    (directory / "tmp").mkdir()
    argv = [BIN / "bap-harness", "rehearse", f"--adapter={adapter}", f"--patience={PATIENCE}", *flags]
    done = run(argv, directory, TMPDIR=str(directory / "tmp"), **variables)
    assert not list((directory / "tmp").iterdir())
    return done


def test_it_passes_on_the_reference_and_heeds_none_of_the_users_sockets_or_configuration(machine, tmp_path_factory):
    outer = machine.host("outer", socket=True)
    variables = {name: value for name, value in outer.env.items() if name.startswith(("CLAUDE_CO", "XDG_"))}
    before = sorted(machine.path.rglob("*"))

    done = rehearse(tmp_path_factory.mktemp("rehearsal"), "brigade-adapter-fs", **variables)

    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Rehearsal passed."), done.stdout
    assert all(f"\n        {what} " in done.stdout for what in ("describe", "session register", "prompt hook"))
    assert (sorted(machine.path.rglob("*")), outer.inbox.connections) == (before, [])


@pytest.mark.parametrize(
    ("variant", "flags"),
    [
        ("push", []),
        ("no-stdin-commands", []),
        ("fewest-capabilities", [f"--adapter-setup={shlex.quote(sys.executable)} -m mutants.admin enrol"]),
    ],
)
def test_it_passes_on_a_variant(variant, flags, tmp_path):
    done = rehearse(tmp_path, f"bap-mutants run {variant}", *flags)

    assert done.returncode == 0, done.stdout


def test_it_fails_on_noack_and_says_why(tmp_path):
    done = rehearse(tmp_path, "bap-mutants run noack")

    assert done.returncode == 1
    assert "FAIL  Bob's message reaches Alice's socket" in done.stdout
    assert "still returns a message that was acknowledged" in done.stdout


def test_it_fails_on_an_adapter_that_does_not_start(tmp_path):
    script(tmp_path / "adapter", "echo 'no such module' >&2; exit 1")

    done = rehearse(tmp_path, "./adapter")

    assert (done.returncode, "no such module" in done.stdout) == (1, True)


def test_it_gives_a_networked_adapter_its_address_and_variables(tmp_path):
    script(
        tmp_path / "adapter",
        f"""[ "$OWN $GIVEN" = "it's mine a=b" ] || exit 3
        case "$3 $4 $5 $6" in
          "profile init --url https://example.com") touch "$BRIGADE_CONFIG_DIR/$2.url"; set -- "$1" "$2" profile init;;
          team*) [ -e "$BRIGADE_CONFIG_DIR/$2.url" ] || {{ {refusing("config")}; }};;
        esac
        exec "$REAL" "$@" """,
    )
    flags = ["--adapter-init=profile init --url https://example.com", "--adapter-env=OWN", "--adapter-env", "GIVEN=a=b"]

    done = rehearse(tmp_path, "./adapter", *flags, OWN="it's mine")

    assert done.returncode == 0, done.stdout
    assert "A real session passes no variable of --adapter-env (OWN, GIVEN)" in done.stdout


@pytest.mark.parametrize("verb", ["profile init", "describe", "team join", "session register", "message send"])
def test_it_names_the_call_that_failed_and_shows_no_credential(verb, tmp_path):
    error = refusing("config", message="SAID").replace("SAID", """'"$SAID"'""")
    fails = f'SAID="no: $* $PLAIN $OWN"; {error}'
    script(
        tmp_path / "adapter",
        f"""case "$4 $5" in "{verb}"*) {fails};; "profile init") set -- "$1" "$2" "$3" profile init;; esac
        shift; exec "$REAL" "$@" """,
    )
    flags = ["--adapter-init=profile init --password hunter-two", "--adapter-env=PLAIN=pw1pw1", "--adapter-env=OWN"]

    done = rehearse(tmp_path, "./adapter db://me:s3same@db", *flags, OWN="very-private")

    assert (done.returncode, f"`{verb}`" in done.stdout, "no: [secret] " in done.stdout) == (1, True, True)
    assert not any(value in done.stdout for value in ("hunter", "pw1", "private", "s3same"))


def test_the_logs_that_it_keeps_hold_no_private_value(tmp_path):
    script(
        tmp_path / "adapter",
        f"""echo "as $2" >&2; shift 2; [ "$4" = create ] && {{ {refusing("config")}; }}\nexec "$REAL" "$@" """,
    )
    argv = [BIN / "bap-harness", "rehearse", "--adapter=./adapter --role Zq7hunter2", f"--patience={PATIENCE}"]

    run([*argv, "--keep"], tmp_path, TMPDIR=str(tmp_path))

    kept = b"".join(path.read_bytes() for path in tmp_path.glob("bap-rehearsal-*/**/*") if path.is_file())
    assert (b"as [secret]" in kept, b"hunter2" in kept) == (True, False)


@pytest.mark.parametrize("words", [["--adapter-backend=private:1"], ["--adapter-backend", "private:1"]])
def test_an_unknown_flag_is_named_without_its_value(machine, words):
    done = machine.type("rehearse", f"--adapter={REFERENCE}", *words)

    assert (done.status, "no flag --adapter-backend" in done.stderr, "private" in done.stderr) == (2, True, False)


@pytest.mark.parametrize(("variable", "said"), [("UNSET", "UNSET passes on"), ("=private", "NAME=VALUE")])
def test_a_bad_variable_is_bad_usage(machine, variable, said):
    done = machine.type("rehearse", f"--adapter={REFERENCE}", f"--adapter-env={variable}")

    assert (done.status, said in done.stderr, "private" in done.stderr) == (2, True, False)


@pytest.mark.parametrize("adapter", ["", "'open", "[1]", f'["{REFERENCE}"'], ids=len)
def test_a_bad_command_is_bad_usage(machine, adapter):
    assert machine.ask("rehearse", f"--adapter={adapter}", env={"PATH": os.defpath}).refusal == "usage"


def test_it_passes_on_an_adapter_whose_describe_shows_no_label(tmp_path):
    hides = """case "$*" in *describe*) "$REAL" "$@" | sed 's/,"human_label":"[^"]*"//'; exit;; esac"""

    done = rehearse(tmp_path, script(tmp_path / "adapter", f'{hides}\nexec "$REAL" "$@"'))

    assert done.returncode == 0, done.stdout
