"""Races from the table of writes, and for the last place under each limit. The model judges them."""

from collections.abc import Callable

from conformance.checks.gaps import can_try, leave_out
from conformance.checks.traffic import insist_that_caps_are_reachable
from conformance.lending.bounds import RESTED, Share
from conformance.obstacles import Unchecked
from conformance.protocol.commands import join_team, send
from conformance.protocol.model.state import Session
from conformance.races.pairs import PairRaces
from conformance.races.scene import Pace, Request, Scene, expect_some_order
from conformance.races.writes import REJOIN, pairs_of, reading
from conformance.world.case import Cost, case
from conformance.world.principal import Principal, known_secret
from conformance.world.world import World

_RACERS = 3
# The model knows that a rate is spent only within one minute of the adapter's clock, which may turn during a try.
_TRIES = 3


def _keeps_its_credential(member: Principal) -> bool:
    """A server may replace it at a join, and then rightly turns away a racer that has the old one."""
    joining = join_team(known_secret(member.team), human_label=member.label)
    return not member.world.is_server or "credential" not in member.accepted(joining).members


def _race_pairs(world: World, group: str) -> None:
    needed = sorted({write.needs for pair in pairs_of(group) for write in pair})
    usable = {capability for capability in needed if can_try(world, capability, "4.9.a")}

    if not world.is_server:
        with world.part("a command that is held while the other runs", "4.9.a"):
            world.require_relay()

    def play(pace: Pace) -> None:
        races = PairRaces(world, pace)
        rejoins = group == "team" and _keeps_its_credential(world.principals["alice"])
        if group == "team" and not rejoins and pace == "at once":
            why = "the server replaces the credential at a join, which rightly turns the other racer away"
            leave_out(world, "a member's second join", "capability", why, "4.9.a")
        for pair in pairs_of(group):
            if {write.needs for write in pair} <= usable and (rejoins or REJOIN not in pair):
                races.race(pair)

    expect_some_order(world, play)


@case("X-150", rules=["4.9.a"], cost=Cost(commands=53, relay_commands=1400))
def sends_and_acks_race(world: World) -> None:
    """Any two sends or acks at once fit some order: crossed sends, one inbox, and one key for two requests."""
    _race_pairs(world, "message")


@case("X-151", rules=["4.9.a"], cost=Cost(commands=83, relay_commands=2000))
def session_commands_race(world: World) -> None:
    """A heartbeat, a close, a resume or a registration fits some order with any write that touches the same session."""
    _race_pairs(world, "session")


@case("X-152", rules=["4.9.a"], needs=["team.join"], cost=Cost(commands=79, relay_commands=2200))
def team_commands_race(world: World) -> None:
    """A join or a leave fits some order with another, and with any write that touches the same member."""
    _race_pairs(world, "team")


def _fill(scene: Scene, sender: Session, inbox: Session, count: int) -> None:
    for _ in range(count):
        scene.send(sender, inbox)


def _race_sends(scene: Scene, limit: str, routes: list[tuple[Session, Session]]) -> None:
    racers = [Request(sender.owner, send(sender.id, inbox.id), f"sends for {limit}") for sender, inbox in routes]
    scene.race(racers, [reading(inbox) for inbox in dict.fromkeys(inbox for _, inbox in routes)])


def _race_for_last_places(world: World, play: Callable[[Scene], bool]) -> None:
    """`play` says whether its rate held."""
    insist_that_caps_are_reachable(world)

    def try_until_sure(pace: Pace) -> None:
        if not any(play(Scene(world, pace)) for _ in range(_TRIES)):
            raise Unchecked(
                "too_slow", f"the sends never fell within one minute of the {world.adapter.subject}'s clock"
            )

    expect_some_order(world, try_until_sure)


@case("X-153", rules=["4.9.a", "4.9.d", "4.5.12.a", "4.5.12.c"], cost=Cost(shares={"bob": Share(sends=25)}))
def one_sessions_last_places_go_once(world: World) -> None:
    """Of sends at once, one gets the last place under the pair's cap, and one the last of the session's minute."""
    pair, rate = world.limits.max_unacked_per_sender_recipient, world.limits.send_rate.per_minute

    def play(scene: Scene) -> bool:
        # Each recipient has another owner, so that no lock on a recipient can stand in for one on the sender.
        sender, full, *others = (scene.session(scene.member(name)) for name in ("bob", "alice", "alice", "dave", "bob"))
        _fill(scene, sender, full, pair - 1)
        _race_sends(scene, "the last place under the pair's cap", [(sender, full)] * _RACERS)
        _fill(scene, sender, others[0], rate - 1 - len(scene.state.messages))
        _race_sends(scene, "the last place in the session's minute", [(sender, inbox) for inbox in others])
        return len(scene.state.messages) <= rate

    _race_for_last_places(world, play)


@case("X-154", rules=["4.9.a", "4.5.12.b", "4.5.12.d"], cost=Cost(commands=79, shares={"bob": RESTED}))
def shared_last_places_go_once(world: World) -> None:
    """Of sends from several sessions at once, one gets the last of the principal's minute, and one of a full inbox."""
    limits = world.limits
    pair, room = limits.max_unacked_per_sender_recipient, limits.max_unacked_per_recipient
    rate = limits.principal_send_rate.per_minute

    def play(scene: Scene) -> bool:
        full, *others = (scene.session(scene.member(name)) for name in ("alice", "alice", "dave", "bob"))
        senders = [scene.session(scene.member("bob")) for _ in range(max(-(-(rate - 1) // pair), _RACERS))]
        for number in range(rate - 1):
            scene.send(senders[number % len(senders)], full if number < room - 1 else others[0])
        _race_sends(scene, "the last place in the inbox", [(sender, full) for sender in others[:2]])
        _race_sends(scene, "the last place in the principal's minute", list(zip(senders, others, strict=False)))
        return sum(message.sender in senders for message in scene.state.messages) <= rate

    _race_for_last_places(world, play)
