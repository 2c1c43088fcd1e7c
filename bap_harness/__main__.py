import sys

from bap_harness.cli import main

sys.exit(main())
