"""The ways in which a line ends a script."""


class Failure(Exception):
    """The line failed. The message follows `FAIL: file:line:`."""


class LimitExceeded(Failure):
    """A limit of the whole script was passed, so not even `keep_going` goes on."""


class Stop(Exception):
    """The script ends here, as a pass."""


class Skip(Stop):
    """The script ends here, as skipped."""
