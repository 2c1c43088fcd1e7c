"""`card.md` as people and other programs write it."""

from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cardstore import BrokenFile, cardfile
from cardstore.replay import State
from support import move

NEW_KEYS = "stage: designing\nstageRevision: 2\n"


def write_front(card, front):
    card.path.write_bytes(f"---\n{front}---\nBody".encode())


@pytest.mark.parametrize(
    "title", ["yes", "No", "off", "1:30", "2026-01-01", "1_000", "0b1", "=", "<<", "a\tb", "a \u2028 b", "a\x85b"]
)
def test_a_bare_title_is_read_as_in_yaml_1_2(store, card, title):
    write_front(card, f"title: {title}\n")

    assert store.read(card.id).title == move(store, card, "designing").title == title


@pytest.mark.parametrize(
    "front", ["title: a long\n  title\n", 'title: "a long\n  title"\n', "title:\ta long title\t\n"]
)
def test_a_title_may_be_folded_or_set_off_by_tabs(store, card, front):
    write_front(card, front)

    assert store.read(card.id).title == "a long title"


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text(min_size=1) | st.text(" \t\n-:#'\"\\?&*!|>%@`[{,~.019eox", min_size=1))
@example("123")
@example("null")
@example("a\n---\nstage: done")
@example("word " * 400)
def test_any_title_comes_back(title):
    text = cardfile.render(title, "", State(1)).decode()

    assert cardfile.parse(Path("card.md"), text).values == {"title": title, "stage": "draft", "stageRevision": 1}


@pytest.mark.parametrize(
    ("front", "rewritten"),
    [
        ("title: a\nx: !mine {b: 0o7}\nparent: me\n", f"title: a\nx: !mine {{b: 0o7}}\nparent: me\n{NEW_KEYS}"),
        ("title: a\nx: |+\n  b\n\n# End\n", f"title: a\nx: |+\n  b\n\n# End\n{NEW_KEYS}"),
        ("  title: a\n", "  title: a\n  stage: designing\n  stageRevision: 2\n"),
        ("title: a\n...\n", f"title: a\n{NEW_KEYS}...\n"),
        ('{title: a, stage: draft, x: [1, "b"]}\n', 'title: a\nstage: designing\nx: [1, "b"]\nstageRevision: 2\n'),
        ('"stage": >-\n  draft\nstageRevision: # ?\ntitle: a\n', "stage: designing\nstageRevision: 2 # ?\ntitle: a\n"),
        ("blockedFrom: ready\ntitle: a\n", f"title: a\n{NEW_KEYS}"),
    ],
)
def test_a_rewrite_changes_only_the_projected_keys(store, card, warnings, front, rewritten):
    write_front(card, front)

    move(store, card, "designing")

    assert (card.path.read_text(), warnings) == (f"---\n{rewritten}---\nBody", [])


@pytest.mark.parametrize("text", [b"--- \t\ntitle: a\n---  \r\n\r\n b \n", b"---\r\ntitle: a\n---"])
def test_the_fences_and_the_body_keep_their_bytes(store, card, text):
    card.path.write_bytes(text)

    move(store, card, "designing")

    assert card.path.read_bytes().replace(b"\r", b"").replace(NEW_KEYS.encode(), b"") == text.replace(b"\r", b"")
    assert card.path.read_bytes().endswith(text.partition(b"title: a\n")[2])


@pytest.mark.parametrize("front", ["title: a\nstage: &s draft\nx: *s\n", "x: &s draft\ntitle: a\nstage: *s\n"])
def test_a_file_that_cannot_be_rewritten_safely_is_left_and_the_move_stands(store, card, warnings, front):
    write_front(card, front)

    assert move(store, card, "designing").stage == "designing"

    assert card.path.read_text() == f"---\n{front}---\nBody"
    assert "revision 2 is committed, but card.md was not rewritten" in warnings[0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "card.md:1: the file must open"),
        (b"\n---\ntitle: a\n---\n", "card.md:1: the file must open"),
        (b"---\ntitle: a\n", "card.md:1: the file must open"),
        ("---\ntitle: a\n---\n".encode("utf-16"), "card.md:1: this is not UTF-8"),
        (b"---\ntitle: caf\xe9\n---\n", "card.md:2: this is not UTF-8"),
        (b"---\ntitle: a\ntitle: b\n---\n", "card.md:3: bad YAML: found duplicate key"),
        (b"---\ntitle: a\nx:\n\t- b\n---\n", "card.md:4: bad YAML"),
        (b"---\ntitle: a\nx: \x1b\n---\n", "card.md:3: bad YAML: it cannot hold the character U.001B"),
        (b"---\ntitle: a\nx: !!bool perhaps\n---\n", "card.md: bad YAML"),
        (b"---\n- title\n---\n", "must be a mapping"),
        (b"---\n---\n", "must be a mapping"),
        (b"---\ntitle: 123\n---\n", "put quotes around"),
        (b"---\ntitle: ''\n---\n", "`title` must be text"),
        (b"---\nstage: draft\n---\n", "`title` must be text"),
        (b"---\ntitle: a\nstage: Draft\n---\n", "`stage` must be one of draft, "),
        (b"---\ntitle: a\nstage: [draft]\n---\n", "`stage` must be one of draft, "),
    ],
)
def test_a_broken_file_is_named_with_its_cause(store, card, data, message):
    card.path.write_bytes(data)

    with pytest.raises(BrokenFile, match=message):
        store.list()


def test_only_the_title_and_the_body_are_believed(store, card, warnings):
    write_front(card, "title: a\nstageRevision: true\nparent: 0009-other\nblockedFrom: ready\n")

    [read] = store.list()

    assert (read.revision, read.parent, read.blocked_from) == (1, None, None)
    assert warnings == [f"{card.path}: `stageRevision` is True, but the journal says 1"]
