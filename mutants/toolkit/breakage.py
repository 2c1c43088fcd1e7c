"""Tells a twin that breaks from a flaw that works.

A subject would turn a twin's NameError into an ordinary failure, the suite would fail, and that would pass for a kill.
So a broken twin ends the process there and then, with a signal that no subject gives.
"""

import os
from typing import NoReturn

from mutants.toolkit.builds import Twin
from mutants.toolkit.names import Names
from mutants.toolkit.recursion import Headroom
from mutants.toolkit.seams import is_within
from mutants.toolkit.trace import BROKE, TRACE

BROKEN_MARKER = "BROKEN BUILD:"
BROKEN_STATUS = 99  # a "hard error" to Automake's and Meson's test runners


def exit_as_broken(problem: str, cause: BaseException | None = None) -> NoReturn:
    """Writes the marker line to stderr and ends the process, past any handler and from any thread."""
    try:
        report = f"\n{BROKEN_MARKER} {problem}\n"  # the subject may have left a line open
        if cause is not None:
            from traceback import format_exception

            report += "".join(format_exception(cause))
        TRACE.add(BROKE, report.strip())  # A parent process of the subject's may hide the status and stderr.
        os.write(2, report.encode(errors="backslashreplace"))
    finally:
        os._exit(BROKEN_STATUS)


class Guard(Headroom):
    """Surrounds a twin's code. Lets through what the subject defines or raises, and what is `expected`."""

    def __init__(self, subject: Names, twin: Twin, expected: tuple[type[Exception], ...]) -> None:
        # The stand-in's frame, and the twin's unless it takes the place of the seam's.
        super().__init__(str(twin.seam), frames=1 + twin.takes_original)
        self._subject = subject
        self._twin = twin
        self._expected = expected

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        ran_out_of_stack = self.levels_added and isinstance(error, RecursionError)  # In whose frame is chance.
        super().__exit__(kind, error, trace)
        if not ran_out_of_stack and is_twins_bug(error, self._subject, self._twin, self._expected):
            exit_as_broken(f"the twin of {self._twin.seam} raised {type(error).__name__}", error)


def is_twins_bug(
    error: BaseException | None, subject: Names, twin: Twin, expected: tuple[type[Exception], ...]
) -> bool:
    if not isinstance(error, Exception) or isinstance(error, expected) or is_within(type(error).__module__, subject):
        return False
    # An error from a library belongs to whichever of the two was the last to have control.
    by_twin, trace = True, error.__traceback__
    while trace is not None:
        module = trace.tb_frame.f_globals.get("__name__", "")
        if is_within(module, subject):
            by_twin = False
        elif is_within(module, twin.function.__module__.partition(".")[0]):
            by_twin = True
        trace = trace.tb_next
    return by_twin
