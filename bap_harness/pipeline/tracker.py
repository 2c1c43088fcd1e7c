"""The one owner of each message's state. Others say what has happened, and only this class changes or stores a state.

The host answers no post, and may hold one for minutes. So silence is no reason to repeat a message. It is repeated only
once something that was handed over after it has reached the model.
"""

import enum
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass

from bap_harness import clock
from bap_harness.frame import marks, sanitise
from bap_harness.frame.message import Message
from bap_harness.pipeline.ledger import Handover, Held, Ledger

MOST_SEEN = 2000
MOST_HELD = 100
MOST_TRIES = 3


class State(enum.StrEnum):
    NEW = enum.auto()
    """Nothing is known of it. One that was put off is new again."""
    HELD = enum.auto()
    """It waits for the user's release."""
    RELEASED = enum.auto()
    QUEUED = enum.auto()
    POSTING = enum.auto()
    AWAITED = enum.auto()
    """The host has it."""
    UNANSWERED = enum.auto()
    """It is in the conversation, so the model gets it with the next turn."""
    MISSED = enum.auto()
    """The host has held or dropped it, or has left no record."""
    DUE = enum.auto()
    """It is to be handed over again."""
    DENIED = enum.auto()
    """The host asked the user, who did not let it through. It is to be held."""
    GIVEN = enum.auto()


WITH_HOST = (State.AWAITED, State.UNANSWERED, State.MISSED)


@dataclass
class _Entry:
    state: State
    mark: str
    tries: int = 0
    message: Message | None = None
    again: bool = False
    """The last try failed, and the next has not been made."""
    overtaken: bool = False
    """Something that was handed over later has reached the model."""


class Tracker:
    def __init__(self, ledger: Ledger, now: Callable[[], float]) -> None:
        self._ledger, self._now = ledger, now
        self._saved = [each for each in ledger.read_handovers() if each.state in list(State)]
        self._entries = {
            each.message_id: _Entry(State(each.state), each.mark, each.tries, again=each.state == State.DUE)
            for each in self._saved
        }
        """The messages under way, in the order in which they were last queued or handed over."""
        self._checks: dict[str, set[str]] = {}
        self._acks: dict[str, None] = {}

    def state_of(self, message_id: str) -> State:
        record = self._ledger.read()  # Another process may have written it.
        if message_id in record.seen:
            return State.GIVEN
        if (entry := self._entries.get(message_id)) and entry.state not in (State.HELD, State.DUE):
            return entry.state
        if held := record.held.get(message_id):
            return State.RELEASED if held.released_at else State.HELD
        return State.DUE if entry and entry.again else State.NEW

    def ids_in(self, *states: State) -> list[str]:
        """Of the messages under way."""
        return [message_id for message_id, entry in self._entries.items() if entry.state in states]

    def handed_over(self) -> list[str]:
        """Those that the host has, or was to get, and that the model is not known to have been given."""
        return [each.message_id for each in self._handovers()]

    def worth_a_check(self) -> bool:
        return any(self._entries[message_id].tries < MOST_TRIES for message_id in self.ids_in(State.MISSED))

    def is_stalled(self) -> bool:
        """Whether a message did not arrive, and nothing has since."""
        return any((each.again or each.state is State.MISSED) and not each.overtaken for each in self._entries.values())

    def hold(self, message: Message) -> None:
        """Until the user releases it, even if they did so before."""
        held = Held(
            message.message_id,
            message.sender_session_id,
            sanitise.capped(message.sender_name, sanitise.NAME_CHARS),
            message.sender_principal,
            received_at=clock.timestamp(self._now()),
            summary=sanitise.capped(message.summary, sanitise.SUMMARY_CHARS),
        )
        with self._ledger.editing() as record:
            record.held[message.message_id] = held
            while len(record.held) > MOST_HELD:
                del record.held[next(iter(record.held))]
                record.dropped_total += 1
        for message_id in [message.message_id, *set(self.ids_in(State.HELD)).difference(record.held)]:
            self._entries.pop(message_id, None)
        self.keep_for_release(message)
        self._save()

    def keep_for_release(self, message: Message) -> None:
        """The ledger has no bodies."""
        entry = self._entry_of(message)
        entry.state, entry.message = State.HELD, message

    def release(self, message_ids: Iterable[str]) -> None:
        if wanted := set(message_ids):
            with self._ledger.editing() as record:
                for held in record.unreleased():
                    if held.message_id in wanted:
                        record.held[held.message_id] = held._replace(released_at=clock.timestamp(self._now()))

    def released(self) -> list[Message]:
        """Those whose bodies are here, oldest first."""
        if not (kept := {message_id: self._entries[message_id].message for message_id in self.ids_in(State.HELD)}):
            return []
        held = self._ledger.read().held.values()
        return [message for each in held if each.released_at and (message := kept.get(each.message_id))]

    def enqueue(self, message: Message) -> None:
        self._move_to_end(message, State.QUEUED).message = message

    def take_next(self) -> Message | None:
        for message_id in self.ids_in(State.QUEUED):
            if self.state_of(message_id) is State.GIVEN:  # A watcher that is ending may have had it too.
                self.confirm(message_id)
                continue
            self._entries[message_id].state = State.POSTING
            return self._entries[message_id].message
        return None

    def put_off(self, message_id: str) -> Message | None:
        """Takes one out of the queue. It comes back when the adapter delivers it again."""
        entry = self._entries[message_id]
        if entry.again:
            entry.state = State.DUE
        else:
            del self._entries[message_id]
        return entry.message

    def posted(self, message: Message) -> None:
        if message.message_id not in self._entries:  # The transcript was quicker than the report of the post.
            return
        entry = self._move_to_end(message, State.AWAITED)
        entry.tries, entry.message, entry.again, entry.overtaken = entry.tries + 1, None, False, False
        for earlier in self._checks.values():
            earlier.discard(message.message_id)
        self._save()

    def not_posted(self, message: Message) -> None:
        entry = self._entry_of(message)
        entry.state, entry.again, entry.overtaken = State.DUE, True, False
        self._save()

    def check_posted(self, mark: str) -> None:
        self._checks[mark] = set(self.ids_in(*WITH_HOST))

    def overtake(self, message_ids: Iterable[str]) -> None:
        for message_id in self._entries.keys() & set(message_ids):
            self._entries[message_id].overtaken = True

    def observe(self, given: Container[str]) -> bool:
        """Confirms the messages whose marks the model was given. True if there is one."""
        for check in [check for check in self._checks if check in given]:
            self.overtake(self._checks.pop(check))
        order = self.ids_in(*WITH_HOST)
        arrived = [message_id for message_id, entry in self._entries.items() if entry.mark in given]
        self.overtake(order[: max((order.index(each) for each in arrived if each in order), default=0)])
        for message_id in arrived:
            self.confirm(message_id)
        return bool(arrived)

    def stop_waiting(self, unanswered: Container[str], asked: Container[str]) -> bool:
        """For when the host has nothing left to do. True if a message must now be offered again."""
        before = self.ids_in(State.DUE, State.DENIED)
        for entry in (self._entries[message_id] for message_id in self.ids_in(*WITH_HOST)):
            if entry.mark in unanswered:
                entry.state = State.UNANSWERED
            elif marks.tag_of(entry.mark) in asked:
                entry.state = State.DENIED
            elif entry.overtaken and entry.tries < MOST_TRIES:
                entry.state, entry.again = State.DUE, True
            else:
                entry.state = State.MISSED
        self._save()
        return self.ids_in(State.DUE, State.DENIED) != before

    def confirm(self, message_id: str) -> None:
        """The model was given this message."""
        self._acks[message_id] = None  # First, as a full disk is no reason to have it delivered again.
        self._entries.pop(message_id, None)
        with self._ledger.editing() as record:
            if message_id not in record.seen:
                record.seen = [*record.seen, message_id][-MOST_SEEN:]
            record.held.pop(message_id, None)
        self._save()

    def take_acks(self) -> list[str]:
        acks, self._acks = self._acks, {}
        return list(acks)

    def _entry_of(self, message: Message) -> _Entry:
        return self._entries.setdefault(message.message_id, _Entry(State.NEW, marks.of_message(message)))

    def _move_to_end(self, message: Message, state: State) -> _Entry:
        entry = self._entry_of(message)
        entry.state = state
        self._entries[message.message_id] = self._entries.pop(message.message_id)
        return entry

    def _handovers(self) -> list[Handover]:
        return [
            Handover(message_id, entry.mark, entry.tries, State.DUE if entry.again else entry.state)
            for message_id, entry in self._entries.items()
            if entry.again or entry.state in (*WITH_HOST, State.DENIED)
        ]

    def _save(self) -> None:
        if (handovers := self._handovers()) != self._saved:
            self._ledger.write_handovers(handovers)
            self._saved = handovers
