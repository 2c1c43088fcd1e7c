"""`--adapter-accounts`: reading it, the pool of a run from its start to its end, and the order of the cases."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.lending.books import Ways
from conformance.lending.lender import Lender, SignUps
from conformance.lending.pool import Pool
from conformance.obstacles import NotSetUp, Unchecked
from conformance.processes.adapter import ACCOUNT, Adapter, Tier
from conformance.processes.directories import remove_tree
from conformance.processes.orphans import end_orphans
from conformance.protocol import commands
from conformance.protocol.advertised import Advertised
from conformance.protocol.violation import Violation
from conformance.world import provisioning
from conformance.world.case import Case

_MOST = 10_000


def read_accounts(text: str | None, adapter: Adapter) -> int:
    """Raises ValueError."""
    if any(ACCOUNT in each for each in (*adapter.argv, *adapter.env.values())):
        raise ValueError(
            f"{ACCOUNT} cannot stand in --adapter or --adapter-env, which also serve profiles that have no account. "
            "Sign the profile in with --adapter-init or --adapter-setup"
        )
    if text is None:
        if any(ACCOUNT in word for argv in adapter.commands.values() for word in argv):
            raise ValueError(f"{ACCOUNT} stands for a number from 1 to N, so it needs --adapter-accounts=N")
        return 0
    digits = text.strip()
    if not (digits.isascii() and digits.isdigit() and len(digits) < 10 and 0 < int(digits) <= _MOST):
        raise ValueError(f"--adapter-accounts takes a whole number from 1 to {_MOST}, not {text[:40]!r}")
    return int(digits)


@contextlib.contextmanager
def lending(adapter: Adapter, advertised: Advertised, cases: Sequence[Case]) -> Iterator[Adapter]:
    """The adapter with a pool, if it is to have one. Call `dismiss` before the end."""
    if not adapter.accounts:
        yield adapter
        return
    from conformance.processes.ports import Port  # Only now, as it loads asyncio.

    offered = advertised.less(adapter.without).capabilities
    by_the_hook = any(ACCOUNT in word for word in adapter.setup) and not any(ACCOUNT in word for word in adapter.init)
    ways = Ways("team.join" in offered, bool(adapter.setup), by_the_hook, adapter.has_pool)
    sign_ups = {
        case.id: SignUps(sum(share.is_new for share in case.cost.shares.values()), case.cost.spent_accounts)
        for case in cases
        if set(case.needs).issubset(offered)
    }
    root = Path(tempfile.mkdtemp(prefix=adapter.directory_prefix)).resolve()
    with contextlib.ExitStack() as cleanups:
        cleanups.callback(remove_tree, root)
        cleanups.callback(end_orphans, f"{root}/")

        def open_ports() -> tuple[int, ...]:
            """They are held here for the whole run, and each case's relay listens on those of its accounts."""
            return tuple(cleanups.enter_context(contextlib.closing(Port(each))).number for each in adapter.backends)

        pool = Pool(root, ways, Lender(adapter.accounts, ways, sign_ups, open_ports))
        for directory in pool.common:
            directory.mkdir(mode=0o700)
        yield replace(adapter, pool=pool)


def dismiss(adapter: Adapter, advertised: Advertised) -> list[str]:
    """Has each account leave its team, and runs `--adapter-teardown` on it. Returns what went wrong."""
    from conformance.borrowing.loan import Loan  # A run without accounts does not load these.
    from conformance.borrowing.world import BorrowingWorld

    assert adapter.pool is not None
    problems, nobody = [], Case("", (), (), 0, lambda: None)
    with BorrowingWorld(adapter, advertised, Tier.DEFAULT, Loan(adapter.pool, nobody)) as world:
        may_leave = world.offers("team.join")
        for account in adapter.pool.lender.used():
            if account.problem:
                problems.append(f"The run went on without {account.problem}")
                continue
            principal = world.adopt(account)
            try:
                if may_leave and (account.team or account.is_lost):
                    principal.attempt(commands.leave_team())
            except (Violation, NotSetUp, Unchecked):
                may_leave = False  # Or each of the others would cost the same wait.
                problems.append("Some accounts are still in their teams, as `team leave` did not work at the end")
            try:
                if adapter.teardown:
                    provisioning.tear_down(principal)
            except NotSetUp as failure:
                problems.append(world.runner.secrets.mask(world.adapter.credentials.mask(str(failure))))
    return problems
