"""YAML with the core schema of 1.2. Left to itself, ruamel.yaml would also find dates, `1_000` and `=`."""

import io
import re
import sys
from functools import cached_property
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import Node, ScalarNode
from ruamel.yaml.reader import Reader
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.tag import Tag

_NOT_STRINGS = {
    "null": re.compile(r"|~|null|Null|NULL"),
    "bool": re.compile(r"true|True|TRUE|false|False|FALSE"),
    "int": re.compile(r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+"),
    "float": re.compile(r"[-+]?((\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))|\.(nan|NaN|NAN)"),
}


def type_of(bare: str) -> str:
    return next((name for name, pattern in _NOT_STRINGS.items() if pattern.fullmatch(bare)), "str")


class _CoreResolver(VersionedResolver):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and implicit[0]:
            return Tag(suffix=f"tag:yaml.org,2002:{type_of(value)}")
        return super().resolve(kind, value, implicit)


class _Reader(Reader):
    """In 1.2 a tab within a line is white space, and only LF and CR end a line.

    The scanner decides by `peek`, but takes a scalar's text from elsewhere, so the text keeps its characters.
    """

    def peek(self, index: int = 0) -> str:
        return self._as_scanned[self.pointer + index]

    @cached_property
    def _as_scanned(self) -> str:
        text = re.sub("[\x85\u2028\u2029]", "x", self.buffer)
        return re.sub(r"[^ \t\n].*", lambda after_indent: after_indent[0].replace("\t", " "), text)


class _TolerantConstructor(SafeConstructor):
    """A value with another tool's tag stays a node."""


_TolerantConstructor.add_constructor(None, lambda _, node: node)


def load(text: str) -> Any:
    return _yaml().load(text)


def compose(text: str) -> Any:
    """The tree of nodes, which know where in the text they stand."""
    return _yaml().compose(text)


def serialize(node: Node) -> str:
    stream = io.StringIO()
    _yaml().serialize(node, stream)
    return stream.getvalue()


def pair(key: str, value: str | int) -> str:
    """`key: value`, always on one line."""
    text, tag = str(value), "int" if isinstance(value, int) else "str"
    node = compose(f"{key}: value")
    scalar = ScalarNode(f"tag:yaml.org,2002:{tag}", text, style=None if text.isprintable() else '"')
    node.value = [(node.value[0][0], scalar)]
    return serialize(node).removesuffix("\n")


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Reader, yaml.Resolver, yaml.Constructor = _Reader, _CoreResolver, _TolerantConstructor
    yaml.width = sys.maxsize
    yaml.composer.warn_double_anchors = False
    return yaml
