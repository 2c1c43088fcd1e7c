"""`python -m mutants` is `bap-mutants`."""

import sys

from mutants.cli import main

if __name__ == "__main__":
    sys.exit(main())
