"""`message watch` (4.4.9): its loop, its stdin, and the commands that arrive there."""
