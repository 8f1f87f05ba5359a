"""Validate a YAML document against a shape with pydantic, and place the fault in the file."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails

from gates.errors import InputError, suggestion
from gates.formats.yamlfile import Document, Where

T = TypeVar("T")

_EXPECTED = {
    "string": "text",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "tuple": "a list",
    "list": "a list",
    "dict": "a mapping of `key: value`",
    "dataclass": "a mapping of `key: value`",
}


def validate(shape: type[T], data: Any, document: Document, where: Where = (), also: Iterable[str] = ()) -> T:
    """`data` is the part of `document` at `where`. `also` names top-level keys that others have taken."""
    try:
        return _adapter(shape).validate_python(data)  # type: ignore[no-any-return,arg-type]
    except ValidationError as error:
        faults = error.errors(include_url=False)
        # An unknown key is usually the cause of a missing one; in a union, the deepest fault is the meant one.
        fault = max(faults, key=lambda f: (_is_unknown_key(f), len(_steps(data, f))))
        raise _located(shape, fault, _steps(data, fault), document, where, also) from None


def json_schema(shape: Any, definitions: str = "#/$defs/") -> dict[str, Any]:
    return _adapter(shape).json_schema(schema_generator=_ForYaml, ref_template=definitions + "{model}")


@functools.cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


class _ForYaml(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> dict[str, Any]:
        # An editor reads `1.10` as a number and `no` as a boolean, where we keep the text.
        return {**super().str_schema(schema), "type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _is_unknown_key(fault: ErrorDetails) -> bool:
    return fault["type"] in ("unexpected_keyword_argument", "extra_forbidden")


def _steps(data: Any, fault: ErrorDetails) -> list[str | int]:
    """The fault's path without the labels that pydantic adds for the members of a union."""
    steps = []
    for step in fault["loc"]:
        is_key = isinstance(data, dict) and step in data
        is_index = isinstance(data, list) and step in range(len(data))
        if is_key or is_index:
            steps.append(step)
            data = data[step]
    return steps


def _located(
    shape: Any,
    fault: ErrorDetails,
    steps: list[str | int],
    document: Document,
    at: Where,
    also: Iterable[str],
) -> InputError:
    where, value = (*at, *steps), fault["input"]
    name = next((f"`{step}`" for step in reversed(where) if isinstance(step, str)), "the file")
    if _is_unknown_key(fault):
        schema = json_schema(shape)
        known = {*_keys(schema, schema, steps[:-1]), *(also if len(steps) == 1 else ())}
        unknown = str(fault["loc"][-1])
        return document.error(where, f"unknown key `{unknown}`; {suggestion(unknown, known)}", key=True)
    if fault["type"] == "missing":
        return document.error(where, f"{name} lacks `{fault['loc'][-1]}`; add it", key=True)
    if value is None:
        line = document.lines()[document.locate(where)[0] - 1 :][:1]
        commented = re.search(r"[:-] +#", "".join(line))
        fix = "`#` starts a comment, so put quotes around the value" if commented else "give it a value"
        return document.error(where, f"{name} is empty; {fix}")
    if fault["type"] == "value_error":
        return document.error(where, str(fault["ctx"]["error"]))
    if fault["type"] == "literal_error":
        fix = suggestion(str(value), re.findall("'([^']*)'", fault["ctx"]["expected"]))
        return document.error(where, f"`{value}` is not allowed in {name}; {fix}")
    expected = _EXPECTED.get(fault["type"].partition("_")[0])
    if not expected or not fault["type"].endswith(("_type", "_parsing")):
        return document.error(where, f"{name}: {fault['msg']}")
    found = f"`{value}`" if isinstance(value, str) else "a mapping" if isinstance(value, dict) else "a list"
    fix = "; put quotes around it if it is meant as text" if expected == "text" else ""
    return document.error(where, f"{name} takes {expected}, not {found}{fix}")


def _keys(schema: dict[str, Any], node: Any, steps: list[str | int]) -> set[str]:
    """The keys that the JSON Schema allows at the end of `steps`."""
    if not isinstance(node, dict):
        return set()
    if "$ref" in node:
        return _keys(schema, schema["$defs"][node["$ref"].rpartition("/")[2]], steps)
    if choices := node.get("anyOf") or node.get("oneOf"):
        return {key for choice in choices for key in _keys(schema, choice, steps)}
    properties = node.get("properties", {})
    if not steps:
        return set(properties)
    other = node.get("items" if isinstance(steps[0], int) else "additionalProperties")
    return _keys(schema, properties.get(steps[0], other), steps[1:])
