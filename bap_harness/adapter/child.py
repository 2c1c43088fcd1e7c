"""An adapter's process, which leads a process group so that it can be ended with its children."""

import os
import selectors
import signal
import subprocess
import time
from contextlib import suppress

from bap_harness.errors import HarnessError
from bap_harness.files import MIB

Child = subprocess.Popen[bytes]

MOST_OUTPUT_BYTES = 4 * MIB
GRACE_SECONDS = 5.0


def exchange(child: Child, request: bytes, seconds: float) -> bytes:
    """Feeds the child and returns its output once it has ended. The caller stops it if this raises."""
    assert child.stdout
    deadline, output = time.monotonic() + seconds, bytearray()
    timeout = HarnessError("unavailable", f"the adapter did not answer within {seconds:.3g} s", "timeout")
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        if child.stdin:
            os.set_blocking(child.stdin.fileno(), False)
            selector.register(child.stdin, selectors.EVENT_WRITE)
        while selector.get_map():
            if (left := deadline - time.monotonic()) <= 0:
                raise timeout
            # A process that the adapter left behind may hold the pipe open for good.
            ended = child.poll() is not None
            if not (ready := selector.select(0 if ended else min(left, 0.1))) and ended:
                break
            for key, _ in ready:
                if child.stdin and key.fileobj is child.stdin:
                    if not (request := _feed(key.fd, request)):
                        selector.unregister(child.stdin)
                        child.stdin.close()
                elif chunk := os.read(key.fd, 1 << 16):
                    output += chunk
                else:
                    selector.unregister(child.stdout)
            if len(output) > MOST_OUTPUT_BYTES:
                raise HarnessError("internal", "the adapter wrote more than 4 MiB", "stdout_overflow")
    try:
        child.wait(max(0, deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        raise timeout from None
    return bytes(output)


def _feed(descriptor: int, data: bytes) -> bytes:
    try:
        return data[os.write(descriptor, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return b""


def stop(child: Child, grace: float = GRACE_SECONDS) -> None:
    if child.poll() is not None:
        return
    signal_group(child, signal.SIGTERM)
    try:
        with suppress(subprocess.TimeoutExpired):
            child.wait(grace)
    finally:
        signal_group(child, signal.SIGKILL)
        child.wait()


def signal_group(child: Child, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)


def death_by_signal(number: int) -> HarnessError:
    name = next((known.name for known in signal.Signals if known == number), str(number))
    return HarnessError("unavailable", f"the adapter was ended by {name}", signal=name)
