"""Watches a fork server's import for anything that would go another way in a command's own process."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn, Self

# Built-in modules and classes whose functions reach outside the interpreter, but for those that are harmless.
_OUTSIDE = {"posix", "io", "_io", "time", "select", "fcntl", "termios", "_signal", "_socket", "_sqlite3"}
_OUTSIDE |= {"_posixsubprocess", "Random", "print", "input", "start_new_thread", "start_joinable_thread"}
_OUTSIDE |= {"datetime.now", "datetime.utcnow", "datetime.today", "date.today"}
_HARMLESS = (
    *("fspath", "_path", "register_at_fork", "putenv", "unsetenv"),
    *("uname", "cpu_count", "sysconf", "getuid", "geteuid", "sched_getaffinity"),
)
# What these read is installed with the program, and so is the same for every command.
_INSTALLED = {"importlib", "_frozen_importlib", "_frozen_importlib_external", "zipimport", "pkgutil", "gettext"}
_RESOLVERS = ("realpath", "Path.resolve")  # Mostly of `__file__`. On a relative path they call `getcwd` too.
_KEEPS_DIRECTORY = "multiprocessing.process"  # Many programs import it, so each fork puts it right.
_TOOLKIT = __name__.rsplit(".", 2)[0]


class Watch:
    """Calls `give_up` with the reason, before the import can act on the server's surroundings."""

    def __init__(self, give_up: Callable[[str], NoReturn]) -> None:
        self.variables: set[str] = set()
        """The environment variables that the import read or wrote."""
        self._give_up = give_up
        self._streams = {id(each) for text in (sys.stdin, sys.stdout, sys.stderr) for each in (text, text.buffer)}

    def __enter__(self) -> Self:
        self._held = _threads_and_files()
        sys.argv = _WatchedArguments(sys.argv)
        sys.setprofile(self._see)
        return self

    def __exit__(self, *_: object) -> None:
        sys.setprofile(None)
        if isinstance(sys.argv, _WatchedArguments):
            sys.argv.__class__ = _Arguments  # The subject may hold on to this very list.
        if _threads_and_files() != self._held:
            self._give_up("the import leaves a thread running or a file open")

    def import_unwatched(self, library: str) -> None:
        """For one that the user vouches for. Many read HOME or a system file as they load, to no effect."""
        sys.setprofile(None)
        __import__(library)
        sys.setprofile(self._see)

    def _see(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call":
            name, module = function.__qualname__, function.__module__
            if module in _OUTSIDE or name in _OUTSIDE or name.partition(".")[0] in _OUTSIDE:
                reads_directory = name in ("getcwd", "getcwdb") and _package(frame) not in _INSTALLED
                if reads_directory and _importer(frame) != _KEEPS_DIRECTORY:
                    self._object(frame, "reads the current directory")
                if not name.startswith(_HARMLESS) and _is_the_programs(frame):
                    self._object(frame, f"calls {name}()")
            elif id(function.__self__) in self._streams:
                self._object(frame, "uses a standard stream")
        elif event == "call":
            name = frame.f_code.co_qualname
            if name in ("_Environ.__getitem__", "_Environ.__setitem__", "_Environ.__delitem__"):
                self.variables.add(os.fsdecode(frame.f_locals["key"]))
            elif name in ("_Environ.__iter__", "_Environ.__len__"):
                self._object(frame, "reads the whole environment")
            elif name == "_read_arguments":
                self._object(frame, "reads the arguments")

    def _object(self, frame: FrameType, deed: str) -> None:
        self._give_up(f"the import of {_importer(frame)} {deed}")


def refresh_directory() -> None:
    """For a fork, once it is in the command's directory."""
    if module := sys.modules.get(_KEEPS_DIRECTORY):
        vars(module)["ORIGINAL_DIR"] = os.getcwd()


def _callers(frame: FrameType) -> Iterator[FrameType]:
    """From this frame up to the module that is being imported."""
    yield frame
    while frame.f_code.co_name != "<module>" and frame.f_back:
        frame = frame.f_back
        yield frame


def _importer(frame: FrameType) -> str:
    return str(list(_callers(frame))[-1].f_globals.get("__name__"))


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_the_programs(caller: FrameType) -> bool:
    """False for what the standard library does to load itself, or to find the program's own files."""
    frame: FrameType | None = caller
    while frame and _package(frame) not in _INSTALLED and frame.f_code.co_qualname not in _RESOLVERS:
        if _package(frame) not in sys.stdlib_module_names:
            is_finder = any(each.f_code.co_name == "find_spec" for each in _callers(frame))  # as of `pip install -e`
            return not is_finder and not str(frame.f_globals.get("__name__")).startswith(_TOOLKIT)
        frame = frame.f_back
    return False


def _threads_and_files() -> list[list[str]]:
    return [sorted(os.listdir(path)) for path in ("/proc/self/task", "/dev/fd") if os.path.isdir(path)]


def _read_arguments() -> None:
    """The watch sees this call."""


def _watched(method: str) -> Callable[..., object]:
    def read(self: list[str], *given: object) -> object:
        if (method, *given) != ("__getitem__", 0):  # The program's name is the same in every command.
            _read_arguments()
        return getattr(list, method)(self, *given)

    return read


class _Arguments(list[str]):
    pass


_READERS = ("__getitem__", "__len__", "__iter__", "__contains__", "__eq__", "copy", "count", "index")
_WatchedArguments: Any = type("Arguments", (_Arguments,), {method: _watched(method) for method in _READERS})
