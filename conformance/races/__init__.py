"""Races of two or more writes, and the model's verdict on each."""
