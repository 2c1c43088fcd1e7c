"""Records, from Python's audit events, what a subject does that a twin cannot follow. A verdict must not hide it."""

import os
import sys
from typing import Any

from mutants.toolkit.flags import Flag
from mutants.toolkit.trace import CALLED, COPIED, NOTICED, STARTED, TRACE

# `multiprocessing` raises no event when it starts an interpreter, but imports one of these only then.
_STARTERS = ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver")


def record_blind_spots(flag: Flag) -> None:
    modules = {os.path.realpath(str(spec.origin)): name for name, spec in flag.hook.specs.items()}

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event in {"subprocess.Popen", "os.exec", "os.posix_spawn"}:
            program = arguments[0]  # `os.execve` also takes a descriptor.
            TRACE.add(STARTED, "?" if isinstance(program, int) else os.path.basename(os.fsdecode(program)))
        elif event in {"os.system", "os.spawn"}:
            TRACE.add(STARTED, event)
        elif event == "import" and arguments[0] in _STARTERS:
            TRACE.add(STARTED, "multiprocessing")
        elif event == "exec" and (file := getattr(arguments[0], "co_filename", "")).endswith(".py"):
            if (module := modules.get(os.path.realpath(file))) and arguments[0] not in flag.hook.compiled:
                TRACE.add(COPIED, module)
        elif event == "object.__getattr__" and arguments[1] == "__code__":
            seam = flag.seams.get(arguments[0], "")
            if seam in flag.replaced and _reader_could_tell():
                why = f"the subject reads the `__code__` of {seam}, and gets that of its replacement"
                TRACE.add(NOTICED, f"{why}. Choose a seam that this function calls")
            if seam in flag.watched and _reader_could_tell():
                TRACE.add(CALLED, seam)  # So that its builds run this case.

    sys.addaudithook(note)


def _reader_could_tell() -> bool:
    """The standard library asks whether a function is async or a generator, in which a stand-in is like its seam."""
    import inspect

    _, _, reader, *callers = (each.frame for each in inspect.stack(0))
    is_standard = str(reader.f_globals.get("__name__")).partition(".")[0] in sys.stdlib_module_names
    return not is_standard or any(frame.f_code.co_name == "getfullargspec" for frame in callers)
