"""Starts the commands of a build: forked from a warm interpreter, or as real processes.

Only `launcher` runs beside the suite. The rest runs in the build's own interpreter, and imports little, as every page
of that interpreter adds to the cost of every fork.
"""
