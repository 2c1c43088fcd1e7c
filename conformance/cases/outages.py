"""A backend that is down, or that does not answer."""

from typing import Any

from conformance.checks.admission import foreign_team
from conformance.checks.gaps import can_join, can_join_without_hook, can_try
from conformance.checks.outages import expect_unavailable, goes_on
from conformance.checks.requests import STDIN_COMMANDS, WATCH, core_requests
from conformance.checks.secret_files import new_path, planted_ticket
from conformance.processes.faults import Down, Lost, Stall
from conformance.processes.watch import Watch
from conformance.protocol import administration, commands
from conformance.protocol.answers import Refusal
from conformance.protocol.commands import Command, unique
from conformance.protocol.constants import EXIT_AFTER_ERROR_SECONDS
from conformance.protocol.shapes import AckedEvent, Heartbeat
from conformance.protocol.violation import Violation, expect, expect_that
from conformance.world.case import case
from conformance.world.principal import Principal
from conformance.world.world import World

# Long enough for a watch's first try at reconnecting to fail too.
_OUTAGE_SECONDS = 1.2
_ADVISED_STALL_SECONDS = 25


def _team_requests(world: World, alice: Principal) -> list[tuple[Principal, Command[Any]]]:
    table: list[tuple[Principal, Command[Any]]] = []
    if can_try(world, "team.roster", "4.10.a"):
        table += [(alice, commands.roster())]
    has_profiles = can_join_without_hook(world, "a new profile", "4.10.a")
    if has_profiles and can_try(world, "team.create", "4.10.a"):
        table += [(world.blank("founder"), commands.create_team())]
    if can_join(world, alice.team, "4.10.a"):
        table += [(world.blank("joiner") if has_profiles else alice, commands.join_team(alice.team.secret))]
        table += [(world.member("bob"), commands.leave_team())]
    if can_try(world, "team.admin", "4.10.a"):
        table += [(alice, administration.rotate(new_path(world))), (alice, administration.transfer(alice.ref))]
        table += [(alice, administration.revoke(world.unknown_like(alice.ref)))]
    if can_try(world, "team.move", "4.10.a"):
        table += [(alice, administration.move(planted_ticket(alice)[0])), (alice, administration.moved())]
    if can_try(world, "team.take_in", "4.10.a"):
        table += [(world.blank("taker"), administration.take_in(foreign_team(world).secret))] * has_profiles
        table += [(alice, administration.open_move(new_path(world))), (alice, administration.close_move())]
    return table


@case("X-141", rules=["4.10.a", "4.2.a", "4.10.i"])
def a_backend_that_is_down_is_unavailable(world: World) -> None:
    """While the backend is down, every verb that needs it is `unavailable`, and `describe` needs none."""
    relay = world.require_relay()
    alice = world.member("alice")
    table = [(alice, each) for each in core_requests(alice.session(), alice.session()) if each.verb != WATCH]
    table += _team_requests(world, alice)
    for principal, command in table:
        principal.prepare(command)

    before = relay.connections
    alice.do(commands.describe_profile(), "4.2.a")
    expect("4.2.a", "how many connections `describe` opened", relay.connections - before, 0)
    with world.fault(Down()):
        state = alice.do(commands.describe_profile(), "4.2.a").profile.state
        expect("4.2.a", "`profile.state` while the backend is down", state, "joined")
        # Side by side, since each may try again for many seconds before it gives up.
        running = [world.runner.begin(principal.environment, command) for principal, command in table]
        for process, (principal, command) in zip(running, table, strict=True):
            with world.part(f"`{command.verb}`", "4.10.a"):
                answer = world.runner.judge(world.runner.finish(process, command), command)
                expect_unavailable(principal, command, answer, "while the backend is down")
    alice.do(commands.list_sessions(), "4.10.a")


def _await_notice(world: World, watch: Watch) -> None:
    """Lets an outage last until even a watch that polls has met it."""
    is_push = world.advertises("message.watch.push")
    watch.await_end(_OUTAGE_SECONDS + (0 if is_push else world.adapter.delivery_seconds / 2))


@case("X-147", rules=["4.10.e"])
def a_watch_outlives_its_connection(world: World) -> None:
    """A watch that loses its connection emits what came meanwhile and what comes later, or ends with an `error`."""
    world.require_relay()
    alice, bob = world.member("alice"), world.member("bob")
    sender, inbox = bob.session(), alice.session()

    def settled() -> Watch:
        watch = alice.watch(inbox)
        watch.delivers(bob.send(sender, inbox))
        return watch

    def is_back(watch: Watch, *missed: str) -> bool:
        """The last send shows that the watch has subscribed again, and not only caught up."""
        return goes_on("4.10.e", watch, *missed) and goes_on("4.10.e", watch, bob.send(sender, inbox))

    watch = settled()
    with world.fault(Lost()):
        missed = bob.send(sender, inbox)
    # The second outage meets the same watch, as a handler may be set on the first connection alone.
    watch = watch if is_back(watch, missed) else settled()
    with world.fault(Down()):
        _await_notice(world, watch)
    is_back(watch, bob.send(sender, inbox))


@case("X-148", rules=["4.10.f"])
def a_watch_starts_during_an_outage(world: World) -> None:
    """A watch that starts while the backend is down ends with `unavailable`, or delivers once the backend is back."""
    world.require_relay()
    alice = world.member("alice")
    sender, inbox = alice.session(), alice.session()
    waiting = alice.send(sender, inbox)

    with world.fault(Down()):
        watch = alice.start_watch(commands.watch(inbox))
        world.runner.reactor.wait(lambda: watch.log.ready or not watch.running, EXIT_AFTER_ERROR_SECONDS)
        _await_notice(world, watch)

    if goes_on("4.10.f", watch, waiting):
        goes_on("4.10.f", watch, alice.send(sender, inbox))
    elif not watch.log.ready:
        watch.refusal("4.10.f", "unavailable")


@case("X-149", rules=["4.10.g"], needs=[STDIN_COMMANDS])
def a_watch_confirms_only_what_is_stored(world: World) -> None:
    """An `ack` or a `heartbeat` that a watch is given during an outage is confirmed only if it is stored."""
    world.require_relay()
    alice = world.member("alice")
    inbox, name = alice.session(), unique("name")
    message = alice.send(alice.session(), inbox)
    # One each, since the first command may end its watch.
    acking, beating = alice.watch(inbox), alice.watch(inbox)
    acking.delivers(message, rule="4.4.9.d")

    with world.fault(Down()):
        acking.write({"type": "ack", "message_ids": [message]})
        beating.write({"type": "heartbeat", "session_name": name})
        world.runner.reactor.wait(lambda: not acking.running and not beating.running, _OUTAGE_SECONDS)
        # Killed, so that what they have confirmed and only mean to store is lost, as it would be in a crash.
        for watch in (acking, beating):
            watch.kill()

    if any(isinstance(each, AckedEvent) and message in each.message_ids for each in acking.log.replies):
        expect("4.10.g", "whether a message still waits after its `acked`", message in alice.inbox(inbox), False)
    if any(isinstance(each, Heartbeat) for each in beating.log.replies):
        expect("4.10.g", "the session's name after `heartbeat_ok`", alice.record(inbox).session_name, name)


@case("X-156", rules=["4.10.h"])
def a_watch_stops_during_an_outage(world: World) -> None:
    """EOF and SIGTERM end a watch whose backend is down or does not answer, and so does `close` when it is down."""
    world.require_relay()
    alice = world.member("alice")
    inbox, takes_commands = alice.session(), world.offers(STDIN_COMMANDS)

    for fault in (Stall(), Down()):
        ending = {"the end of stdin": alice.watch(inbox), "SIGTERM": alice.watch(inbox)}
        closing = alice.watch(alice.session()) if takes_commands and fault.refuses else None
        with world.fault(fault):
            for watch in ending.values() if takes_commands else ():
                watch.write({"type": "heartbeat"})
            _await_notice(world, ending["SIGTERM"])
            ending["the end of stdin"].close_stdin()
            ending["SIGTERM"].terminate()
            if closing:
                was_running = not closing.log.fatal
                closing.write({"type": "close"})
                ending["the `close` command"] = closing
            for cause, watch in ending.items():
                watch.stops("4.10.h", cause, or_gives_up=True)  # The outage may have ended it first.
            if closing and was_running and (fatal := closing.log.fatal):
                expect("4.10.h", "the code of the fatal error after `close`", fatal.error.code, "unavailable")


@case("X-157", rules=["4.10.c", "4.10.d"], waits=_ADVISED_STALL_SECONDS)
def a_silent_backend_gives_no_success(world: World) -> None:
    """A command whose backend never answers does not report success."""
    world.require_relay()
    alice = world.member("alice")
    sender, inbox = alice.session(), alice.session()
    keyed = commands.send(sender, inbox, idempotency_key=unique("key"))
    table = [keyed, *(each for each in core_requests(alice.session(), inbox) if each.verb not in (WATCH, keyed.verb))]

    with world.fault(Stall()):
        running = [world.runner.begin(alice.environment, command) for command in table]
        world.runner.reactor.wait(lambda: not any(each.running for each in running), _ADVISED_STALL_SECONDS)
        ended = [not each.running for each in running]
    world.advise(
        "4.10.d", all(ended), f"a command waited over {_ADVISED_STALL_SECONDS} s for a backend that was silent"
    )

    for process, command, has_ended in zip(running, table, ended, strict=True):
        answer = world.runner.judge(world.runner.finish(process, command), command)
        if has_ended and not isinstance(answer, Refusal):
            subject = f"`{command.verb}`, whose backend never answered"
            raise Violation("4.10.c", subject, expected="no success", actual=str(answer))
        if has_ended and isinstance(answer, Refusal):
            world.advise("4.10.d", answer.error.code == "unavailable", f"a silent backend gave `{answer.error.code}`")
    sent = alice.do(keyed, "4.10.b").message_id
    expect_that("4.10.b", "the inbox after the repeat", stored := alice.inbox(inbox), "one message", stored == {sent})
