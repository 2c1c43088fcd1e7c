"""A failed case as a txtar script that replays it without the suite."""
