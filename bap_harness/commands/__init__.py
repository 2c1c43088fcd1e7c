"""The commands that people and models type."""
