"""A model of BAP/1 with no I/O: told each request, its answer and when it ran, it raises for an illegal answer."""
