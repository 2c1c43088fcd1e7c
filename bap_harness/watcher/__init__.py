"""The detached process that follows `message watch`, posts each message, and acknowledges what arrives."""
