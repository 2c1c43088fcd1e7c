"""Carries a case's commands to a REST server, as requests from the suite's own process."""
