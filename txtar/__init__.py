"""txtar archives, and a runner for the scripts in them that is compatible with Go's testscript."""

from txtar.archive import Archive, ArchiveError, File, format, needs_quote, parse, quote, unquote
from txtar.runner import Result, run
from txtar.script.config import Config
from txtar.script.errors import Failure
from txtar.script.state import Script
from txtar.script.words import quote_word

__all__ = [
    "Archive",
    "ArchiveError",
    "Config",
    "Failure",
    "File",
    "Result",
    "Script",
    "format",
    "needs_quote",
    "parse",
    "quote",
    "quote_word",
    "run",
    "unquote",
]
