"""The adapter's entry point, with its connections rerouted as the variable SETUP says."""

import os
import sys
import time
from urllib.parse import urlsplit

from adapter_pg import cli, database

START_SECONDS = 2


def main() -> None:
    setup, connect = os.environ["SETUP"], database.connect

    def reroute(url: str) -> database.Connection:
        address = urlsplit(url).netloc.rpartition("@")[2]
        if setup == "pool" and url:
            from pg_setups.pool import address_of_pool

            url = url.replace(address, address_of_pool(address))
        if setup == "broker" and sys.argv[1:3] == ["message", "watch"]:
            url = url.replace(address, os.environ["BROKER"])
        return connect(url)

    time.sleep(START_SECONDS * (setup == "far"))
    database.connect = reroute
    cli.main_and_exit()
