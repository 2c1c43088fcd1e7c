"""A backend that is down, or that does not answer."""

import time
from typing import Any

from conformance.checks.admission import foreign_team
from conformance.checks.gaps import can_join, can_join_without_hook, can_try
from conformance.checks.outages import expect_only_what_is_stored, expect_unavailable, give_commands, goes_on, outages
from conformance.checks.requests import STDIN_COMMANDS, WATCH, core_requests
from conformance.checks.secret_files import new_path, planted_ticket
from conformance.checks.watched import PUSH, WatchedInbox
from conformance.obstacles import Unchecked
from conformance.processes.faults import Down, Fault, Lost, Stall
from conformance.processes.watch import Watch
from conformance.protocol import administration, commands
from conformance.protocol.answers import Refusal, Success
from conformance.protocol.commands import Command, unique
from conformance.protocol.constants import EXIT_AFTER_ERROR_SECONDS
from conformance.protocol.join_secrets import made_up
from conformance.protocol.violation import Violation, expect, expect_that
from conformance.world.case import Cost, case
from conformance.world.evidence import AT_THE_WATCH, at_command
from conformance.world.principal import Principal
from conformance.world.world import World

# Long enough for a watch's first try at reconnecting to fail too.
_OUTAGE_SECONDS = 1.2
_ADVISED_STALL_SECONDS = 25
# A watch that gives each a deadline of its own then takes too long in all.
_QUEUED_COMMANDS = 5
_LOSSES, _LOSSES_SECONDS = 9, 90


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


def _local_refusals(world: World, alice: Principal, own: str, other: str) -> list[tuple[Command[Any], str]]:
    """Requests that the adapter has to refuse by itself, each with its code."""
    table: list[tuple[Command[Any], str]] = [(commands.send(own, other, hop_count=0), "invalid_input")]
    if world.offers("team.create"):
        table += [(commands.create_team(), "conflict")]
    if world.offers("team.join"):
        table += [(commands.join_team(made_up(world.unknown_like(alice.team.ref))), "conflict")]
    return table


def _uses_the_relay(principal: Principal, command: Command[Any]) -> bool:
    relay = principal.world.require_relay()
    before = relay.requests
    principal.attempt(command)
    return relay.requests > before


@case("X-141", rules=["4.10.a", "4.2.a", "4.10.i", "4.10.k"], only="adapter")
def a_backend_that_is_down_is_unavailable(world: World) -> None:
    """While the backend is down, each verb that needs it is `unavailable`. `describe` and some refusals need none."""
    relay = world.require_relay()
    alice = world.member("alice")
    own, other = alice.session(), alice.session()
    table = [(alice, each) for each in core_requests(own, other) if each.verb != WATCH]
    table += _team_requests(world, alice)
    for principal, command in table:
        principal.prepare(command)

    world.pace.await_quiet()  # A pool may still be filling up.
    before = relay.connections
    alice.do(commands.describe_profile(), "4.2.a")
    expect("4.2.a", "how many connections `describe` opened", relay.connections - before, 0)
    answers: list[Success[Any] | Refusal] = []
    with world.fault(
        Down(), at_command("session register", "4.10.a", "4.10.k"), lambda: isinstance(answers[0], Refusal)
    ):
        state = alice.do(commands.describe_profile(), "4.2.a").profile.state
        expect("4.2.a", "`profile.state` while the backend is down", state, "joined")
        for command, code in _local_refusals(world, alice, own, other):
            with world.part(f"a refused `{command.verb}`", "4.10.k"):
                answer = alice.attempt_once(command)
                is_refused = isinstance(answer, Refusal) and answer.error.code == code
                expect_that(
                    "4.10.k", f"`{command.verb}`, while the backend is down", str(answer), f"`{code}`", is_refused
                )
        # Side by side, since each may try again for many seconds before it gives up.
        running = [principal.begin(command) for principal, command in table]
        answers += (principal.finish(command, each) for each, (principal, command) in zip(running, table, strict=True))

    has_one_way = _uses_the_relay(alice, commands.register())
    for process, answer, (principal, command) in zip(running, answers, table, strict=True):
        with world.part(f"`{command.verb}`", "4.10.a"):
            # A success may be true, if the verb goes to an address that the suite was not given.
            if isinstance(answer, Success) and not (has_one_way and _would_use_the_relay(alice, command)):
                world.evidence.saw(at_command(command.verb, "4.10.a"), False)
                continue
            world.runner.transcript.in_focus = process.exchange
            expect_unavailable(principal, command, answer, "while the backend is down")
    alice.do(commands.list_sessions(), "4.10.a")


def _would_use_the_relay(alice: Principal, command: Command[Any]) -> bool:
    """A change of membership may be answered from the profile the second time, so a roster stands in for it."""
    if command.verb.startswith("team"):
        return not alice.world.offers("team.roster") or _uses_the_relay(alice, commands.roster())
    return _uses_the_relay(alice, command)


def _await_notice(world: World, *watches: Watch) -> None:
    """Lets an outage last until even a watch that polls has met it."""
    seconds = (
        _OUTAGE_SECONDS + world.pace.silence + (0 if world.advertises(PUSH) else world.adapter.delivery_seconds / 2)
    )
    world.runner.transcript.own_acts.add("pause", seconds=seconds)
    world.runner.reactor.wait(lambda: not any(watch.running for watch in watches), seconds)


def _is_back(inbox: WatchedInbox, watch: Watch, missed: str) -> Watch:
    """The same watch unless it has ended, as a handler may be set on the first connection alone.

    The second message shows that it has subscribed again, and not only caught up.
    """
    if not (goes_on("4.10.e", watch, missed) and goes_on("4.10.e", watch, inbox.send())):
        return inbox.quiet_watch()
    inbox.world.pace.await_quiet()
    return watch


def _lose_an_acked_message(inbox: WatchedInbox, watch: Watch) -> Watch:
    """What is sent and acknowledged while a watch is away must not come with what it has missed."""
    with inbox.deafened(watch, lost := Lost()) as acked:
        inbox.past(lost, inbox.owner, commands.ack(inbox.id, acked))
        request = inbox.request()
        missed = inbox.past(lost, inbox.sender, request).message_id
        is_unheard = inbox.is_reached and not lost.has_given_way and acked not in watch.emitted()
    back = _is_back(inbox, watch, missed)
    if is_unheard:
        expect(
            "4.5.3.b", "whether a watch emits what was acknowledged while it was away", acked in watch.emitted(), False
        )
    return back


@case("X-147", rules=["4.10.e", "4.5.3.b", "4.4.4.b"], cost=Cost(relay_commands=400), only="adapter")
def a_watch_outlives_its_connection(world: World) -> None:
    """A watch that loses its connection, however often, emits what it missed or ends, and leaves its session alone."""
    inbox = WatchedInbox(world)
    watch, name = inbox.probed_watch(), unique("name")
    if world.offers(STDIN_COMMANDS):
        watch.heartbeat(session_name=unique("older"))
    inbox.owner.do(commands.heartbeat(inbox.id, session_name=name))

    with inbox.deafened(watch, Lost(resets=True)) as missed:
        pass
    watch = _lose_an_acked_message(inbox, _is_back(inbox, watch, missed))
    for outage in outages(world):
        with inbox.fault(outage):
            _await_notice(world, watch)
        watch = _is_back(inbox, watch, inbox.send())

    inbox.owner.do(commands.heartbeat(inbox.id), "4.10.e")
    expect(
        "4.4.4.b", "the session's name after its watch's reconnects", inbox.owner.record(inbox.id).session_name, name
    )
    if inbox.is_reached:
        with world.part("many losses", "4.10.e"):
            _lose_again_and_again(inbox, watch)


def _lose_again_and_again(inbox: WatchedInbox, watch: Watch) -> None:
    """A watch may have a budget of retries that nothing fills up again."""
    deadline = time.monotonic() + _LOSSES_SECONDS
    for _ in range(_LOSSES):
        if time.monotonic() > deadline:
            raise Unchecked("too_slow", f"the watch takes over {_LOSSES_SECONDS} s for {_LOSSES} reconnects")
        with inbox.deafened(watch, Lost()) as missed:
            pass
        if not goes_on("4.10.e", watch, missed):
            return
        inbox.world.pace.await_quiet()


@case("X-148", rules=["4.10.f"], only="adapter")
def a_watch_starts_during_an_outage(world: World) -> None:
    """A watch that starts while the backend is down ends with `unavailable`, or delivers once the backend is back."""
    inbox = WatchedInbox(world)

    def start_during(outage: Down) -> None:
        with world.fault(outage, AT_THE_WATCH, lambda: not watch.emitted()):
            watch = inbox.owner.start_watch(commands.watch(inbox.id))
            patience = max(EXIT_AFTER_ERROR_SECONDS, world.pace.command)
            world.runner.reactor.wait(lambda: watch.log.ready or not watch.running, patience)
            _await_notice(world, watch)

        if goes_on("4.10.f", watch, inbox.marker):
            goes_on("4.10.f", watch, inbox.send())
        elif not watch.log.ready:
            watch.refusal("4.10.f", "unavailable")
        watch.kill()

    for outage in outages(world):
        start_during(outage)


@case("X-149", rules=["4.10.g"], needs=[STDIN_COMMANDS])
def a_watch_confirms_only_what_is_stored(world: World) -> None:
    """An `ack` or a `heartbeat` that a watch is given during an outage is confirmed only if it is stored."""
    inbox = WatchedInbox(world)

    def command_during(outage: Down) -> None:
        message, name, watches = inbox.send(), unique("name"), [inbox.quiet_watch(), inbox.quiet_watch()]
        # Had they gone round the relay, both would be confirmed, and truly.
        with world.fault(outage, AT_THE_WATCH, lambda: not all(watch.log.replies for watch in watches)):
            give_commands(watches, message, name)
            _await_notice(world, *watches)
            for watch in watches:
                watch.kill()
        expect_only_what_is_stored(inbox.owner, inbox.id, watches, message, name)

    for outage in outages(world):
        command_during(outage)


@case("X-156", rules=["4.10.h"], cost=Cost(relay_commands=60), only="adapter")
def a_watch_stops_during_an_outage(world: World) -> None:
    """EOF and SIGTERM end a watch whose backend is down or does not answer, and so does `close` when it is down."""
    relay = world.require_relay()
    alice = world.member("alice")
    inbox, spare, takes_commands = alice.session(), alice.session(), world.offers(STDIN_COMMANDS)

    def stop_during(fault: Fault) -> None:
        before = relay.requests
        ending = {"the end of stdin": alice.watch(inbox), "SIGTERM": alice.watch(inbox)}
        closing = alice.watch(spare) if takes_commands and fault.refuses else None
        world.pace.await_quiet()
        has_spoken = relay.requests > before
        with world.fault(fault, AT_THE_WATCH, lambda: has_spoken):
            for watch in list(ending.values()) * _QUEUED_COMMANDS * takes_commands:
                watch.write({"type": "heartbeat"})
            _await_notice(world, *ending.values())
            told_at = time.monotonic()
            ending["the end of stdin"].close_stdin()
            ending["SIGTERM"].terminate()
            if closing:
                was_running = not closing.log.fatal
                closing.write({"type": "close"})
                ending["the `close` command"] = closing
            for cause, watch in ending.items():
                watch.stops("4.10.h", cause, or_gives_up=True, since=told_at)  # The outage may have ended it first.
            if closing and was_running and (fatal := closing.log.fatal):
                expect("4.10.h", "the code of the fatal error after `close`", fatal.error.code, "unavailable")

    stop_during(Stall())
    stop_during(Down())


@case("X-157", rules=["4.10.c", "4.10.d"], waits=_ADVISED_STALL_SECONDS, only="adapter")
def a_silent_backend_gives_no_success(world: World) -> None:
    """A command whose backend never answers does not report success."""
    world.require_relay()
    alice = world.member("alice")
    sender, inbox = alice.session(), alice.session()
    keyed = commands.send(sender, inbox, idempotency_key=unique("key"))
    table = [keyed, *(each for each in core_requests(alice.session(), inbox) if each.verb not in (WATCH, keyed.verb))]

    with world.fault(Stall(), at_command("message send", "4.10.c")):
        running = [world.runner.begin(alice.environment, command) for command in table]
        world.runner.reactor.wait(lambda: not any(each.running for each in running), _ADVISED_STALL_SECONDS)
        ended = [not each.running for each in running]
    world.advise(
        "4.10.d", all(ended), f"a command waited over {_ADVISED_STALL_SECONDS} s for a backend that was silent"
    )

    for process, command, has_ended in zip(running, table, ended, strict=True):
        answer = alice.finish(command, process)
        if has_ended and isinstance(answer, Success) and not _uses_the_relay(alice, command):
            world.evidence.saw(at_command(command.verb, "4.10.c"), False)
        elif has_ended and isinstance(answer, Success):
            world.runner.transcript.in_focus = process.exchange
            subject = f"`{command.verb}`, whose backend never answered"
            raise Violation("4.10.c", subject, expected="no success", actual=str(answer))
        if has_ended and isinstance(answer, Refusal):
            world.advise("4.10.d", answer.error.code == "unavailable", f"a silent backend gave `{answer.error.code}`")
    sent = alice.do(keyed, "4.10.b").message_id
    expect_that("4.10.b", "the inbox after the repeat", stored := alice.inbox(inbox), "one message", stored == {sent})
