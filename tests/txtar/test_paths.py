"""As in testscript, a relative path is simplified as text, and an absolute one is left to the system."""

import pytest

from tests.txtar.support import fails, passes

# `up/..` is `dir` to the system, and the work directory as text.
LINK = "mkdir dir/sub | symlink up -> dir/sub"
PROGRAM = "\n-- dir/name --\n#!/bin/sh\necho $0\n"


@pytest.mark.parametrize(
    "lines",
    [
        "exists $WORK/up/../c | ! exists $WORK/up/../a | ! exists $WORK/absent/../a",
        "grep three $WORK/up/../c | cmp $WORK/up/../c dir/c | cmp dir/c $WORK/up/../c",
        "cp a $WORK/up/../new | cmp dir/new a",
        "mv $WORK/up/../c $WORK/up/../d | exists dir/d",
        "rm $WORK/up/../c | ! exists dir/c",
        "rm $WORK/up/.. | ! exists dir | exists a",
        "mkdir $WORK/up/../new | exists dir/new",
        "cd $WORK/up/.. | exec cat c",
        "! exists $WORK/a/ $WORK/a/. | exists $WORK/dir/",
    ],
)
def test_an_absolute_path_is_left_to_the_system(lines):
    passes(f"{LINK} | {lines}")


def test_a_relative_path_is_simplified_as_text():
    passes(f"{LINK} | exists up/../a absent/../a a/ | ! exists up/../c | cd up | cd .. | exists a")


def test_cp_simplifies_the_name_that_it_makes_in_a_directory():
    passes(f"{LINK} | cp dir/c $WORK/up/.. | exists c")


@pytest.mark.parametrize(
    "line",
    [
        *["grep one {}", "cmp {} same", "cmp same {}", "stdin {}", "cp {} new", "cp b {}", "mv {} new", "mv b {}"],
        *["chmod 600 {}", "unix2dos {}", "unquote {}", "expand b {}"],
    ],
)
def test_a_final_slash_on_an_absolute_path_demands_a_directory(line):
    fails(line.format("$WORK/a/"), " a directory")


def test_a_path_that_cannot_be_looked_up_does_not_exist():
    passes(f"symlink loop -> loop | ! exists loop {'x' * 300}")


@pytest.mark.parametrize("lines", ["mkdir new | mv dir new", "mv dir dir", "mv a dir"])
def test_mv_never_replaces_a_directory(lines):
    fails(lines, "is a directory that already exists")


def test_mv_renames_a_directory_and_replaces_a_link_to_one():
    passes(f"{LINK} | mv a up | cmp up same | mv dir new | exists new/c new/sub")


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        ("exec dir/name", "dir/name"),
        ("cd dir | exec ../dir/./name", "../dir/./name"),
        ("exec $WORK/dir//name", "$WORK/dir//name"),
        ("env PATH=$WORK/dir/ | exec name", "$WORK/dir/name"),
    ],
)
def test_a_program_is_called_as_written_or_as_found_on_the_path(lines, name):
    assert f"[stdout]\n{name}\n" in passes(f"chmod 755 dir/name | {lines}", PROGRAM, verbose=True).log
