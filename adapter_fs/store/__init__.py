"""The files under the store's root. Nothing here decides what a caller may do."""
