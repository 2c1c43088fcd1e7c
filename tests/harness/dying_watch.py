"""Relays an adapter's `message watch`, and is killed just before or just after the first line that holds a text.

dying_watch.py before|after TEXT ADAPTER ARGUMENT...
"""

import os
import signal
import subprocess
import sys
import threading


def relay(source, target, when, text):
    for line in source:
        fatal = text.encode() in line
        if not (fatal and when == "before"):
            target.write(line)
            target.flush()
        if fatal:
            os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    watch = subprocess.Popen(sys.argv[3:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    threading.Thread(target=relay, args=[sys.stdin.buffer, watch.stdin, *sys.argv[1:3]], daemon=True).start()
    relay(watch.stdout, sys.stdout.buffer, *sys.argv[1:3])
