"""What a case meant to bring about, and whether it did. Every fault needs an aim, so no case can forget this."""

from collections.abc import Iterator

from msgspec import Struct

from conformance.world.findings import Gap

_OTHER_ADDRESS = "If it has another address, such as a broker's, name that with --adapter-backend too"


class Aim(Struct, frozen=True):
    """A condition that a part of a case needs. It is enough that one of the faults with this aim brings it about."""

    part: str
    why_not: str
    area: str
    """What the verdict's line calls the part if it is missed."""
    rules: tuple[str, ...] = ()
    """Those that go unchecked then. None stands for all of the case's."""


def at_command(verb: str, *rules: str) -> Aim:
    return Aim(f"faults in `{verb}`", f"the command did not use the relay. {_OTHER_ADDRESS}", "some outages", rules)


AT_THE_WATCH = Aim(
    "outages of the watch",
    f"no fault reached the connection on which the watch hears of messages, or the watch never kept one for as long "
    f"as a send takes. {_OTHER_ADDRESS}",
    "outages of the watch",
)
IN_STEP = Aim("racers kept in step", f"they did not use the relay. {_OTHER_ADDRESS}", "some races", ("4.9.a",))
SERVER_ERRORS = Aim(
    "a server's error page",
    "the relay can make one only on plain HTTP, and saw none",
    "server errors",
    ("4.10.a",),
)


def in_the_gap(doing: str, area: str, *rules: str) -> Aim:
    return Aim(doing, "the second command never ran whole while the first was held up", area, rules)


class Evidence:
    def __init__(self) -> None:
        self._came_about: dict[Aim, bool] = {}

    def saw(self, aim: Aim, came_about: object) -> None:
        self._came_about[aim] = self._came_about.get(aim, False) or bool(came_about)

    @property
    def has_any(self) -> bool:
        return any(self._came_about.values())

    def gaps(self, case_rules: tuple[str, ...]) -> Iterator[Gap]:
        for aim, came_about in self._came_about.items():
            if not came_about:
                yield Gap(aim.part, aim.rules or case_rules, "not_reached", aim.why_not, aim.area)
