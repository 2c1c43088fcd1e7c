"""One function per verb. Each takes the call and returns its result."""
