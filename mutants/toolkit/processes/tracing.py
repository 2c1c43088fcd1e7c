"""Records which of the subject's functions a command calls, so that the matrix knows which cases reach a seam."""

from __future__ import annotations

import os
import sys
import threading
from functools import cache
from types import CodeType, FrameType

from mutants.toolkit.seams import find_module
from mutants.toolkit.stand_ins import DEFERRED
from mutants.toolkit.trace import CALLED, STARTED_A_PROCESS, TRACE, TRIED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The first argument of each of these events is the program.
_STARTS = {"subprocess.Popen", "os.exec", "os.posix_spawn"}
# These raise no audit event when they start an interpreter, and are imported only then.
_STARTERS = {"multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver"}


def trace_calls(subject: str) -> None:
    """A function is known by its file, so that it is seen under whatever name its module was loaded."""
    spec = find_module(subject)
    roots = [os.path.realpath(root) for root in spec.submodule_search_locations or [str(spec.origin)]] if spec else []
    roots += spec.submodule_search_locations or () if spec else ()  # Its files may be links to elsewhere.

    @cache
    def module_in(file: str) -> str:
        for path in (file, os.path.realpath(file)) if file.endswith(".py") else ():
            for root in roots:
                if path == root or path.startswith(root + os.sep):
                    inside = path.removeprefix(root).removesuffix(".py").removesuffix(f"{os.sep}__init__")
                    return subject + inside.replace(os.sep, ".")
        return ""

    def tracer(kind: str) -> Any:
        seen: dict[int, CodeType] = {}

        def note_call(frame: FrameType, event: str, argument: object) -> Any:
            code = frame.f_code
            if id(code) in seen:
                return None
            if event != "line" and code.co_flags & DEFERRED:
                return note_call  # Closing a generator that never started looks like a call too.
            seen[id(code)] = code  # Kept alive, so that its id stays its own.
            if not code.co_name.startswith("<") and (module := module_in(code.co_filename)):
                TRACE.add(kind, f"{module}:{code.co_qualname}")
            return None

        return note_call

    def note_start(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS:
            program = arguments[0]  # `os.execve` also takes a descriptor.
            TRACE.add(STARTED_A_PROCESS, "?" if isinstance(program, int) else os.path.basename(os.fsdecode(program)))
        elif event in ("os.system", "os.spawn"):
            TRACE.add(STARTED_A_PROCESS, event)
        elif event == "import" and arguments[0] in _STARTERS:
            TRACE.add(STARTED_A_PROCESS, "multiprocessing")

    sys.addaudithook(note_start)
    note_call, TRACE.tracer_of_tries = tracer(CALLED), tracer(TRIED)
    threading.settrace(note_call)
    sys.settrace(note_call)
