"""Decides a session's inbound policy."""

from harness import files
from harness.frame import sanitise

POLICIES = ("accept", "hold", "refuse")


def decide(option: str, cwd: str, host_dir: str) -> tuple[str, list[str]]:
    """The policy, and a warning for each thing that made it `refuse` unasked."""
    policy, warnings = option or "accept", []
    if policy not in POLICIES:
        policy = "refuse"
        warnings.append("the option team_inbound must be accept, hold or refuse, so messages are refused.")
    for path in (f"{cwd}/.claude/settings.local.json", f"{cwd}/.claude/settings.json", f"{host_dir}/settings.json"):
        native = files.text_at(files.foreign_object_or_empty(path, files.MIB), "crossSessionInbound")
        if native in ("hold", "refuse"):
            # The host would keep back or discard a message that we had posted, and so acknowledged.
            warning = f"{sanitise.line(path)} sets crossSessionInbound to {native}, so messages are refused."
            return "refuse", [*warnings, warning]
    return policy, warnings
