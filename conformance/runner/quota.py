"""What a run that meets a quota on sign-ups tells its user."""

from conformance.processes.adapter import Adapter
from conformance.protocol.rules import Subject
from conformance.runner.catalogue import cases_for

# On average. `make bench` fails if a whole run is far from this.
_PRINCIPALS_OF_A_CASE = 1.95


def likely_principals(subject: Subject = "adapter") -> int:
    """Of a whole run without a relay."""
    return 10 * round(len(cases_for(subject)) * _PRINCIPALS_OF_A_CASE / 10)


def quota_message(cause: str, adapter: Adapter) -> str:
    if adapter.accounts:
        return f"The run stopped, because {cause}, and it has no account to go on with."
    more = ", and more with --adapter-backend" * bool(adapter.backends)
    return (
        f"The run stopped, because {cause}. A whole run signs up about {likely_principals(adapter.subject)} "
        f"principals{more}. To make do with N of them, pass --adapter-accounts=N."
    )
