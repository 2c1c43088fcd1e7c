"""The consumer side of BAP/1: it carries messages between an adapter and a coding session."""
