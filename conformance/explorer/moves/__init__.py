"""Moves: short runs of steps that are likely to show a fault, chosen by looking at the model's state."""
