"""What `--bap-explore` asks for. Every run imports this module, so it must not lead to hypothesis."""

from dataclasses import dataclass

EXPLORE_ID = "explore"
EXPLORE_TITLE = "Random command sequences get only answers that the protocol's model allows."

_LEAST_SHRINK_SECONDS = 20


@dataclass(frozen=True)
class ExploreRequest:
    seconds: float
    seed: int | None
    """None for a new one."""

    @property
    def shrink_seconds(self) -> float:
        return max(self.seconds, _LEAST_SHRINK_SECONDS)
