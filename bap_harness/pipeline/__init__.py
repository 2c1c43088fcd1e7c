"""What happens to a message between the adapter and the frame. The watcher and the prompt's poll share it."""
