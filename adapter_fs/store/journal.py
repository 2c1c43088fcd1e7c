"""Changes several files as one, whenever the process dies.

1. `.plan` lists the changes, and each new file is staged beside its target. A full disk shows here.
2. `.plan` is renamed to `.redo`. This is the commit point.
3. The staged files are renamed into place, and `.redo` is removed.

The next holder of the lock undoes a `.plan` that it finds, and finishes a `.redo`.
"""

from __future__ import annotations

import json
import os

from adapter_fs.store import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.log import Log

    Plan = dict[str, list[str]]

PLAN, REDO = ".plan", ".redo"
STEPS = ("mkdir", "write", "unlink", "rmdir")


def staged(path: str) -> str:
    directory, _, name = path.rpartition("/")
    return f"{directory}/.{name}.staged"


def commit(root: str, files: dict[str, bytes | None], rmdir: list[str], durable: set[str], log: Log) -> None:
    """Writes `files`, where None deletes. Only the paths in `durable` are worth an fsync."""
    writes = {path: data for path, data in files.items() if data is not None}
    parents = {os.path.dirname(path) for path in writes}
    plan = {
        "mkdir": sorted({missing for parent in parents for missing in disk.missing_directories(parent)}),
        "write": list(writes),
        "unlink": [path for path in files if path not in writes],
        "rmdir": rmdir,
    }
    check_applicable(plan)
    try:
        disk.write_file(f"{root}/{PLAN}", encode_plan(root, plan), sync=bool(durable) and len(files) > 1)
        for directory in plan["mkdir"]:
            disk.make_directories(directory)
        for path, data in writes.items():
            disk.write_file(staged(path), data, sync=path in durable)
        disk.rename(f"{root}/{PLAN}", f"{root}/{REDO}")
    except OSError:
        roll_back(root, plan)
        raise
    try:
        roll_forward(root, plan)
        if durable:
            disk.sync_directory(root)
    except OSError as error:
        log.write("error", "the change is committed, and the next command will finish it", err=error)


def check_applicable(plan: Plan) -> None:
    """Finds before the commit point what would fail after it. Staging shows as much for a write's directory."""
    import errno

    for path in plan["write"] + plan["unlink"]:
        if os.path.isdir(path):
            raise OSError(errno.EISDIR, "a directory is in the place of a file", path)
    for directory in {os.path.dirname(path) for path in plan["unlink"] + plan["rmdir"]}:
        if os.path.isdir(directory) and not os.access(directory, os.W_OK):
            raise OSError(errno.EACCES, "the directory is read-only", directory)


def roll_forward(root: str, plan: Plan) -> None:
    for path in plan["write"]:
        if os.path.exists(staged(path)):
            disk.rename(staged(path), path)
    for path in plan["unlink"]:
        disk.unlink(path)
    for directory in plan["rmdir"]:
        disk.remove_if_empty(directory)
    disk.unlink(f"{root}/{REDO}")


def roll_back(root: str, plan: Plan) -> None:
    for path in plan["write"]:
        disk.unlink(staged(path))
    for directory in reversed(plan["mkdir"]):
        disk.remove_if_empty(directory)
    disk.unlink(f"{root}/{PLAN}")


def recover(root: str, log: Log) -> None:
    redo, plan = f"{root}/{REDO}", f"{root}/{PLAN}"
    if os.path.exists(redo):
        committed = read_plan(root, redo)
        if committed:
            roll_forward(root, committed)
        else:
            log.write("error", "damaged file set aside", path=redo)
            disk.rename(redo, f"{redo}.damaged")
    if os.path.exists(plan):
        # Nothing is staged until the plan is whole, so a torn one has nothing to undo.
        roll_back(root, read_plan(root, plan) or {step: [] for step in STEPS})


def encode_plan(root: str, plan: Plan) -> bytes:
    """Paths inside the root are relative, so that a copy of a store recovers itself and not its original."""
    return json.dumps({step: [path.removeprefix(f"{root}/") for path in plan[step]] for step in STEPS}).encode()


def read_plan(root: str, path: str) -> Plan | None:
    with open(path, "rb") as file:
        data = file.read()
    try:
        stored = json.loads(data)
        return {step: [os.path.join(root, path) for path in stored[step]] for step in STEPS}
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
