"""Checks that each build in `pg_flaws` fails exactly its cases: python server.py python matrix.py [OPTION...]"""

import sys

from mutants.toolkit.matrix import main

from pg_suite import PostgresSuite

sys.exit(main(PostgresSuite()))
