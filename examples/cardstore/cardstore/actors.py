"""Who did something."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

Text = Annotated[str, Meta(min_length=1)]


class Human(Struct, frozen=True, tag_field="kind", tag="human"):
    name: Text | UnsetType = UNSET

    def __str__(self) -> str:
        return f"human:{self.name}" if self.name else "human"


class Agent(Struct, frozen=True, tag_field="kind", tag="agent"):
    session: Text | UnsetType = UNSET

    def __str__(self) -> str:
        return f"agent:{self.session}" if self.session else "agent"


class Command(Struct, frozen=True, tag_field="kind", tag="command"):
    name: Text | UnsetType = UNSET

    def __str__(self) -> str:
        return f"command:{self.name}" if self.name else "command"


Actor = Human | Agent | Command
KINDS: dict[str, type[Actor]] = {"human": Human, "agent": Agent, "command": Command}
