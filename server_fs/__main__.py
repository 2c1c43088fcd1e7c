import sys

from server_fs import cli

if __name__ == "__main__":
    sys.exit(cli.main())
