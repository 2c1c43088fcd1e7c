"""The host, Claude Code: its process, registry, transcript and inbox socket. Built from a description of them."""
