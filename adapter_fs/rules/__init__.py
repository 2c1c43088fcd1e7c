"""The semantics of 4.5 that several verbs share, or that one verb has many of."""
