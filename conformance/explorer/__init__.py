"""Drives an adapter with random command sequences, and holds each answer against a model of the protocol."""
