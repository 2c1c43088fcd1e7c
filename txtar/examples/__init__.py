"""Worked examples of BAP/1, as scripts that drive `brigade-adapter-fs`."""
