"""Checks that several cases share, one subject a module."""
