"""A subject that is a server, made of two packages: one process answers many requests, and several at once."""

import pytest

from tests.mutants.matrix.conftest import Project

# `ask` and `tell` are both under way when either calls the seam.
SERVER = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import words

def answer(verb, all_begun):
    all_begun.wait()
    try:
        return words.word()
    except words.Refusal:
        return "refused"
    finally:
        all_begun.wait()

def main():
    verbs = sys.argv[1:]
    with ThreadPoolExecutor(len(verbs)) as pool:
        print(*pool.map(answer, verbs, [threading.Barrier(len(verbs))] * len(verbs)))
"""
WORDS = """
class Refusal(Exception): pass
def word(): return "right"
"""
FLAWS = """
from mutants.toolkit import Catalogue, LazyModule
catalogue, words = Catalogue(["front", "words"], scopes=["ask", "tell"]), LazyModule("words")

def verb_of(verb, all_begun):
    return verb

@catalogue.mutant("deaf", replaces="words:word", only="ask", breaks="words", fails=FAILS)
def deaf():
    "Refuses to be asked."
    raise words.Refusal
"""
SUITE = """
import sys
from contextlib import contextmanager
from mutants.toolkit.matrix import *

# Each case makes these requests, and looks at the first one's answer.
CASES = {"ask": ["ask"], "tell": ["tell"], "ask-beside": ["ask", "tell"], "tell-beside": ["tell", "ask"]}

class FrontSuite(Suite):
    program = Program(catalogue="flaws:catalogue", main="front:main", scope_of="flaws:verb_of", request="front:answer")
    runs_only_declared = False

    def cases(self):
        return [CaseInfo(name) for name in CASES]

    @contextmanager
    def open(self, launcher, options, tier):
        yield Session(run)

def run(case, launcher):
    done = launcher.run(CASES[case], env={}, cwd="/")
    return Result("pass" if done.stdout.split()[:1] == [b"right"] else "fail", done.stderr.decode(), ("words",))

sys.exit(main(FrontSuite()))
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    flaws = "FAILS = {('ask', 'ask-beside'): 'It asks.'}" + FLAWS
    for name, text in {"front.py": SERVER, "words.py": WORDS, "flaws.py": flaws, "check.py": SUITE}.items():
        project.write(name, text)
    return project


def test_each_request_has_its_own_scope_and_a_case_without_it_is_skipped(project):
    assert project.check() == 0, project.output
    assert (project.builds["deaf"]["failed"], project.builds["deaf"]["cases_run"]) == (["ask", "ask-beside"], 3)


@pytest.mark.parametrize(
    ("file", "old", "new", "problem"),
    [
        ("check.py", "front:answer", "front:reply", "there is no seam 'front:reply'"),
        ("front.py", "def answer", "async def answer", "must be a plain function"),
        ("flaws.py", "return verb", "return nothing", "`scope_of` fails on the arguments of front:answer"),
    ],
)
def test_a_wrong_request_is_no_verdict(project, file, old, new, problem):
    project.edit(file, old, new)
    assert project.check() == 2
    assert problem in project.output


def test_a_suite_may_run_only_the_declared_cases_and_the_check_says_so(project):
    project.edit("check.py", "runs_only_declared = False", "runs_only_declared = True")
    project.edit("flaws.py", "('ask', 'ask-beside')", "'ask'")

    assert project.check() == 0, project.output
    assert project.builds["deaf"]["cases_run"] == 1
    assert "baseline pristine: clean (1 case" in project.output
    assert "not checked: whether a mutant fails a case that it does not declare" in project.output

    assert project.check("--exhaustive") == 1
    assert list(project.builds["deaf"]["extra"]) == ["ask-beside"]
