"""The scope of a request is its endpoint, written as a verb is, so that `only="message ack"` fits a server too."""

from __future__ import annotations

from mutants.catalogue import VERBS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from server_fs.calls import Request, Service

_OF_ADAPTERS_ONLY = ("describe", "profile ", "message watch", "team move")
ENDPOINTS = ("info", "credential revoke", *(verb for verb in VERBS if not verb.startswith(_OF_ADAPTERS_ONLY)))
_BY_PATH = {f"/v1/{endpoint.replace(' ', '/')}": endpoint for endpoint in ENDPOINTS}


def endpoint_of(service: Service, request: Request) -> str | None:
    return _BY_PATH.get(request.path.removeprefix(service.prefix))
