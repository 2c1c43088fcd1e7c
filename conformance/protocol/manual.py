"""Prints docs/protocol.md from manual.md or, given `rest`, docs/rest.md from rest.md, with the rules filled in."""

import re
import sys
from importlib.resources import files

from conformance.protocol import rest
from conformance.protocol.rules import RULES, SECTIONS, Kind, Rule

_PLACEHOLDER = re.compile(r"\{\{(heading|rules|subsections) (\S+)\}\}")


def render(name: str = "manual") -> str:
    """The whole page, as Markdown."""
    template = files("conformance.protocol").joinpath(f"{name}.md").read_text(encoding="utf-8")
    tables = template.replace("{{endpoints}}", _endpoints()).replace("{{shared}}", _shared_rules())
    return _PLACEHOLDER.sub(_fill, tables)


def _fill(placeholder: re.Match[str]) -> str:
    part, section = placeholder.groups()
    return {"heading": _heading, "rules": _rules, "subsections": _subsections}[part](section)


def _heading(section: str) -> str:
    return f"{section} {SECTIONS[section]}"


def _rules(section: str) -> str:
    return "\n".join(_list_item(rule) for rule in RULES.values() if rule.section == section)


def _subsections(parent: str) -> str:
    children = [section for section in SECTIONS if section.startswith(f"{parent}.")]
    return "\n\n".join(f"### {_heading(section)}\n\n{_rules(section)}" for section in children)


def _endpoints() -> str:
    rows = []
    for each in rest.ENDPOINTS:
        body = [f"`{member.name}`{'?' * (member not in each.request.required)}" for member in each.request]
        credential = "needed" if each.needs_credential else "used if known" if each.signs_up else "not needed"
        part = each.capability and f"`{each.capability}`"
        rows.append(f"| `{each.path}` | {', '.join(body) or '`{}`'} | {credential} | {part} |")
    return "\n".join(rows)


def _shared_rules() -> str:
    rows = []
    for section in SECTIONS:
        if ids := [rule.id for rule in RULES.values() if rule.section == section and rule.binds == "both"]:
            rows.append(f"| {_heading(section)} | {', '.join(id_.rpartition('.')[2] for id_ in ids)} |")
    return "\n".join(rows)


def _list_item(rule: Rule) -> str:
    mark = "" if rule.kind is Kind.BINDING else f" *({rule.kind})*"
    source = f" *Source: {rule.source}.*" if rule.source else ""
    return f"- **{rule.id}**{mark} {rule.text}{source}"


if __name__ == "__main__":
    sys.stdout.write(render(*sys.argv[1:]))
