"""Broken and odd-but-legal builds of the reference adapter, and the toolkit that makes them."""

import os
import sys

# A project's own folder of this name, if it has no __init__.py, would otherwise be hidden by this package.
# `pkgutil.extend_path` does the same, but its imports would slow down every command of a build.
_folders = (os.path.abspath(os.path.join(entry, __name__)) for entry in sys.path if isinstance(entry, str))
__path__ = list(dict.fromkeys([*__path__, *filter(os.path.isdir, _folders)]))
