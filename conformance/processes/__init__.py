"""Runs an adapter's processes for a case, owns their deadlines, and has every exchange judged."""
