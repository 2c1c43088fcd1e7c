"""What the REST adapter would keep for a principal. It is one file, so it goes wherever the directories go."""

from typing import Self

import msgspec
from msgspec import UNSET

from conformance.processes.directories import PrincipalEnv
from conformance.protocol import shapes

_FILE = "server-profile.json"


class Profile(msgspec.Struct, frozen=True):
    credential: str = ""
    principal_ref: str = ""
    team_ref: str = ""
    """The team that its requests name. It outlasts a leave, so that it is the server that refuses a former member."""
    team_name: str = ""
    has_left: bool = False

    @classmethod
    def of(cls, environment: PrincipalEnv) -> Self:
        try:
            return msgspec.json.decode((environment.config / _FILE).read_bytes(), type=cls)
        except FileNotFoundError:
            return cls()

    def save(self, environment: PrincipalEnv) -> None:
        path = environment.config / _FILE
        path.touch(mode=0o600)
        path.write_bytes(msgspec.json.encode(self))

    def described(self, name: str) -> shapes.Profile:
        """It has no label, so that a case about one asks the server."""
        if not self.credential:
            return shapes.Profile(name, "unconfigured")
        if self.has_left:
            return shapes.Profile(name, "not_member")
        return shapes.Profile(name, "joined", self.team_ref, self.team_name, self.principal_ref, UNSET)
