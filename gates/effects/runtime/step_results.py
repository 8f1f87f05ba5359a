"""What an `execute ... as NAME` step answered and wrote, for later steps and the prediction to use."""

from __future__ import annotations

import json
import re
from typing import Any, TypeVar

from gates.effects.adapters.records import Captured, Record, Reply, decoded, in_front_of
from gates.effects.language.notation import brief
from gates.effects.language.wellformed import STEP_VALUE
from gates.effects.model import Matching, Reference, rewrite
from gates.errors import Inconclusive, suggestion

T = TypeVar("T")


class StepResults:
    def __init__(self) -> None:
        self._by_step: dict[str, dict[str, Any]] = {}

    def keep(self, step: str, reply: Reply, captured: Captured) -> None:
        others = {
            **captured,
            "status": reply.status,
            "headers": reply.headers,
            "text": reply.text,
            "body": reply.body,
        }
        if "location" in reply.headers:
            others["location"] = reply.headers["location"]
        fields = reply.body if isinstance(reply.body, dict) else {}
        self._by_step[step] = in_front_of(others, fields)

    def filled_in(self, part: T) -> T:
        return rewrite(part, (Reference, Matching, str), self._filled) if self._by_step else part

    def _filled(self, part: Reference | Matching | str) -> Any:
        if isinstance(part, Matching):
            return Matching(STEP_VALUE.sub(lambda found: self._as_text(found, escaped=True), part.pattern))
        if isinstance(part, str):
            return STEP_VALUE.sub(self._as_text, part)
        value = self._value(part.source, part.path)
        if not part.pattern:
            return value
        if not (found := re.search(part.pattern, str(value))):
            raise Inconclusive(
                f"@{part.source}.{part.path} does not match {brief(part.pattern)}: {brief(value)}"
            )
        return found[1 if found.re.groups else 0]

    def _as_text(self, found: re.Match[str], escaped: bool = False) -> str:
        if found[1] or found[2] not in self._by_step:
            return found[0][len(found[1]) :]
        value = self._value(found[2], found[3])
        text = value if isinstance(value, str) else json.dumps(value)
        return re.escape(text) if escaped else text

    def _value(self, step: str, path: str) -> Any:
        value: Any = self._by_step[step]
        try:
            for key in path.split("."):
                value = _within(value, key)
        except LookupError as error:
            raise Inconclusive(f"@{step}.{path} has no value: {error.args[0]}") from None
        if isinstance(value, Record) or _is_records(value):
            raise Inconclusive(f"@{step}.{path} is a whole record; add the name of a field")
        return value


def _within(value: Any, key: str) -> Any:
    if _is_records(value) and not key.isdecimal():
        return _of_records(value, key)
    if isinstance(value, str):
        value = decoded(value)
    if isinstance(value, Record):
        value = value.view
    elif isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    known = value if isinstance(value, dict) else {}
    for name in (key, key.lower()):  # headers are kept in lower case
        if name in known:
            return known[name]
    names = [name for name in known if not name.startswith("$")]
    raise LookupError(f"there is no `{key}`; {suggestion(key, names) if names else 'nothing is there'}")


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, Record) for item in value)


def _of_records(records: list[Record], key: str) -> Any:
    """The records of that table, or else the one value that they have for that field."""
    if in_table := [record for record in records if record.about.get("table") == key]:
        return in_table
    values = [record.view[key] for record in records if key in record.view]
    if not values:
        names = {name for record in records for name in (*record.fields, record.about.get("table")) if name}
        raise LookupError(f"no record has `{key}`; {suggestion(key, names)}")
    if any(value != values[0] for value in values):
        raise LookupError(f"the records differ in `{key}`; put a table or a number, such as `.0`, before it")
    return values[0]
