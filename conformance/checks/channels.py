"""The two ways to acknowledge and to heartbeat: as a command, and through a watch. A case is written once for both."""

import msgspec

from conformance.processes.watch import Watch
from conformance.protocol import commands, shapes
from conformance.protocol.answers import Refusal, judge_echo
from conformance.protocol.commands import encode
from conformance.protocol.events import Reply
from conformance.protocol.violation import expect_that, show
from conformance.world.principal import Principal


def as_events(replies: list[Reply]) -> list[dict[str, object]]:
    """As the watch wrote them, with the member that names each."""
    names = {shape: name for name, shape in shapes.EVENTS.items()}
    return [{"event": names[type(reply)], **msgspec.structs.asdict(reply)} for reply in replies]


class ByCommand:
    def __init__(self, owner: Principal, session: str) -> None:
        self.owner = owner
        self.session = session

    def ack(self, *message_ids: str) -> shapes.Acknowledged:
        return self.owner.do(commands.ack(self.session, *message_ids), "4.4.8.b")

    def heartbeat(self, **members: object) -> shapes.Heartbeat:
        return self.owner.do(commands.heartbeat(self.session, **members), "4.4.4.a")

    def refuses_ack(self, rule: str, document: dict[str, object]) -> None:
        command = commands.ack(self.session).without("message_ids").with_members(**document)
        refusal = self.owner.refused(rule, command, "invalid_input")
        if document.get("message_ids") in (None, [], [""]):
            field = refusal.error.detail("field")
            expect_that("4.3.f", "`details.field`", field, "`message_ids`", str(field).startswith("message_ids"))

    def refuses_heartbeat(self, rule: str, members: dict[str, object], field: str = "") -> Refusal | None:
        return self.owner.refused(rule, commands.heartbeat(self.session, **members), "invalid_input", field=field)


class ByWatch:
    def __init__(self, owner: Principal, session: str) -> None:
        self.owner = owner
        self.session = session
        self._watch: Watch | None = None

    @property
    def watch(self) -> Watch:
        """A new one whenever the last has ended, as a watch may end over a command that it refuses."""
        if self._watch is None or not self._watch.running:
            self._watch = self.owner.watch(self.session)
        return self._watch

    def ack(self, *message_ids: str) -> shapes.Acknowledged:
        event = self.watch.ack(*message_ids)
        return shapes.Acknowledged(event.message_ids, event.unknown)

    def heartbeat(self, **members: object) -> shapes.Heartbeat:
        return self.watch.heartbeat(**members)

    def refuses_ack(self, rule: str, document: dict[str, object]) -> None:
        self.refuses(rule, {"type": "ack", **document})

    def refuses_heartbeat(self, rule: str, members: dict[str, object], field: str = "") -> None:
        self.refuses(rule, {"type": "heartbeat", **members})

    def refuses(self, rule: str, command: dict[str, object] | bytes) -> None:
        """The command gets no `acked` or `heartbeat_ok`, and if it ends the watch, then with an `error` event."""
        watch = self.watch
        watch.write(command)
        # Commands may be handled side by side, so the first probe's reply may overtake this one's.
        replies = watch.replies_until_probe(rule, self.owner.world.unknown_like(self.session))
        replies += watch.replies_until_probe(rule, self.owner.world.unknown_like(self.session))
        subject = f"the watch's replies to {show(command if isinstance(command, bytes) else encode(command))}"
        expect_that(rule, subject, as_events(replies), "none, as it must be refused", not replies)
        error = watch.refusal("4.4.9.f").error if watch.log.fatal else watch.log.last_warning
        if error and isinstance(command, dict):
            judge_echo("the watch", error, {name: value for name, value in command.items() if name != "type"})


Channel = ByCommand | ByWatch
