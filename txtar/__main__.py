import sys

from txtar.cli import main

sys.exit(main())
