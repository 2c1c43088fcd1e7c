"""Plays two coding sessions against an adapter, with real processes and stand-ins for the host."""
