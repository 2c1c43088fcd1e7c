"""Broken and odd-but-legal builds of the reference adapter, and the toolkit that makes them."""

import os
import pkgutil

# A project's own folder of this name, if it has no __init__.py, would otherwise be hidden by this package.
__path__[:0] = [each for each in pkgutil.extend_path(__path__, __name__) if not os.path.exists(f"{each}/__init__.py")]
