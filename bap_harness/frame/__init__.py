"""The text that a receiving model reads, and what keeps a sender from breaking out of it."""
