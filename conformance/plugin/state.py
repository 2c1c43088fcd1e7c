"""What the plugin's parts share within one pytest process."""

from pathlib import Path

import msgspec
import pytest

from conformance.protocol.advertised import Advertised
from conformance.runner.result import CaseResult
from conformance.runner.settings import Settings

SUITE = Path(__file__).resolve().parents[1]

SETTINGS = pytest.StashKey[Settings]()
ADVERTISED = pytest.StashKey[Advertised]()
RESULT = pytest.StashKey[CaseResult]()

# Under these names what the adapter advertises goes out to an xdist worker, and a result comes back on a test report.
ADVERTISED_INPUT = "bap_advertised"
POOL_INPUT = "bap_pool"
RESULT_ATTRIBUTE = "bap_result"

LAST_FAILED = "cache/lastfailed"
"""The key in pytest's cache of the node ids that `--lf` runs."""


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def case_id(node_id: str) -> str:
    return node_id.rpartition("::")[2]


def result_in(report: pytest.TestReport) -> CaseResult | None:
    encoded = getattr(report, RESULT_ATTRIBUTE, None)
    return msgspec.json.decode(encoded, type=CaseResult) if encoded else None
