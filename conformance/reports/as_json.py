"""The report as JSON, and its schema. A server's has `server` in place of `adapter`, and requests for processes."""

from typing import Any

import msgspec

from conformance.protocol.rules import Subject
from conformance.reports.report import Report


def render_json(report: Report) -> bytes:
    document: Any = report
    if report.subject == "server":
        document = _with_requests(msgspec.to_builtins(report))
        del document["adapter"]
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def report_schema(subject: Subject) -> dict[str, Any]:
    schema = msgspec.json.schema(Report)
    parts = schema["$defs"]
    if subject == "server":
        parts["ExchangeRecord"] = parts["RequestRecord"]
        del parts["Report"]["properties"]["adapter"], parts["AdapterRecord"]
    else:
        del (
            parts["Report"]["properties"]["server"],
            parts["ServerRecord"],
            parts["ExchangeRecord"]["properties"]["http"],
        )
    del parts["RequestRecord"]
    # A default is for the code that builds a report. Its readers get every member.
    for part in parts.values():
        part["required"] = list(part["properties"])
        for member in part["properties"].values():
            member.pop("default", None)
    parts["Report"]["properties"]["summary"]["required"] = ["pass", "fail", "skip"]
    return schema


def _with_requests(value: Any) -> Any:
    if isinstance(value, dict):
        return value.get("http") or {name: _with_requests(member) for name, member in value.items()}
    return list(map(_with_requests, value)) if isinstance(value, list | tuple) else value
