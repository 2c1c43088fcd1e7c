"""`bap-conformance`: the suite in parallel, out of reach of the directory's own pytest configuration."""

import os
import sys
from typing import NoReturn

from pytest_bap import for_the_suite


def main() -> NoReturn:
    args = sys.argv[1:]
    distributed = any(arg.partition("=")[0] in ("--tx", "--pdb") for arg in args)
    parallel = [] if distributed else ["--numprocesses=auto"]
    # A fresh interpreter with -P keeps the directory's own packages off sys.path.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "pytest", *parallel, *for_the_suite(args)])
