"""What BAP/1 demands, with no I/O: its rules, constants, requests, and the judges of an adapter's output."""
