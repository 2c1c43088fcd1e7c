"""`bap-harness` with short waits, which is killed just before or just after the first call of one method.

dying_watcher.py never|before|after CLASS.METHOD ARGUMENT...
"""

import os
import signal
import sys
from functools import partial

from bap_harness import cli
from bap_harness.pipeline import guards
from bap_harness.pipeline.inbound import Pipeline
from bap_harness.pipeline.tracker import Tracker
from bap_harness.state.pidfile import Pidfile
from bap_harness.watcher import startup
from bap_harness.watcher.loop import Timing
from bap_harness.watcher.outlets import Socket
from bap_harness.watcher.supervisor import Supervisor

POST_SECONDS = 0.11
CLASSES = {each.__name__: each for each in (Pidfile, Pipeline, Socket, Supervisor, Tracker)}
QUICK = {"look": 0.02, "quiet": 0.2, "first_delivery_check": 0.2, "post": POST_SECONDS, "move": 0.02}


def plant(when, owner, method):
    original = getattr(owner, method)

    def fatal(*arguments):
        if when == "after":
            original(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, method, fatal)


if __name__ == "__main__":
    when, target = sys.argv.pop(1), sys.argv.pop(1)
    if when != "never":
        plant(when, CLASSES[target.split(".")[0]], target.split(".")[1])
    startup.Timing = partial(Timing, check=0.05, first_retry=0.001, ack_again=0.2, fetch_again=0.6, **QUICK)
    guards.WINDOW_SECONDS = 0.5
    sys.exit(cli.main())
