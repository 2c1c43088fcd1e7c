"""Scripts as editors save them, and as update mode rewrites them."""

import pytest

import txtar
from tests.txtar.support import play

SCRIPT = "# A phase\nexec echo one\ncmp stdout want\n-- want --\n{}\n"


@pytest.fixture
def update(tmp_path):
    def update(data):
        path = tmp_path / "s.txtar"
        path.write_bytes(data)
        path.chmod(0o751)
        result = txtar.run(path, txtar.Config(update=True))
        assert path.stat().st_mode & 0o777 == 0o751
        assert list(tmp_path.iterdir()) == [path]
        return result, path.read_bytes()

    return update


def saved(text, encoding, newline):
    return text.replace("\n", newline).encode(encoding)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("encoding", "bom"), [("utf-8", ""), *[(f"utf-{form}", "\ufeff") for form in ("8", "16-le", "16-be", "32-le")]]
)
@pytest.mark.parametrize(("want", "outcome"), [("one", ("pass", 0)), ("two", ("fail", 3))])
def test_a_mark_or_crlf_throughout_changes_nothing(encoding, bom, newline, want, outcome):
    result = txtar.run("s", data=saved(bom + SCRIPT.format(want), encoding, newline))

    assert (result.status, result.line) == outcome


@pytest.mark.parametrize(
    "data", [b"grep '^a\\r$' f\n-- f --\na\r\n", b"grep '^a\\rb\\r$' f\r\n-- f --\r\na\rb\r\r\n"], ids=["lf", "crlf"]
)
def test_other_carriage_returns_are_content(data):
    assert txtar.run("s", data=data).status == "pass"


@pytest.mark.parametrize(("data", "cause"), [(b"# Phase\rexec false\r", "CR alone"), (b"\xff\xfea", "as UTF-8")])
def test_an_unreadable_script_does_not_pass(data, cause):
    assert cause in txtar.run("s", data=data).message


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_an_update_keeps_the_way_the_script_was_saved(update, encoding, newline):
    result, after = update(saved(SCRIPT.format("old"), encoding, newline))

    assert (result.status, result.updated) == ("pass", True)
    assert after == saved(SCRIPT.format("one"), encoding, newline)


def test_the_last_update_wins_and_is_written_after_a_later_failure(update):
    script = b"exec echo 1\ncmp stdout d/w\ngrep old d/w\ncd d\nexec echo 2\ncmp stdout w\nnonsense\n"

    result, after = update(script + b"--  d/w  --\nold\n--   other --\r\nx")

    assert (result.status, result.line) == ("fail", 7)
    assert after == script + b"-- d/w --\n2\n-- other --\nx\n"


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        (b"cmpenv stdout w", "fail"),
        (b"! cmp stdout w", "pass"),
        (b"cp w copy\ncmp stdout copy", "fail"),
        (b"cp w copy\ncmp copy w", "pass"),
    ],
)
def test_nothing_else_is_updated(update, lines, status):
    before = b"exec echo new\n" + lines + b"\n--  w  --\nold\n"

    result, after = update(before)

    assert (result.status, after) == (status, before)


def test_content_with_a_marker_is_stored_quoted(update):
    assert update(b"exec echo -- a --\ncmp stdout w\n-- w --\n")[1].endswith(b"-- w --\n>-- a --\n")


def test_content_that_cannot_be_stored_leaves_the_script_alone(update):
    before = b"exec printf '\\377\\n-- a --\\n'\ncmp stdout w\n-- w --\n"

    result, after = update(before)

    assert (result.status, after) == ("fail", before)
    assert "w holds a marker line" in result.message


def test_content_with_no_final_newline_gains_one_and_fails_again(update):
    _, after = update(b"exec printf x\ncmp stdout w\n-- w --\n")

    assert after.endswith(b"-- w --\nx\n")
    assert "-x\n\\ No newline at end of file\n+x\nFAIL" in play(after.decode(), "").log


def test_an_update_does_not_overwrite_an_edit_made_during_the_run(update, tmp_path):
    before = f"exec sh -c 'echo edit >>\"$0\"; echo new' '{tmp_path}/s.txtar'\ncmp stdout w\n-- w --\n".encode()

    result, after = update(before)

    assert (result.status, result.updated, after) == ("fail", False, before + b"edit\n")
    assert "changed while it ran" in result.message
