"""The reference BAP/1 adapter. It keeps teams in a directory, is meant for tests, and is no security boundary.

Every command is a process, so a module imports only what its verbs need. Each rule is a small function that callers
reach through its module (`ids.mint()`), so that replacing it in that one place replaces it everywhere.
"""
