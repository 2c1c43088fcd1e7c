"""Prints docs/protocol.md: the prose of manual.md, with each section's heading and rules filled in."""

import re
import sys
from importlib.resources import files

from conformance.protocol.rules import RULES, SECTIONS, Kind, Rule

_PLACEHOLDER = re.compile(r"\{\{(heading|rules|subsections) (\S+)\}\}")


def render() -> str:
    """The whole page, as Markdown."""
    template = files("conformance.protocol").joinpath("manual.md").read_text(encoding="utf-8")
    return _PLACEHOLDER.sub(_fill, template)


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


def _list_item(rule: Rule) -> str:
    mark = "" if rule.kind is Kind.BINDING else f" *({rule.kind})*"
    source = f" *Source: {rule.source}.*" if rule.source else ""
    return f"- **{rule.id}**{mark} {rule.text}{source}"


if __name__ == "__main__":
    sys.stdout.write(render())
