"""What a run that meets a quota on sign-ups tells its user."""

from conformance.processes.adapter import Adapter
from conformance.runner.catalogue import all_cases

# On average. `make bench` fails if a whole run is far from this.
_PRINCIPALS_OF_A_CASE = 1.95


def likely_principals() -> int:
    """Of a whole run without a relay."""
    return 10 * round(len(all_cases()) * _PRINCIPALS_OF_A_CASE / 10)


def quota_message(cause: str, adapter: Adapter) -> str:
    more = ", and more with --adapter-backend" * bool(adapter.backends)
    return (
        f"The run stopped, because {cause}. A whole run signs up about {likely_principals()} principals{more}. "
        "To make do with N of them, pass --adapter-accounts=N."
    )
