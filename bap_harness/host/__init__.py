"""The host, Claude Code: its process, registry, transcript and inbox socket."""
