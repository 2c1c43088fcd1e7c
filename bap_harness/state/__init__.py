"""The files through which hooks, the watcher and commands find each other. None holds the token or a body."""
