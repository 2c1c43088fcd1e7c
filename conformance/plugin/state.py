"""What the plugin's parts share within one pytest process."""

from pathlib import Path

import pytest

from conformance.driver.offer import Offer
from conformance.runner.result import CaseResult
from conformance.runner.settings import Settings

SUITE = Path(__file__).resolve().parents[1]

SETTINGS = pytest.StashKey[Settings]()
OFFER = pytest.StashKey[Offer]()
RESULT = pytest.StashKey[CaseResult]()

# Under these names the offer goes out to an xdist worker, and a result comes back on a test report.
OFFER_INPUT = "bap_offer"
RESULT_ATTRIBUTE = "bap_result"


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")
