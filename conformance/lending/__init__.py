"""The books of a run with `--adapter-accounts`: who may be lent to which case, and when. It does no I/O."""
