"""Every way in which the adapter changes files, for the tests of crashes and of failing disks."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from adapter_fs import ids
from tests.adapter_fs.support import DAY, REGISTRATION
from tests.adapter_fs.world import FOREIGN_SECRET

READ_ONLY = ["describe", "profile status", "session list", "team members", "message receive"]
MOVE = "team move --ticket-file {w.secret_file} --adapter rest --url https://new.example"
OPEN_MOVE = "team open-move --ticket-file {w.out_file}"


@dataclass
class Scenario:
    actor: str
    line: str
    """The command line, in which `w` is the world."""
    happened: Callable
    """Asks the adapter whether the change has been made."""
    stdin: Callable = lambda w: b""
    prepare: Callable = lambda w: None
    seconds_later: int = 0
    repeat_is: str | None = None
    """The error that a repeat gets, if it is no success."""

    def run(self, world):
        return run(world, self.actor, self.line, self.stdin(world))

    def run_alike(self, world):
        """Mints the same ids each time, so that any two runs that finish leave the same bytes."""
        count = itertools.count()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ids, "mint", lambda: f"{next(count):032x}")
            return self.run(world)


def run(world, actor, line, stdin=b""):
    return getattr(world, actor).run("", *(word.format(w=world) for word in line.split()), stdin=stdin)


def first(actor, line):
    return lambda w: run(w, actor, line).result


def state(principal):
    return principal.run("profile status").result["state"]


def works(principal):
    return principal.run("team members").status == 0


def bob_is_out(w):
    return [member["principal_ref"] for member in w.alice.run("team members").result["members"]] == [w.alice.ref]


def bobs_session(w):
    listed = w.bob.run("session list --include-offline").result["sessions"]
    return next(session for session in listed if session["session_id"] == w.b)


def is_closed(w):
    return bobs_session(w)["state"] == "offline"


def is_idle(w):
    return bobs_session(w)["state"] == "idle"


def is_acked(w):
    return w.bob.receive(w.b) == []


def admits(w, secret):
    """Under a profile of its own, so that Dave's plays no part."""
    return w.dave.run("team join --profile guest", stdin={"join_secret": secret}).status == 0


def out_file_admits(w):
    return admits(w, w.out_file.read_text().strip())


def is_moved(w):
    return w.bob.run("team moved").result["moved"]


def reply(w, **members):
    return {"sender_session_id": w.b, "recipient_session_id": w.a, "body": "hi", "reply_to": w.acked, **members}


def has_reply(w):
    return len(w.alice.receive(w.a)) == 1


def team_secret(w):
    return {"join_secret": w.alice.secret}


def add_a_harness_file(w):
    (w.bob.profile_dir / "cache").mkdir()
    (w.bob.profile_dir / "cache" / "adapter").write_text("fs")


CLOSE, WATCH = "session close --session {w.b}", "message watch --session {w.b}"
SCENARIOS = {
    "register": Scenario("bob", "session register", lambda w: len(w.bob.session_ids()) == 3, lambda w: REGISTRATION),
    "resume": Scenario(
        "bob",
        "session register",
        lambda w: not is_closed(w),
        lambda w: REGISTRATION | {"resume": {"session_id": w.b}},
        prepare=first("bob", CLOSE),
        repeat_is="conflict",
    ),
    "heartbeat": Scenario("bob", "session heartbeat --session {w.b}", is_idle, lambda w: {"activity": "idle"}),
    "close": Scenario("bob", CLOSE, is_closed),
    "send": Scenario("bob", "message send", has_reply, reply),
    "send with a key": Scenario("bob", "message send", has_reply, lambda w: reply(w, idempotency_key="k")),
    "ack": Scenario("bob", "message ack --session {w.b}", is_acked, lambda w: {"message_ids": w.pending}),
    "watch ack": Scenario("bob", WATCH, is_acked, lambda w: {"type": "ack", "message_ids": w.pending}),
    "watch heartbeat": Scenario("bob", WATCH, is_idle, lambda w: {"type": "heartbeat", "activity": "idle"}),
    "watch close": Scenario("bob", WATCH, is_closed, lambda w: {"type": "close"}),
    "create": Scenario("dave", "team create --name new", lambda w: works(w.dave), repeat_is="conflict"),
    "create with a secret file": Scenario(
        "dave",
        "team create --name new --secret-file {w.out_file}",
        lambda w: works(w.dave) and out_file_admits(w),
        repeat_is="conflict",
    ),
    "join": Scenario("dave", "team join", lambda w: works(w.dave), team_secret),
    "rejoin": Scenario("bob", "team join", lambda w: works(w.bob), team_secret, prepare=first("bob", "team leave")),
    "leave": Scenario("bob", "team leave", lambda w: bob_is_out(w) and state(w.bob) == "not_member"),
    "init": Scenario("dave", "profile init", lambda w: state(w.dave) == "not_member", repeat_is="conflict"),
    "init by force": Scenario("bob", "profile init --force", lambda w: bob_is_out(w) and state(w.bob) == "not_member"),
    "reset": Scenario(
        "bob", "profile reset", lambda w: bob_is_out(w) and not w.bob.profile_dir.exists(), prepare=add_a_harness_file
    ),
    "reset with no team": Scenario(
        "bob", "profile reset", lambda w: state(w.bob) == "unconfigured", prepare=first("bob", "team leave")
    ),
    "revoke credentials": Scenario("bob", "profile revoke-credentials", lambda w: state(w.bob) == "unauthenticated"),
    "rotate": Scenario(
        "alice",
        "team rotate-secret --secret-file {w.out_file}",
        lambda w: not admits(w, w.alice.secret) and out_file_admits(w),
    ),
    "ban": Scenario("alice", "team revoke-member --principal {w.bob.ref} --ban", bob_is_out),
    "revoke by version": Scenario("alice", "team revoke-member --max-version 1", bob_is_out),
    "transfer": Scenario(
        "alice",
        "team transfer --principal {w.bob.ref}",
        lambda w: w.bob.run("team close-move").status == 0,
        repeat_is="unauthorized",
    ),
    "move": Scenario("alice", MOVE, is_moved),
    "clear a move": Scenario("alice", "team move --clear", lambda w: not is_moved(w), prepare=first("alice", MOVE)),
    "moved": Scenario("bob", "team moved --ticket-file {w.out_file}", out_file_admits, prepare=first("alice", MOVE)),
    "take in": Scenario(
        "dave", "team take-in --name new", lambda w: works(w.dave), lambda w: {"join_secret": FOREIGN_SECRET}
    ),
    "open a move": Scenario("alice", OPEN_MOVE, out_file_admits),
    "close a move": Scenario(
        "alice", "team close-move", lambda w: not out_file_admits(w), prepare=first("alice", OPEN_MOVE)
    ),
}

# Any command sweeps, so only the files can tell whether this one has.
SWEEP = Scenario("carol", "team members", lambda w: not list(w.team_dir.glob("*/*/*.*.json")), seconds_later=8 * DAY)
