"""What crosses stdin and stdout: its encoding, the checks on requests, and the shapes of answers."""
