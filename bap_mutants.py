"""The start of `bap-mutants`. It is in no package, as PYTHONPATH may lead to a `mutants` of the user's."""

import os
import sys


def main() -> int:
    # By the order of `sys.path`, which the workers of `check` inherit.
    given = {os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    given.discard(os.path.dirname(os.path.abspath(__file__)))
    sys.path.sort(key=given.__contains__)
    from mutants import cli

    return cli.main()
