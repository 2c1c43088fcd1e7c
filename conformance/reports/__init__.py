"""From results to a verdict, and from a verdict to what people and programs read."""
