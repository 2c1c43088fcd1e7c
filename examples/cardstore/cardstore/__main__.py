import sys

from cardstore.cli import main

sys.exit(main())
