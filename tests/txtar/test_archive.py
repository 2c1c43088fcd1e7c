import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import txtar
from txtar import Archive, ArchiveError, File, directory

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
fragments = st.sampled_from([b"-- ", b" --", b"-- a --", b"\n", b"\r", b">", b" ", b"x", "é".encode()])
texts = st.lists(fragments, max_size=10).map(lambda parts: b"".join(parts) + b"\n" if parts else b"")
contents = (texts | st.binary().map(lambda data: data + b"\n")).filter(lambda data: not txtar.needs_quote(data))
names = st.text("ab /-\ré", min_size=1).filter(lambda name: name == name.strip())


@seeded
@given(st.builds(Archive, contents, st.lists(st.builds(File, names, contents), max_size=3)))
def test_an_archive_survives_formatting(archive):
    assert txtar.parse(txtar.format(archive)) == archive


@seeded
@given(texts)
def test_formatting_what_was_parsed_changes_no_file(data):
    assert txtar.parse(txtar.format(txtar.parse(data))) == txtar.parse(data)


@seeded
@given(texts)
def test_quoting_hides_every_marker_and_can_be_undone(data):
    assert not txtar.needs_quote(txtar.quote(data))
    assert txtar.unquote(txtar.quote(data)) == data


@pytest.mark.parametrize(
    ("data", "comment", "files"),
    [
        (b"", b"", {}),
        (b"note", b"note\n", {}),
        (b"-- a --\nx", b"", {"a": b"x\n"}),
        (b"--  \ta  b  --\n", b"", {"a  b": b""}),
        (b"note\n\n-- a --\nx\n\n-- b --\n", b"note\n\n", {"a": b"x\n\n", "b": b""}),
        (b"-- a --\r\nx\r\n", b"", {"a": b"x\r\n"}),
        (b"x\n-- a --", b"x\n", {"a": b""}),
        (b"-- a --\r", b"-- a --\r\n", {}),
        (b"-- a --\n\xff\n", b"", {"a": b"\xff\n"}),
    ],
)
def test_parse(data, comment, files):
    assert txtar.parse(data) == Archive(comment, [File(*file) for file in files.items()])


@pytest.mark.parametrize(
    "line", [b"-- --", b"--  --", b"--   --", b" -- a --", b"-- a -- ", b"-- a --x", b"--a --", b"-- a --\r\r"]
)
def test_a_near_marker_is_content(line):
    assert txtar.parse(line + b"\n") == Archive(line + b"\n")


def test_format_adds_a_newline_to_each_section_that_is_not_empty():
    assert txtar.format(Archive(b"note", [File("a", b"x"), File("b")])) == b"note\n-- a --\nx\n-- b --\n"


@pytest.mark.parametrize("file", [File(""), File(" a"), File("a\nb"), File("a", b"-- b --\n"), File("a", b"-- b --\r")])
def test_format_refuses_what_would_be_read_back_as_other_files(file):
    with pytest.raises(ArchiveError):
        txtar.format(Archive(files=[file]))


def test_quote_and_unquote():
    assert txtar.quote(b"a\n\n>b\n") == b">a\n>\n>>b\n"
    assert txtar.unquote(b">a\nbare\n>>b\n") == b"a\nbare\n>b\n"
    assert txtar.quote(b"") == txtar.unquote(b"") == b""


@pytest.mark.parametrize(
    ("function", "data", "cause"),
    [
        (txtar.quote, b"a", "no final newline"),
        (txtar.quote, b"\xff\n", "not UTF-8"),
        (txtar.unquote, b"a\n", "not quoted"),
        (txtar.unquote, b">a", "not quoted"),
    ],
)
def test_quoting_refuses(function, data, cause):
    with pytest.raises(ArchiveError, match=cause):
        function(data)


@pytest.mark.parametrize("name", ["../x", "a/../../x", "{outside}/x", "link/x", ".", "a\0", "old", "good/x"])
def test_one_bad_name_keeps_every_file_from_being_written(tmp_path, name):
    root = tmp_path / "root"
    root.mkdir()
    (root / "link").symlink_to(tmp_path)
    (root / "old").write_text("mine")

    with pytest.raises(ArchiveError):
        directory.unpack([File("good"), File(name.format(outside=tmp_path))], root)

    assert [path.name for path in tmp_path.iterdir()] == ["root"]
    assert sorted(path.name for path in root.iterdir()) == ["link", "old"]
    assert (root / "old").read_text() == "mine"
