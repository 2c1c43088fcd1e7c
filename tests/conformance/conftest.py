from tests.conformance.lifeline import lifeline

__all__ = ["lifeline"]
