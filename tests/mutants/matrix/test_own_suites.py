"""Suites that are written otherwise than the toy's."""

from tests.mutants.matrix.conftest import CHECK

FORGIVING = """
from contextlib import contextmanager
from kiosk_suite import KioskSuite as Strict, Result, Session

class KioskSuite(Strict):
    "Takes any exception for a failed case, as a script runner does."

    @contextmanager
    def open(self, launcher, options, tier):
        with super().open(launcher, options, tier) as session:
            def run(case, launcher):
                try:
                    return session.run(case, launcher)
                except Exception as error:
                    return Result("fail", str(error), ("prices",))
            yield Session(run)
"""


def test_a_lost_fork_server_is_no_kill_even_if_the_suite_catches_the_error(project):
    project.write("forgiving.py", FORGIVING)
    project.write("check.py", CHECK.replace("kiosk_suite", "forgiving"))
    project.declare("""
        @mutant("lost", only="buy", fails={"buy": "It buys."})
        def twin():
            "Ends its own fork server."
            os.kill(os.getppid(), 9)
        """)

    assert project.check() == 1, project.output
    assert project.column("outcome") == {"lost": "crashed"}
