"""The detached process that follows `message watch`, injects each message, and only then acknowledges it."""
