"""Starts the detached watcher."""

import json
import os
import subprocess
import sys

from bap_harness import clock, config, files
from bap_harness.adapter import client
from bap_harness.hook.context import Hook
from bap_harness.state.maps import SessionMap
from bap_harness.state.pidfile import token_hash


def ensure_watcher(hook: Hook, session: SessionMap, seconds: float) -> bool:
    """Starts one unless the right one runs. False if it failed; one that is only slow is left to come up."""
    call, token = hook.call, config.token(hook.call.env)
    socket_path = config.socket_path(call.env) or session.socket_path

    def is_up() -> bool:
        holder = hook.pidfile.live_holder()
        return holder is not None and holder.serves(session.brigade_session_id, socket_path, token_hash(token))

    if is_up():
        return True
    env = client.environment(call, session.route, hook.maps.state_dir) | {
        "BRIGADE_CLAUDE_PID": str(session.claude_pid),
        "BRIGADE_ADAPTER_COMMAND": json.dumps(session.adapter_command),
        "BRIGADE_TEAM_INBOUND": session.inbound,
        config.SOCKET_VARIABLE: socket_path,
        config.TOKEN_VARIABLE: token,
    }
    # -P keeps the working directory off the import path.
    argv = [sys.executable, "-P", "-m", "bap_harness", "watch", f"--patience={call.patience:g}"]
    cwd = home if os.path.isdir(home := env.get("HOME", "")) else "/"
    try:
        with open(files.open_for_appending(hook.maps.watcher_log_path), "ab") as log:
            watcher = subprocess.Popen(
                argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
    except OSError as error:
        call.log.failure("the watcher cannot be started", error)
        return False
    call.log.write("debug", "watcher started", pid=watcher.pid)
    clock.wait_until(lambda: is_up() or watcher.poll() is not None, seconds * call.patience)
    return not watcher.poll()
