"""The script language: its words, conditions and patterns, and the state of a running script."""
