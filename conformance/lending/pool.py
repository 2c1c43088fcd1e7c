"""All that the cases of a run with `--adapter-accounts` share."""

import time
from pathlib import Path

from msgspec import Struct, field

from conformance.lending.books import Account, Ways
from conformance.lending.lender import Lender


class Pool(Struct, frozen=True):
    root: Path
    ways: Ways
    lender: Lender
    """In a worker, a stand-in that passes each call on to the run's one lender."""
    started: float = field(default_factory=time.monotonic)

    @property
    def common(self) -> tuple[Path, Path, Path]:
        """The state directory, TMPDIR, and the directory of `--adapter-shared-env`."""
        return self.root / "state", self.root / "tmp", self.root / "shared"

    def directory_of(self, account: Account) -> Path:
        """Its name is the profile's too."""
        return self.root / f"account{account.number}"
