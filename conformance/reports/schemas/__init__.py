"""The JSON Schemas of the report and of the wire, the REST contract in OpenAPI, and `bap-schema`, which prints them."""

import argparse
import json

from conformance.reports.as_json import report_schema
from conformance.reports.schemas import openapi, wire
from conformance.reports.schemas.wire import Schema

__all__ = ["main", "names", "schema"]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def names() -> list[str]:
    return ["report", "server-report", "wire", "openapi", *wire.documents()]


def schema(name: str) -> Schema:
    if name == "report":
        return _DIALECT | {"title": "The report that --bap-json writes"} | report_schema("adapter")
    if name == "server-report":
        return _DIALECT | {"title": "The report that --bap-json writes with --bap-server"} | report_schema("server")
    if name == "openapi":
        return openapi.document()
    if name == "wire":
        about = "Refer to one document, such as #/$defs/describe.response. The root itself constrains nothing."
        return _DIALECT | {"title": "BAP/1", "description": about, "$defs": wire.documents() | wire.parts()}
    return _DIALECT | {"title": f"BAP/1 {name}"} | wire.documents()[name] | {"$defs": wire.parts()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bap-schema", description="Prints a JSON Schema, or the OpenAPI document.")
    parser.add_argument("name", metavar="NAME", choices=names(), help="one of: %(choices)s")
    print(json.dumps(schema(parser.parse_args().name), indent=2))
