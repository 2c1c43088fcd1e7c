"""A toy subject for the matrix. It knows nothing of BAP/1."""
