"""Measurements of speed, which `make bench` runs. They are not part of the distribution."""
