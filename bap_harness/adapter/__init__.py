"""The adapter, known only as a command line: which one to run, how to run it, and how to read what it says."""
