"""The values that steps refer to: inputs, items and earlier answers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from gates.catalog import placeholders

Values = Mapping[str, Any]


def look_up(name: str, values: Values) -> Any:
    """None for what is not set, such as the answer of a step that was skipped."""
    found: Any = values
    for part in name.split("."):
        if isinstance(found, list):  # that field of every item
            each = [item.get(part) for item in found if isinstance(item, Mapping)]
            found = [x for value in each for x in (value if isinstance(value, list) else [value]) if x]
        else:
            found = found.get(part) if isinstance(found, Mapping) else None
    return found


def name_in(condition: str) -> str:
    return condition.removeprefix("not ").strip()


def holds(conditions: Iterable[str], values: Values) -> bool:
    return all(
        _is_set(look_up(name_in(condition), values)) != condition.startswith("not ")
        for condition in conditions
    )


def text(template: str, values: Values) -> str:
    """Braces around anything that is not a value stay as they are."""
    names = [name for name in placeholders.names_in(template) if name.partition(".")[0] in values]
    return placeholders.fill(template, {name: shown(look_up(name, values)) for name in names})


def items(templates: Iterable[str], values: Values) -> list[Any]:
    """A template that is one placeholder gives what it stands for, item by item if that is a list."""
    found: list[Any] = []
    for template in templates:
        match = placeholders.PLACEHOLDER.fullmatch(template)
        value = look_up(match["name"], values) if match and match["name"] else text(template, values)
        found += value if isinstance(value, list | tuple) else [value] if value else []
    return found


def texts(templates: Iterable[str], values: Values) -> list[str]:
    return list(
        dict.fromkeys(text(shown(item), {"layout": values["layout"]}) for item in items(templates, values))
    )


def shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return shown(value.get("text", value.get("name", list(value))))
    if isinstance(value, list | tuple):
        return "\n".join(f"- {shown(item)}" for item in value)
    return "" if value is None else str(value)


def _is_set(value: Any) -> bool:
    return bool(value) and not (isinstance(value, str) and value.lower() in ("false", "no", "off"))
