"""Runs a case on an adapter and gives its result, with or without pytest."""
