"""The checks on the requests that administer a team or move it (4.4.10)."""

from __future__ import annotations

from adapter_fs import errors
from adapter_fs.wire import codec, requests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adapter_fs.aliases import Json

MAX_SECRET_VERSION = 2**31 - 1


def ban(document: Json) -> bool:
    return requests.switch(document, "ban")


def revoke_request(document: Json) -> Json:
    field = "joined_secret_version_lte"
    version = requests.optional_integer(document, field)
    if version is None:
        return {"principal_ref": requests.required_text(document, "principal_ref"), "ban": ban(document)}
    if requests.optional_text(document, "principal_ref") or ban(document):
        raise errors.invalid(field, "invalid_value", "goes with neither principal_ref nor ban")
    requests.check_range(field, version, 0, MAX_SECRET_VERSION)
    return {field: version}


def move_request(document: Json) -> Json:
    return codec.without_none(
        {
            "adapter": requests.required_capped(document, "adapter", "max_adapter_chars"),
            "url": requests.required_capped(document, "url", "max_url_chars"),
            "certificate": requests.optional_capped(document, "certificate", "max_certificate_chars") or None,
        }
    )


def take_in_request(document: Json) -> Json:
    return {**requests.join_request(document), "team_name": requests.team_name(document)}
