"""Steps and checks that several cases share."""
