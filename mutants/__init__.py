"""Broken and odd-but-legal builds of the reference adapter, and the toolkit that makes them."""

import pkgutil

# A project's own folder of this name, if it has no __init__.py, would otherwise be hidden by this package.
__path__ = pkgutil.extend_path(__path__, __name__)
