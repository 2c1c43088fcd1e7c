"""A watch that meets a long outage, or only grows old."""

import time

from conformance.checks.cutting import Trial, cut_and_repeat
from conformance.checks.outages import expect_only_what_is_stored, give_commands, goes_on, goes_on_unharmed
from conformance.checks.requests import STDIN_COMMANDS
from conformance.checks.watched import WatchedInbox
from conformance.processes.faults import LOST_ANSWERS, Cut, Down, Lost, Silence
from conformance.processes.watch import Watch
from conformance.protocol import commands
from conformance.protocol.commands import unique
from conformance.protocol.constants import RECOVERY_SECONDS
from conformance.protocol.violation import expect, expect_that
from conformance.world.case import Cost, case
from conformance.world.world import World

# A client's retries often run out within 10 s, and a gateway or a token often gives a connection 30 s.
OUTAGE_SECONDS, OLD_SECONDS = 15, 45
_LONG_OUTAGE_SECONDS, _SILENCE_SECONDS = 45, 90
_IDLERS = 3


def _is_back(inbox: WatchedInbox, watch: Watch, missed: str) -> None:
    """The second message shows that it has subscribed again, and not only caught up."""
    if goes_on("4.10.e", watch, missed):
        goes_on("4.10.e", watch, inbox.send())


@case("X-240", rules=["4.10.e", "4.10.g"], cost=Cost(relay_sleep=OUTAGE_SECONDS), only="adapter")
def a_watch_outlasts_its_first_retries(world: World) -> None:
    """A watch recovers, or ends, after an outage of 15 s, and confirms nothing meanwhile that is not stored."""
    inbox = WatchedInbox(world)
    watch, message, name = inbox.probed_watch(), inbox.send(), unique("name")
    commanded = [inbox.quiet_watch(), inbox.quiet_watch()] if world.offers(STDIN_COMMANDS) else []

    with inbox.deafened(watch, Lost()) as missed, inbox.fault(Down()):
        give_commands(commanded, message, name)
        world.runner.reactor.wait(lambda: not any(each.running for each in (watch, *commanded)), OUTAGE_SECONDS)
        for each in commanded:
            each.kill()

    expect_only_what_is_stored(inbox.owner, inbox.id, commanded, message, name)
    _is_back(inbox, watch, missed)


def _reconnected(inbox: WatchedInbox) -> Watch:
    """What is left of its first connection has all of the wait in which to be cleared away."""
    watch = inbox.quiet_watch()
    with inbox.deafened(watch, Lost()) as missed:
        lost_at = time.monotonic()
    if not goes_on("4.10.e", watch, missed):
        return inbox.quiet_watch()
    inbox.world.pace.await_quiet()
    inbox.links_of_the_watch = inbox.relay.spoken_on_since(lost_at)
    return watch


@case(
    "X-241",
    rules=["4.4.9.d", "4.4.9.e", "4.4.9.h", "4.10.b", "4.10.e", "4.5.8.c"],
    cost=Cost(relay_sleep=OLD_SECONDS),
    only="adapter",
)
def nothing_wears_off(world: World) -> None:
    """After 45 idle seconds a watch emits and obeys as a new one does, a close holds, and a command bears a cut."""
    # A watch for each check, since whichever comes first may mend what another would have found.
    inbox = WatchedInbox(world)
    alice, other = inbox.owner, WatchedInbox(world, beside=inbox)
    listening = {other: _reconnected(other), inbox: inbox.quiet_watch()}
    session, closed = alice.session(), alice.session()
    started, obeying = time.monotonic(), alice.watch(session) if world.offers(STDIN_COMMANDS) else None
    if obeying:
        obeying.heartbeat()
    its_links = inbox.relay.spoken_on_since(started)
    alice.do(commands.heartbeat(closed, activity="idle"))
    alice.do(commands.close(closed))
    idlers = [world.member(unique("idler")) for _ in range(_IDLERS)]
    for idler in idlers:
        idler.sessions()

    world.pause(OLD_SECONDS)

    if obeying and not _has_ended(obeying, any(link.was_dropped for link in its_links)):
        obeying.heartbeat(session_name=(name := unique("name")))
        expect("4.4.9.h", "the name after an old watch's heartbeat", alice.record(session).session_name, name)
    for each, watch in listening.items():
        has_lost = any(link.was_dropped for link in each.links_of_the_watch)
        if not _has_ended(watch, has_lost):
            goes_on_unharmed("4.4.9.e", world, watch, each.send(), may_have_lost=has_lost)
            _has_ended(watch, has_lost)
    alice.refused("4.5.8.c", commands.heartbeat(closed), "conflict", "not_found")
    for watch in world.watches:
        watch.kill()
    # Their first round trips may renew a token, whose answer can be lost as any other can.
    for number, idler in enumerate(idlers, 1):
        cut_and_repeat(Trial(idler, commands.list_sessions(), lambda *_: None), Cut(number, LOST_ANSWERS[0]))


def _has_ended(watch: Watch, has_lost: bool) -> bool:
    """It may end for a lost connection, but not for a credential that it could have renewed."""
    if not watch.log.fatal:
        watch.lingers(0)
        return False
    code = watch.refusal("4.4.9.d").error.code
    is_for_a_loss = code == "unavailable" or (has_lost and code == "internal")
    expect_that("4.4.9.d", "the fatal error of a watch that had only grown old", code, "none", is_for_a_loss)
    return True


@case("X-183", rules=["4.10.e"], waits=_LONG_OUTAGE_SECONDS + RECOVERY_SECONDS, only="adapter")
def a_watch_outlasts_a_long_outage(world: World) -> None:
    """A watch recovers, or ends, after an outage of 45 s, and if its connection goes silent for good."""
    inbox = WatchedInbox(world)
    watch = inbox.probed_watch()
    with inbox.deafened(watch, Lost()) as missed, inbox.fault(Down()):
        watch.await_end(_LONG_OUTAGE_SECONDS)
    _is_back(inbox, watch, missed)
    watch.kill()

    watch = inbox.quiet_watch()
    with inbox.deafened(watch, Silence("its connection went silent for good")) as message:
        goes_on("4.10.e", watch, message, seconds=_SILENCE_SECONDS)
