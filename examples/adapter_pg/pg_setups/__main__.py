"""The matrix in another set-up: python server.py python -m pg_setups pool|broker|far [OPTION...]"""

import os
import sys

from mutants.toolkit.matrix import main

from pg_setups.link import slow_link
from pg_setups.suite import SetUpSuite

if __name__ == "__main__":
    if sys.argv[1:2] not in (["pool"], ["broker"], ["far"]):
        sys.exit(__doc__)
    os.environ["BAP_PG_SETUP"] = sys.argv.pop(1)
    with slow_link(os.environ["BAP_PG_ADDRESS"]) as far_away:
        if os.environ["BAP_PG_SETUP"] == "far":
            os.environ["BAP_PG_ADDRESS"] = far_away
        sys.exit(main(SetUpSuite()))
