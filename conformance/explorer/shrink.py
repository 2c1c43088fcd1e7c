"""Makes a failing sequence shorter with few replays, since each takes seconds. The likeliest cuts come first."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from conformance.explorer.steps import Step
from conformance.protocol.model.validation import REQUIRED_TO_REGISTER, REQUIRED_TO_SEND

Replay = Callable[[Sequence[Step]], Sequence[Step] | None]
"""Plays steps in a new world. Gives those that it took to break the same rule, or None."""

_READING_VERBS = ("session list", "message receive", "team members")
_ESSENTIAL = (*REQUIRED_TO_REGISTER, *REQUIRED_TO_SEND, "message_ids", "join_secret")


def shrink(steps: Sequence[Step], replay: Replay, must_stop: Callable[[], bool]) -> bool:
    """Each replay that breaks the rule is simpler than the one before. Returns whether every cut was tried."""
    if not steps:
        return True
    tried = {_text(steps)}

    def attempt(candidate: Sequence[Step]) -> bool:
        nonlocal steps
        last, candidate = candidate[-1], _playable(candidate)
        if must_stop() or candidate[-1:] != [last] or _text(candidate) in tried:
            return False
        tried.add(_text(candidate))
        shorter = replay(candidate)
        steps = shorter or steps
        return bool(shorter)

    any(map(attempt, _guesses(steps)))
    for name in reversed([step.makes for step in steps if step.makes.startswith("s")]):
        attempt([step for step in steps[:-1] if step.makes != name] + [steps[-1]])
    size = len(steps)
    while size > 1 and not must_stop():
        size = (size + 1) // 2
        end = len(steps) - 1
        while end > 0:
            start = max(end - size, 0)
            attempt([*steps[:start], *steps[end:]])
            end = min(start, len(steps) - 1)
    for index, member in [(index, member) for index, step in enumerate(steps) for member in step.command.document]:
        if member not in _ESSENTIAL and index < len(steps):
            plainer = replace(steps[index], command=steps[index].command.without(member))
            attempt([*steps[:index], plainer, *steps[index + 1 :]])
    return not must_stop()


def _guesses(steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    """The last few steps with what they need; then all that touches the last one's names; then all but the reading."""
    for count in (1, 3, 8):
        yield _with_makers(steps, set(range(len(steps))[-count:]))
    yield _with_makers(
        steps, {len(steps) - 1} | {index for index, step in enumerate(steps) if step.uses & steps[-1].uses}
    )
    yield _with_makers(steps, set(range(len(steps))[-25:]))
    yield [*(step for step in steps[:-1] if step.command.verb not in _READING_VERBS), steps[-1]]


def _with_makers(steps: Sequence[Step], kept: set[int]) -> list[Step]:
    needed: set[str] = set()
    chosen = []
    for index in reversed(range(len(steps))):
        if index in kept or any(each.makes in needed for each in steps[index].entrants):
            needed |= steps[index].uses
            chosen.append(steps[index])
    return chosen[::-1]


def _playable(steps: Sequence[Step]) -> list[Step]:
    """Without the steps that use a session or a message that is no longer made."""
    made: set[str] = set()
    kept = []
    for step in steps:
        if all(name in made or not name[-1].isdigit() for name in step.uses):
            made.update(each.makes for each in step.entrants)
            kept.append(step)
    return kept


def _text(steps: Sequence[Step]) -> str:
    return "\n".join(map(str, steps))
