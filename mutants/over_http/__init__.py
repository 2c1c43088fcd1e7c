"""The two matrices of the reference server: of its own builds, and of the adapter's builds beneath it."""
