import sys

from adapter_pg.cli import main

sys.exit(main())
