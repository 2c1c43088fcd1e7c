"""`/v1/info`, which needs no credential."""

from __future__ import annotations

from typing import TYPE_CHECKING

from adapter_fs import advertised

if TYPE_CHECKING:
    from adapter_fs.aliases import Json
    from server_fs.calls import Call


def info(call: Call) -> Json:
    return {"contract_version": contract_version(), "server": server(), "capabilities": listed_capabilities()}


def contract_version() -> str:
    return "1"


def server() -> Json:
    return {"name": "brigade-server-fs", "version": advertised.adapter()["version"]}


def optional_parts() -> list[str]:
    """Those whose endpoints are served."""
    return ["team.admin", "team.take_in"]


def listed_capabilities() -> list[str]:
    return optional_parts()
