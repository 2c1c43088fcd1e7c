"""`bap-harness watch`: checks how it was started, takes the pidfile, and leaves a notice if it fails."""

import os
import signal
from contextlib import suppress
from functools import partial

from bap_harness import PROGRAM, config, files, log
from bap_harness.adapter import choice
from bap_harness.errors import HarnessError
from bap_harness.frame import sanitise
from bap_harness.host import process
from bap_harness.invocation import Arguments, Invocation, usage
from bap_harness.state import pidfile
from bap_harness.state.maps import Maps, SessionMap
from bap_harness.watcher import outlets
from bap_harness.watcher.loop import Timing
from bap_harness.watcher.session import Watcher


def watch(call: Invocation, words: list[str]) -> int:
    given, env = Arguments(words, ["sink"]).alone(), call.env
    socket_path, token = config.socket_path(env), config.token(env)
    if "sink" in given and env.get(config.SOCKET_VARIABLE):
        raise usage(f"--sink cannot be used while {config.SOCKET_VARIABLE} is set", "sink_with_socket")
    if "sink" in given and not os.path.isabs(given["sink"]):
        raise usage("--sink must be an absolute path")
    if "sink" not in given and not socket_path:
        raise HarnessError("config", f"there is neither --sink nor {config.SOCKET_VARIABLE}", "no_socket")
    maps = Maps(config.state_dir(env), config.watched_pid(env))
    session = _session_to_serve(env, maps)
    outlet: outlets.Outlet = outlets.Sink(given["sink"])
    if socket_path:
        outlet = outlets.Socket(socket_path, token, config.host_dir(env), maps.pid, call.patience)

    call.log = log.Log(partial(log.append_rotating, maps.watcher_log_path), call.log.level, token)
    job = session.brigade_session_id, socket_path, pidfile.token_hash(token)
    holder = pidfile.Holder(os.getpid(), process.start_token(os.getpid()) or "", *job)
    watcher = Watcher(call, maps, session, outlet, holder, Timing())
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: watcher.end("a signal"))
    return serve(call, maps, watcher, holder)


def serve(call: Invocation, maps: Maps, watcher: Watcher, holder: pidfile.Holder) -> int:
    guard = pidfile.Pidfile(maps.state_dir, maps.pid)
    try:
        if guard.claim(holder, pidfile.STOP_SECONDS * call.patience):
            watcher.run()
    except Exception as cause:
        error = HarnessError.wrapping(cause)
        call.log.failure("the watcher gave up", error)
        with suppress(OSError):
            files.write(maps.notice_path, _notice(error, config.token(call.env)).encode())
        return error.status
    finally:
        guard.remove_if_held_by(holder)
    return 0


def _session_to_serve(env: config.Env, maps: Maps) -> SessionMap:
    session = maps.require()
    if config.own_variable(env, "PROFILE") not in ("", session.team_key):
        raise HarnessError("config", "the session map is for another profile", "map_mismatch")
    if spec := config.own_variable(env, "ADAPTER_COMMAND"):
        session = session._replace(adapter_command=choice.literal(spec, "environment"))
    if config.own_variable(env, "CONFIG_DIR"):
        session = session._replace(config_dir=config.config_dir(env))
    return session


def _notice(error: HarnessError, token: str) -> str:
    if error.code in ("unauthenticated", "unauthorized"):
        remedy = f"To join the team again, run `{PROGRAM} team join` in a terminal."
    elif error.code in ("not_found", "conflict"):
        remedy = "Starting or clearing the session reconnects it."
    else:
        remedy = "Each prompt starts it again, and messages wait."
    cause = sanitise.line(error.message.replace(token, "[redacted]") if token else error.message).rstrip(".")
    return f"Brigade: the watcher stopped ({error.code}): {cause}. {remedy}\n"
