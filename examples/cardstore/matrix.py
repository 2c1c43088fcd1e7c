"""Checks that each build in `flaws.py` fails exactly its scripts. `--help` lists the options."""

import sys

from mutants.toolkit.matrix import main

from suite import ScriptSuite

sys.exit(main(ScriptSuite()))
