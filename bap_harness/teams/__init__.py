"""Teams named by a repository. Its file only says which team; the user's own store says whether to attach."""
