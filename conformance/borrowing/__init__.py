"""A world whose principals are borrowed, for a run with `--adapter-accounts`."""
