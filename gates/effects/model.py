"""What a spec says. A value is plain JSON data, with matchers and references among it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from gates.errors import InputError


class At(NamedTuple):
    line: int
    column: int


@dataclass(frozen=True)
class AnyValue:
    kind: str | None = None


@dataclass(frozen=True)
class Matching:
    pattern: Any


@dataclass(frozen=True)
class Absent:
    pass


@dataclass(frozen=True)
class Exactly:
    """The content of a fixture: unlike a `{...}` block, it allows no other key."""

    value: Any


@dataclass(frozen=True)
class Golden:
    path: str
    at: At


@dataclass(frozen=True)
class Slot:
    """`<name>` in an outline."""

    name: str
    at: At


@dataclass(frozen=True)
class Reference:
    source: str  # `when`, `deliver`, or the name of an `execute` step
    index: int | None
    path: str
    at: At
    pattern: str | None = None  # a regular expression whose group is the value


@dataclass(frozen=True)
class Pattern:
    """A predicted or seeded record."""

    at: At
    type: str | None = None
    schema: str | None = None
    values: Any = None


@dataclass(frozen=True)
class Call:
    at: At
    command: str
    payload: Any
    actor: str | None = None
    name: str | None = None  # by which later steps refer to its results


@dataclass(frozen=True)
class Seed:
    at: At
    service: str
    records: tuple[Pattern, ...] = ()
    fixture: str | None = None


@dataclass(frozen=True)
class Delivery:
    at: At
    event: str
    payload: Any
    service: str


@dataclass(frozen=True)
class Response:
    at: At
    status: Any
    schema: str | None = None
    values: Any = None


@dataclass(frozen=True)
class ResponsePart:
    """A `response location`, `response headers` or `response text` line."""

    at: At
    kind: str
    value: Any


@dataclass(frozen=True)
class Footprint:
    """One `has` or `contains` line."""

    at: At
    service: str
    records: tuple[Pattern, ...] = ()
    ordering: str | None = None


@dataclass(frozen=True)
class Scenario:
    at: At
    name: str
    predicted_at: At
    outcome: str  # success, rejection or error; empty while the prediction is yet to be drafted
    code: Any = None
    context: tuple[str, ...] = ()
    clock: Any = None
    given: tuple[Call | Seed, ...] = ()
    when: Call | None = None
    deliveries: tuple[Delivery, ...] = ()
    response: Response | None = None
    has: tuple[Footprint, ...] = ()
    contains: tuple[Footprint, ...] = ()
    examples: tuple[Mapping[str, Any], ...] = ()
    streams: tuple[str, ...] = ()  # of the spec's `contract`
    response_parts: tuple[ResponsePart, ...] = ()


@dataclass(frozen=True)
class Variable:
    at: At
    name: str
    type: str
    source: str | None = None  # `now` or `unique`
    value: Any = None


@dataclass(frozen=True)
class Statement:
    """A line of `construct`, `enforce` or `contract`."""

    at: At
    kind: str
    name: str = ""
    text: str = ""


@dataclass(frozen=True)
class Spec:
    path: Path
    id: str
    name: str
    attributes: Mapping[str, str] = field(default_factory=dict)
    statements: tuple[Statement, ...] = ()
    variables: tuple[Variable, ...] = ()
    scenarios: tuple[Scenario, ...] = ()  # as written
    expanded: tuple[Scenario, ...] = ()  # one for each row of an outline, with references filled in

    @property
    def is_query(self) -> bool:
        return self.attributes.get("type") == "query"

    def lines(self, *kinds: str) -> list[Statement]:
        return [statement for statement in self.statements if statement.kind in kinds]

    def error(self, at: At, message: str) -> InputError:
        return InputError(self.path, at.line, at.column, message)


@dataclass(frozen=True)
class Case:
    """A scenario that needs no other file: its outline row, references, fixtures and schemas are filled in."""

    file: str
    scenario: Scenario
    variables: tuple[Variable, ...] = ()
    schemas: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.file} > {self.scenario.name}"


def walk(value: Any) -> Iterator[Any]:
    """The value and everything within it."""
    stack = [value]
    while stack:
        yield (item := stack.pop())
        if isinstance(item, dict):
            stack += reversed(item.values())
        elif type(item) in (list, tuple):
            stack += reversed(item)
        elif hasattr(item, "__dataclass_fields__"):
            stack += reversed(vars(item).values())


def unplaced(value: Any) -> Any:
    """Without its lines and columns, so that it equals the same words elsewhere."""
    return rewrite(value, At, lambda at: None)


def rewrite(value: Any, kind: type | tuple[type, ...], change: Callable[[Any], Any]) -> Any:
    """A copy of the value, with `change` applied to each part of that kind."""
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, dict):
        return {key: rewrite(item, kind, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(rewrite(item, kind, change) for item in value)
    if hasattr(value, "__dataclass_fields__"):
        return type(value)(**rewrite(vars(value), kind, change))
    return value
