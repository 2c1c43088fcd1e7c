"""The suite's verdict on this adapter, where its backend is not as the suite would like it."""

import json
import os
import subprocess
import sys

from pg_users import EXAMPLE

ADDRESS = os.environ.get("BAP_PG_ADDRESS", "")


def test_a_watch_on_an_address_that_was_not_named_leaves_its_outages_unchecked(tmp_path):
    options = [
        f"--adapter={json.dumps([sys.executable, '-c', 'from pg_setups.adapter import main; main()'])}",
        f"--adapter-init=profile init --url {os.environ['BAP_PG_URL'].replace(ADDRESS, '{backend}')}",
        f"--adapter-backend={ADDRESS}",
        *(f"--adapter-env={each}" for each in (f"PYTHONPATH={EXAMPLE}", "SETUP=broker", f"BROKER={ADDRESS}")),
    ]

    done = subprocess.run(
        ["bap-conformance", "-n0", "--bap-case=C-10,X-147", *options], cwd=tmp_path, capture_output=True, text=True
    )

    assert "1 passed, 0 failed, 1 skipped" in done.stdout
    assert done.stdout.endswith("; not checked: outages of the watch)\n")


def test_a_server_that_is_short_of_connections_fails_no_case(tmp_path, database):
    options = [
        f"--adapter={json.dumps([sys.executable, str(EXAMPLE / 'adapter-pg')])}",
        f"--adapter-init=profile init --url {database.url}",
        f"--bap-json={tmp_path}/report.json",
    ]
    database.connection.execute("ALTER DATABASE bap CONNECTION LIMIT 3")
    try:
        subprocess.run(["bap-conformance", "-n0", "--bap-case=X-88", *options], cwd=tmp_path, capture_output=True)
    finally:
        database.connection.execute("ALTER DATABASE bap CONNECTION LIMIT -1")

    (result,) = json.loads((tmp_path / "report.json").read_text())["results"]
    assert result["status"] == "pass" or "-n 1" in result["reason"], result["reason"]
