"""Decides a session's inbound policy."""

POLICIES = ("accept", "hold", "refuse")


def decide(option: str) -> tuple[str, list[str]]:
    """The policy, and a warning if it is `refuse` unasked."""
    if (policy := option or "accept") in POLICIES:
        return policy, []
    return "refuse", ["the option team_inbound must be accept, hold or refuse, so messages are refused."]
