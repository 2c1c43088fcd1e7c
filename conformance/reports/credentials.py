"""Keeps the credentials among the values of `--adapter-env` out of all that a run prints and writes."""

import json
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from conformance.runner.result import CaseResult

_SENSITIVE_NAME = re.compile(r"SECRET|TOKEN|KEY|PASS|CREDENTIAL|AUTH|DSN", re.IGNORECASE)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:]*:([^/\s]*)@")
# A shorter value, as in AUTH=none, could stand anywhere by chance.
_TELLING = 6
_MASK = "[secret]"
_CUT = re.compile(r"( \[\.\.\. \d+ characters \.\.\.\] )")
# The suite's own words, which programs read.
_VOCABULARY = frozenset({"id", "rule", "rules", "status", "skipped_for", "cause", "verbs", "repro"})


def sensitive(env: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in env.items()
        if value and (_SENSITIVE_NAME.search(name) or _URL_WITH_PASSWORD.search(value))
    }


def conceal(text: str, env: Mapping[str, str]) -> str:
    """Masks each credential, and the piece of one that is left beside a cut in a long text."""
    for spelling in _spellings(env):
        parts = _CUT.split(text.replace(spelling, _MASK))
        for cut in range(1, len(parts), 2):
            for size in reversed(range(_TELLING, len(spelling))):
                if parts[cut - 1].endswith(spelling[:size]):
                    parts[cut - 1] = parts[cut - 1][:-size] + _MASK
                if parts[cut + 1].startswith(spelling[-size:]):
                    parts[cut + 1] = _MASK + parts[cut + 1][size:]
        text = "".join(parts)
    return text


def concealed(result: CaseResult, env: Mapping[str, str]) -> CaseResult:
    def walk(value: Any) -> Any:
        if isinstance(value, msgspec.Struct):
            names = set(value.__struct_fields__) - _VOCABULARY
            return msgspec.structs.replace(value, **{name: walk(getattr(value, name)) for name in names})
        if isinstance(value, tuple):
            return tuple(map(walk, value))
        return conceal(value, env) if isinstance(value, str) else value

    return walk(result) if sensitive(env) else result


def _spellings(env: Mapping[str, str]) -> list[str]:
    values = list(sensitive(env).values())
    values += [password for value in values for password in _URL_WITH_PASSWORD.findall(value)]
    spellings = {each for value in values if len(value) >= _TELLING for each in (value, json.dumps(value)[1:-1])}
    return sorted(spellings, key=len, reverse=True)
