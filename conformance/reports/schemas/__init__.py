"""The JSON Schemas of the report and of the wire, the REST contract in OpenAPI, and `bap-schema`, which prints them."""

import argparse
import json

import msgspec

from conformance.reports.report import Report
from conformance.reports.schemas import openapi, wire
from conformance.reports.schemas.wire import Schema

__all__ = ["main", "names", "schema"]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def names() -> list[str]:
    return ["report", "wire", "openapi", *wire.documents()]


def schema(name: str) -> Schema:
    if name == "report":
        return _DIALECT | {"title": "The report that --bap-json writes"} | _report()
    if name == "openapi":
        return openapi.document()
    if name == "wire":
        about = "Refer to one document, such as #/$defs/describe.response. The root itself constrains nothing."
        return _DIALECT | {"title": "BAP/1", "description": about, "$defs": wire.documents() | wire.parts()}
    return _DIALECT | {"title": f"BAP/1 {name}"} | wire.documents()[name] | {"$defs": wire.parts()}


def _report() -> Schema:
    report = msgspec.json.schema(Report)
    # A default is for the code that builds a report. Its readers get every member.
    for part in report["$defs"].values():
        part["required"] = list(part["properties"])
        for member in part["properties"].values():
            member.pop("default", None)
    report["$defs"]["Report"]["properties"]["summary"]["required"] = ["pass", "fail", "skip"]
    return report


def main() -> None:
    parser = argparse.ArgumentParser(prog="bap-schema", description="Prints a JSON Schema, or the OpenAPI document.")
    parser.add_argument("name", metavar="NAME", choices=names(), help="one of: %(choices)s")
    print(json.dumps(schema(parser.parse_args().name), indent=2))
