"""How a request's members are read, and what the server says that it has."""

from __future__ import annotations

from typing import Any

from mutants.server_catalogue import fs, mutant, server, variant
from mutants.toolkit import Original

Json = dict[str, Any]


@mutant(
    "list-refuses-unknown-members",
    replaces="server_fs.fields:include_offline",
    when=lambda document: bool(document.keys() - {"team_ref", "session_id", "include_offline"}),
    breaks="R.1.i",
    fails={"S-05": "It pads a request with an unknown member.", "S-06": "It adds unknown members to every request."},
)
def forbid_extras(document: Json) -> bool:
    """Holds a list's request to a schema that forbids other members."""
    raise fs.errors.invalid("body", "invalid_value", "has an unknown member")


@mutant(
    "team-ref-in-camel-case",
    replaces="server_fs.fields:team_ref",
    when=lambda document: "teamRef" in document,
    breaks="R.1.i",
    fails={"S-07": "It gives `teamRef` in place of `team_ref`."},
)
def take_an_alias(original: Original[str], document: Json) -> str:
    """Takes `teamRef` for `team_ref`."""
    return original({"team_ref": document.get("teamRef"), **document})


@mutant(
    "heartbeat-is-flattened",
    replaces="server_fs.fields:heartbeat",
    when=lambda document: len(document) > 2,
    breaks="R.1.i",
    fails={("S-06", "S-07"): "It puts members of a heartbeat beside `heartbeat`."},
)
def merge_the_levels(original: Original[Json], document: Json) -> Json:
    """Reads a heartbeat's members from beside `heartbeat` too."""
    return {**document, **original(document)}


@mutant(
    "missing-team-ref-is-internal",
    replaces="server_fs.fields:team_ref",
    when=lambda document: "team_ref" not in document,
    breaks="R.2.b",
    fails={("S-07", "S-08"): "It leaves `team_ref` out."},
)
def trust_the_adapter(document: Json) -> str:
    """Counts on `team_ref` being there."""
    raise fs.errors.ProtocolError("internal", "internal error")


@mutant(
    "digits-are-a-number",
    replaces="server_fs.fields:number",
    when=lambda document, name, *_: str(document.get(name)).isdecimal() and isinstance(document[name], str),
    breaks="R.2.b",
    fails={"S-09": "It gives each integer as a string."},
)
def convert_digits(original: Original[object], document: Json, name: str, lowest: int, highest: int) -> object:
    """Takes "5" for 5, as pydantic does by default."""
    return original({name: int(document[name])}, name, lowest, highest)


@mutant(
    "anything-is-a-boolean",
    replaces="server_fs.fields:include_offline",
    when=lambda document: not isinstance(document.get("include_offline"), bool | None),
    breaks="R.2.b",
    fails={"S-09": "It gives each boolean as a string and as a number."},
)
def go_by_truth(document: Json) -> bool:
    """Takes any value of `include_offline` for true or false."""
    return bool(document.get("include_offline"))


@mutant(
    "false-counts-as-given",
    replaces="server_fs.fields:include_offline",
    when=lambda document: document.get("include_offline") is False,
    breaks="4.4.3.c",
    fails={"S-14": "It lists with `include_offline: false`."},
)
def go_by_presence(document: Json) -> bool:
    """Takes `include_offline` for a flag, which is on whenever it is there."""
    return True


@mutant(
    "wrong-value-is-quoted",
    replaces="server_fs.fields:session_id",
    when=lambda document: isinstance(document.get("session_id"), dict),
    breaks="R.1.d",
    fails={"S-09": "It gives an object for each string."},
)
def quote_the_input(document: Json) -> str:
    """Puts a value of the wrong type in its error, as FastAPI does."""
    raise fs.errors.invalid("session_id", "wrong_type", "must be a string", input=str(document["session_id"]))


@variant(
    "missing-ids-name-nothing",
    replaces="server_fs.fields:team_ref",
    when=lambda document: not document.get("team_ref"),
    covers="R.2.c",
)
def look_up_no_team(document: Json) -> str:
    """Looks a missing `team_ref` or `session_id` up like any other, and takes no `heartbeat` for an empty one."""
    return fs.wire.requests.optional_text(document, "team_ref") or "none"


@look_up_no_team.also(replaces="server_fs.fields:session_id", when=lambda document: not document.get("session_id"))
def look_up_no_session(document: Json) -> str:
    return fs.wire.requests.optional_text(document, "session_id") or "none"


@look_up_no_team.also(replaces="server_fs.fields:heartbeat", when=lambda document: document.get("heartbeat") is None)
def beat_without_members(document: Json) -> Json:
    return {}


@variant(
    "heartbeat-fields-are-nested",
    replaces="server_fs.transport:failure",
    only="session heartbeat",
    when=lambda call, error: error.details.get("field") not in (None, "body", "heartbeat", "session_id"),
    covers="R.2.c",
)
def name_the_whole_path(original: Original[object], call: server.calls.Call, error: fs.errors.ProtocolError) -> object:
    """Names a member of a heartbeat with `heartbeat.` in front."""
    error.details["field"] = f"heartbeat.{error.details['field']}"
    return original(call, error)


@mutant(
    "info-checks-the-credential",
    replaces="server_fs.endpoints.info:info",
    when=lambda call: "authorization" in call.request.headers,
    breaks="R.2.a",
    fails={"S-10": "It asks for `info` with an unknown credential."},
)
def authenticate_if_given(original: Original[Json], call: server.calls.Call) -> Json:
    """Refuses `info` to a caller whose credential it does not know."""
    with server.callers.signed_in(call):
        return original(call)


@mutant(
    "info-lists-the-teams",
    replaces="server_fs.endpoints.info:info",
    breaks="R.2.a",
    fails={"S-10": "It looks for its team's ref in `info`."},
)
def add_the_teams(original: Original[Json], call: server.calls.Call) -> Json:
    """Lists its teams in `info`."""
    with fs.rules.access.Store(call) as store:
        return {**original(call), "teams": fs.store.teams.team_refs(store)}


@mutant(
    "admin-is-not-listed",
    replaces="server_fs.routes:find",
    on="take-in-without-admin",
    when=lambda path: path in server.routes.OPTIONAL["team.admin"],
    breaks="R.5.a",
    fails={"S-11": "It tries the endpoints of each part that is not listed."},
)
def serve_it_all_the_same(path: str) -> object:
    """Serves the endpoints of `team.admin`, and does not list that part."""
    return server.routes.OPTIONAL["team.admin"][path]


@variant("no-optional-parts", replaces="server_fs.endpoints.info:optional_parts", covers="R.5.d")
def leave_both_out() -> list[str]:
    """Has neither optional part, and no `capabilities` in `info`."""
    return []


@leave_both_out.also(replaces="server_fs.endpoints.info:info")
def leave_the_list_out(original: Original[Json], call: server.calls.Call) -> Json:
    return {name: value for name, value in original(call).items() if name != "capabilities"}


@variant("take-in-without-admin", replaces="server_fs.endpoints.info:optional_parts", covers="R.5.d")
def leave_admin_out() -> list[str]:
    """Has `team.take_in` alone."""
    return ["team.take_in"]


@mutant(
    "lease-of-29-seconds",
    replaces="adapter_fs.wire.requests:lease_seconds",
    when=lambda document: document.get("lease_seconds") == 29,
    breaks="R.5.b",
    fails={("S-12", "X-41", "X-49"): "It asks for a lease that is one second too short."},
)
def grant_a_shorter_lease(document: Json) -> int:
    """Grants a lease of 29 s."""
    return 29


def _has_a_long_harness(document: Json) -> bool:
    return any(len(str(document.get(name))) > 255 for name in ("harness", "harness_version"))


def _cap_the_harness(document: Json, cap: int) -> None:
    for name in ("harness", "harness_version"):
        if isinstance(text := document.get(name), str) and len(text) > cap:
            raise fs.errors.too_long(name, cap, len(text), "codepoints")


@mutant(
    "harness-capped-at-255",
    replaces="adapter_fs.wire.requests:register_request",
    when=_has_a_long_harness,
    breaks="R.5.c",
    fails={"S-13": "It gives a harness a name of 256 code points."},
)
def fit_a_varchar(original: Original[Json], document: Json) -> Json:
    """Caps `harness` at 255 code points."""
    _cap_the_harness(document, 255)
    return original(document)


@mutant(
    "list-cuts-the-harness",
    replaces="adapter_fs.wire.render:session_record",
    only="session list",
    when=lambda session, *_, **__: _has_a_long_harness(session),
    breaks="R.5.c",
    fails={"S-13": "It lists a session whose harness has a long name."},
)
def read_a_varchar(original: Original[Json], session: Json, owner: Json, state: str, is_self: bool) -> Json:
    """Gives a long `harness` back whole at registration, and only 255 code points of it in a list."""
    return original({**session, "harness": session["harness"][:255]}, owner, state, is_self)


@variant(
    "harness-capped-at-256",
    replaces="adapter_fs.wire.requests:register_request",
    when=_has_a_long_harness,
    covers="R.5.d",
)
def cap_at_the_least(original: Original[Json], document: Json) -> Json:
    """Caps `harness` and `harness_version` at 256 code points."""
    _cap_the_harness(document, 256)
    return original(document)
