"""The BAP/1 conformance suite. It knows an adapter only as a command line."""
