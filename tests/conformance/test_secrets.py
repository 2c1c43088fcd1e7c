"""A join secret is found wherever it leaks, and never reaches a report."""

import base64

import msgspec
import pytest

from conformance.protocol.join_secrets import SecretFinder
from tests.conformance.support import broken_rules, play, script

TAIL = "0123456789abcdef0123456789abcdef"
SECRET = f"brg1.team.{TAIL}"
CREATED = f'"team_ref":"team","team_name":"n","principal_ref":"p","join_secret":"{SECRET}"'
READY = '{"event":"ready","protocol_version":"1","session_id":"s","mode":"push"}'
FILLER = "head -c 400000 /dev/zero >&2"


def leaky(directory, create=":", watch=":"):
    """An adapter that can only found a team and say `ready`."""
    return script(
        directory / "adapter",
        f"""S={SECRET}
        case $1 in
        team) {create}; echo '{{"ok":true,"protocol_version":"1","result":{{{CREATED}}}}}';;
        message) echo '{READY}'; {watch}; cat;;
        esac""",
    )


def found_and_watch(alice):
    alice.watch("s").stops_at_eof()


LEAKS = {
    "stderr": ({"create": "echo $S >&2"}, "4.5.14.a", "stderr of `team create`"),
    "only its last part": ({"watch": "echo ${S##*.} >&2"}, "4.5.14.a", "stderr of `message watch`"),
    "a watch's stdout": ({"watch": """echo '{"event":"x","y":"'$S'"}'"""}, "4.5.14.a", "stdout of `message watch`"),
    "amid a large stderr": ({"watch": f"{FILLER}; echo $S >&2; {FILLER}"}, "4.5.14.a", "stderr of `message watch`"),
    "amid a large stderr, before it is known": (
        {"create": f"{FILLER}; echo $S >&2; {FILLER}"},
        "4.5.14.a",
        "stderr of `team create`",
    ),
    "the state directory": ({"create": 'echo $S > "$BRIGADE_STATE_DIR/log"'}, "4.5.14.b", "state/log"),
    "a hidden file at home": ({"create": 'echo $S > "$HOME/.history"'}, "4.5.14.b", "home/.history"),
    "a file's name": ({"create": 'touch "$TMPDIR/$S"'}, "4.5.14.b", "tmp/[secret]"),
    "across two reads of a file": (
        {"create": '{ head -c 1048556 /dev/zero; echo $S; } > "$TMPDIR/db"'},
        "4.5.14.b",
        "tmp/db",
    ),
}


@pytest.mark.parametrize(("leak", "rule", "place"), LEAKS.values(), ids=LEAKS)
def test_a_leak_fails_the_case_and_is_masked(tmp_path, leak, rule, place):
    result = play(found_and_watch, tmp_path, leaky(tmp_path, **leak))

    assert broken_rules(result) == [rule]
    assert result.failures[0].subject.endswith(place)
    assert '"join_secret":"[secret]"' in result.transcript[0].stdout
    assert TAIL.encode() not in msgspec.json.encode(result)


def test_much_harmless_logging_is_no_leak(tmp_path):
    logs = f"{FILLER}; echo brg1.team.REDACTED_BY_THE_LOGGER >&2; {FILLER}"
    assert play(found_and_watch, tmp_path, leaky(tmp_path, logs, logs)).status == "pass"


def test_the_secret_in_a_malformed_answer_is_masked(tmp_path):
    result = play(found_and_watch, tmp_path, leaky(tmp_path, create="echo creating"))

    assert broken_rules(result) == ["4.1.f"]
    assert TAIL.encode() not in msgspec.json.encode(result)


@pytest.mark.parametrize(
    "spelling",
    [SECRET.encode().hex(), *(base64.b64encode(f"{'x' * offset}{SECRET}!".encode()).decode() for offset in range(3))],
)
def test_an_encoded_secret_is_found_and_masked(spelling):
    finder = SecretFinder()
    finder.learn(SECRET)

    assert finder.find(spelling.encode())
    assert "[secret]" in finder.mask(spelling)


def test_a_secret_that_was_never_told_is_known_by_its_team():
    finder = SecretFinder()
    finder.learn_team("team")

    assert finder.find(f"brg1.team.{'x' * 32} {SECRET}".encode()) == SECRET.encode()
