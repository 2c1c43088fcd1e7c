"""Where a build of the adapter that fits the rule of `choice` goes another way over HTTP, and why."""

from mutants.toolkit.failures import Reasons

LEFT_OUT: Reasons = {
    ("kill-leaves-lock", "kill-tears-record"): "It takes a killed process, and a server outlives a dropped request.",
    "former-member-needs-no-secret": "It trusts what a profile remembers of its last team.",
    "old-session-follows": "It takes the team from the profile, where a server takes it from the session.",
    "no-profile-prints-trace": "Its flaw is in the refusal of a missing profile.",
    "state-dir-is-assumed": "Its flaw is in reading a command's variables.",
    "backend-may-be-array": "A join's `backend` is for an adapter, and a server ignores it.",
    "judges-by-the-session": "It reads `--session`, to do what every server does.",
    "long-leases": "A server has no such freedom: R.5.b fixes its range of leases.",
    ("first-revision", "ignores-advice"): "A server has no such freedom: by R.5.b it has every `session.*` capability.",
}
"""The builds that do not live in the backend's logic after all."""

_BOUND = "Only a profile that is bound to a team meets the flaw in it."
SPARED: dict[str, Reasons] = {
    "no-sessions-is-null": {"X-28": _BOUND},
    "retryable-false-omitted": {("C-03", "X-28"): _BOUND},
    "secret-split-at-first-dot": {"X-28": _BOUND},
}
"""For a mutant, those of its cases that do not fail it over HTTP."""

ALSO_FAILS: dict[str, Reasons] = {
    "tighter-summary-cap": {"C-27": "A server has no `describe`, so it sends a summary at version 1's cap."},
}
"""For a mutant whose cases are all for adapters only, those that catch it over HTTP."""

BREAKS: dict[str, str] = {
    "bad-choice-echoed": "R.1.d",
    "long-text-echoed": "R.1.d",
    "no-default-limit": "4.2.b",
}
"""For a mutant, the rule that its cases cite over HTTP, if that is not the counterpart of its own."""
