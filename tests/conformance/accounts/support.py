"""Several cases, one after another in this process, on one pool."""

import contextlib
import json
from dataclasses import dataclass

from conformance.processes.adapter import Adapter, Tier
from conformance.protocol.advertised import Advertised
from conformance.repro.saving import with_script
from conformance.runner.accounts import lending
from conformance.runner.catalogue import all_cases
from conformance.runner.run import run_case
from conformance.world.case import Case
from tests.conformance.support import ALL_ADVERTISED, REFERENCE


@dataclass
class Run:
    adapter: Adapter
    advertised: Advertised

    def play(self, case):
        case = all_cases()[case] if isinstance(case, str) else Case("T-01", ("4.2.d",), (), 0, case)
        result = run_case(case, self.adapter, self.advertised, Tier.DEFAULT, self.adapter.repro_dir and with_script)
        assert not result.suite_error, result.suite_error
        return result

    def passes(self, *cases):
        for result in map(self.play, cases):
            assert result.status == "pass", result.reason

    def stored(self, pattern):
        """The reference's records, which it keeps in the run's state directory."""
        return [json.loads(path.read_text()) for path in self.adapter.pool.root.glob(f"state/**/{pattern}")]


@contextlib.contextmanager
def running(directory, accounts, command=REFERENCE, advertised=ALL_ADVERTISED, selected=(), **options):
    adapter = Adapter((command,) if command else (), str(directory), accounts=accounts, **options)
    with lending(adapter, advertised, [all_cases()[each] for each in selected]) as lent:
        yield Run(lent, advertised)
