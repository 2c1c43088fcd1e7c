"""The explorer as a pytest item."""

import random
from collections.abc import Iterator
from pathlib import Path

import pytest

from conformance.explorer.budget import Budget
from conformance.explorer.search import EXPLORE_TITLE, explore
from conformance.plugin.items import ResultItem
from conformance.plugin.state import ADVERTISED, SETTINGS
from conformance.runner.result import CaseResult
from conformance.runner.settings import EXPLORE_ID, ExploreRequest


class Explorer(pytest.File):
    def collect(self) -> Iterator["ExploreItem"]:
        item = ExploreItem.from_parent(self, name=EXPLORE_ID)
        item.set_backstop(item.request.seconds + item.request.shrink_seconds)
        yield item


class ExploreItem(ResultItem):
    title = EXPLORE_TITLE

    @property
    def request(self) -> ExploreRequest:
        request = self.config.stash[SETTINGS].explore
        assert request is not None
        return request

    def produce(self) -> CaseResult:
        request, adapter = self.request, self.config.stash[SETTINGS].adapter
        seed = random.SystemRandom().randrange(10**9) if request.seed is None else request.seed
        return explore(
            adapter,
            self.config.stash[ADVERTISED],
            seed,
            Budget(request.seconds),
            request.shrink_seconds,
            self.after_failure,
        )

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{EXPLORE_ID}: {EXPLORE_TITLE}"
