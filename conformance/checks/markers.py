"""Shows that a watch does not emit something, without waiting out a quiet period."""

from conformance.processes.adapter import Tier
from conformance.processes.watch import Watch
from conformance.protocol.violation import expect
from conformance.world.principal import Principal


class Markers:
    """Messages to one inbox, from a session of their own, whose arrival shows that a watch has looked again."""

    def __init__(self, owner: Principal, inbox: str) -> None:
        self.ids: set[str] = set()
        self._owner = owner
        self._inbox = inbox
        self._sender = owner.session()

    def send(self) -> str:
        marker = self._owner.send(self._sender, self._inbox)
        self.ids.add(marker)
        return marker

    def settle(self, watch: Watch) -> set[str]:
        """All that the watch has emitted, markers aside, once a new marker has come through it."""
        watch.delivers(self.send())
        # Order is free, so a marker is strong evidence and no proof.
        if self._owner.world.tier >= Tier.SLOW:
            watch.lingers(self._owner.world.adapter.delivery_seconds)
        return watch.emitted() - self.ids

    def quiet_watch(self, rule: str, why: str) -> Watch:
        """A new watch that has emitted no message but the markers: one from before its start, and one from after."""
        planted = self.send()
        watch = self._owner.watch(self._inbox)
        watch.delivers(planted, rule="4.4.9.d")
        expect(rule, f"the messages from a new watch {why}", self.settle(watch), set())
        expect("4.4.9.h", "the replies from a watch that was given no command", watch.log.replies, [])
        return watch
