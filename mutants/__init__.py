"""Broken and odd-but-legal builds of the reference adapter, and the toolkit that makes them."""
