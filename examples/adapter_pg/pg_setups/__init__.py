"""The adapter in set-ups that real ones have: behind a pool, with a second backend, and slow and far away."""
