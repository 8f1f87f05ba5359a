"""Write values and records as a spec would."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from gates.effects.adapters.records import Record
from gates.effects.model import Absent, AnyValue, Exactly, Matching, Pattern


def written(value: Any) -> str:
    match value:
        case AnyValue(kind):
            return f"any {kind}" if kind else "any"
        case Matching(pattern):
            return f"matching {written(pattern)}"
        case Absent():
            return "absent"
        case Exactly(content):
            return f"exactly {written(content)}"
        case Pattern(_, type, schema, values):
            parts = (type, schema and f"with {schema}", None if values is None else written(values))
            return " ".join(filter(None, parts))
        case Record():
            return f"{value.type} {written(essentials(value))}"
        case dict():
            return f"{{ {pairs(value)} }}" if value else "{}"
        case list() | tuple():
            return f"[{', '.join(map(written, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def pairs(block: Mapping[str, Any]) -> str:
    """A block without its braces."""
    return ", ".join(f"{_key(key)}: {written(item)}" for key, item in block.items())


def essentials(record: Record) -> dict[str, Any]:
    """Of an update, only the row's key and what changed."""
    if record.changed is None:
        return record.shown
    kept = {
        name: value for name, value in record.shown.items() if name in record.key or name not in record.fields
    }
    return {**kept, **record.changed}


def brief(value: Any, limit: int = 400) -> str:
    text = written(value)
    return text if len(text) <= limit else f"{text[:limit]}..."


def _key(key: str) -> str:
    return key if re.fullmatch(r"[^\W\d][\w-]*", key) else written(key)
