"""Changes several files as one, whenever the process dies.

1. `.plan` lists the changes, and each new file is staged beside its target. A full disk shows here.
2. `.plan` is renamed to `.redo`. This is the commit point.
3. The staged files are renamed into place, and `.redo` is removed.

The next holder of the lock undoes a `.plan` that it finds, and finishes a `.redo`. If either is unreadable, as
after a power cut, the staged files themselves show what it listed.
"""

from __future__ import annotations

import errno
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
    outside = {parent for parent in parents if not f"{parent}/".startswith(f"{root}/")}
    # A search of the root finds what was staged in it. Only for the other steps must the plan outlast a power cut.
    sync_plan = bool(durable) and len(files) > 1 and bool(outside or plan["unlink"])
    try:
        disk.write_file(f"{root}/{PLAN}", encode_plan(root, plan), sync=sync_plan)
        for directory in plan["mkdir"]:
            disk.make_directories(directory)
        for path, data in writes.items():
            disk.write_file(staged(path), data, sync=path in durable)
        sync_other_devices(root, outside)
        disk.rename(f"{root}/{PLAN}", f"{root}/{REDO}")
    except OSError:
        roll_back(root, plan)
        raise
    try:
        roll_forward(root, plan)
        if durable:
            sync_other_devices(root, outside)
            disk.sync_directory(root)
    except OSError as error:
        log.write("error", "the change is committed, and the next command will finish it", err=error)


def sync_other_devices(root: str, directories: set[str]) -> None:
    """A profile or a secret file may lie on a file system that the root's fsync does not reach."""
    for directory in directories:
        if os.stat(directory).st_dev != os.stat(root).st_dev:
            disk.sync_directory(directory)


def check_applicable(plan: Plan) -> None:
    """Finds before the commit point what would fail after it. Staging shows as much for a write's directory."""
    for path in plan["write"] + plan["unlink"]:
        if disk.is_directory(path):
            raise OSError(errno.EISDIR, "a directory is in the place of a file", path)
    for directory in {os.path.dirname(path) for path in plan["unlink"] + plan["rmdir"]}:
        if os.path.isdir(directory) and not os.access(directory, os.W_OK):
            raise OSError(errno.EACCES, "the directory is read-only", directory)


def roll_forward(root: str, plan: Plan) -> None:
    for path in plan["write"]:
        if os.path.exists(staged(path)):
            if path.startswith(f"{root}/index/"):
                disk.unlink(path)  # On ext4, renaming over a file forces the new one out to the disk.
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


def is_unfinished(root: str) -> bool:
    return os.path.exists(f"{root}/{REDO}") or os.path.exists(f"{root}/{PLAN}")


def recover(root: str, log: Log) -> None:
    redo, plan = f"{root}/{REDO}", f"{root}/{PLAN}"
    if os.path.exists(redo):
        committed = read_plan(root, redo)
        if committed is None:
            log.write("error", "damaged file set aside, and the staged files put in place", path=redo)
            disk.write_file(f"{redo}.damaged", read_bytes(redo), sync=False)
        roll_forward(root, committed or plan_from_staged_files(root))
    if os.path.exists(plan):
        roll_back(root, read_plan(root, plan) or plan_from_staged_files(root))


def plan_from_staged_files(root: str) -> Plan:
    targets = [
        f"{directory}/{name[1:].removesuffix('.staged')}"
        for directory, _, names in os.walk(root)
        for name in names
        if name.startswith(".") and name.endswith(".staged")
    ]
    return {step: [] for step in STEPS} | {"write": targets}


def encode_plan(root: str, plan: Plan) -> bytes:
    """Paths inside the root are relative, so that a copy of a store recovers itself and not its original."""
    return json.dumps({step: [path.removeprefix(f"{root}/") for path in plan[step]] for step in STEPS}).encode()


def read_plan(root: str, path: str) -> Plan | None:
    try:
        stored = json.loads(read_bytes(path))
        if not all(isinstance(stored[step], list) for step in STEPS):
            return None
        return {step: [os.path.join(root, path) for path in stored[step]] for step in STEPS}
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def read_bytes(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
