"""The three hooks that the host runs: when a session starts, at each prompt, and when it ends."""
