"""`${...}` in a step's values."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from gates.errors import GatesError
from gates.reports.secrets import Secrets, is_secret_name

T = TypeVar("T")

REFERENCE = re.compile(r"\$(\$)?\{([^{}]*)\}")
TODAY = re.compile(r"today(?:([+-][0-9]{1,5}))?(?::(.+))?")
UNIQUE = re.compile(r"q0[0-9a-f]{8}")  # any value of `${unique}`
_ENVIRONMENT = re.compile(r"env[.:](\w+)|([A-Z][A-Z0-9_]*)")


def map_texts(value: T, change: Callable[[str], str]) -> T:
    """A copy of nested dataclasses, tuples and mappings, with every text changed."""
    mapped: Any = value
    if isinstance(value, str):
        mapped = value if (changed := change(value)) == value else changed  # an unquoted scalar stays one
    elif isinstance(value, tuple | list):
        mapped = (tuple if isinstance(value, tuple) else list)(map_texts(item, change) for item in value)
    elif isinstance(value, dict):
        mapped = {name: map_texts(item, change) for name, item in value.items()}
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        mapped = dataclasses.replace(value, **map_texts(vars(value), change))
    return mapped  # type: ignore[no-any-return]


def references(value: object) -> list[str]:
    names: list[str] = []

    def note(text: str) -> str:
        names.extend(match[2] for match in REFERENCE.finditer(text) if not match[1])
        return text

    map_texts(value, note)
    return names


def given(value: T, values: Mapping[str, str]) -> T:
    """Fill in only these names, and leave the rest for the run."""
    return map_texts(
        value, lambda text: REFERENCE.sub(lambda m: m[0] if m[1] else values.get(m[2], m[0]), text)
    )


def environment_name(reference: str) -> str | None:
    match = _ENVIRONMENT.fullmatch(reference)
    return match and (match[1] or match[2])


def secrets_in(data: object, name: str = "") -> Iterator[str]:
    """The texts in a request's body or headers whose names say that they are secret."""
    if isinstance(data, dict):
        for key, item in data.items():
            yield from secrets_in(item, key)
    elif isinstance(data, list):
        for item in data:
            yield from secrets_in(item, name)
    elif isinstance(data, str) and is_secret_name(name):
        yield data


class Values:
    """One cell's variables."""

    def __init__(self, zone: str, clock: str | None, secrets: Secrets) -> None:
        self._zone, self._secrets = ZoneInfo(zone), secrets
        fixed = datetime.fromisoformat(clock) if clock else None
        self.clock = fixed and (fixed if fixed.tzinfo else fixed.replace(tzinfo=self._zone))
        # A letter and a digit come first, so that it is a valid name and `stable` knows it for an id.
        self.unique = "q0" + os.urandom(4).hex()
        self.remembered: dict[str, str] = {"unique": self.unique}
        self.secrets_used: set[str] = set()

    def fill(self, value: T) -> T:
        return map_texts(value, lambda text: REFERENCE.sub(self._value, text))

    def _value(self, match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if match[2] in self.remembered:
            return self.remembered[match[2]]
        if today := TODAY.fullmatch(match[2]):
            now = (self.clock or datetime.now(self._zone)).astimezone(self._zone)
            return (now + timedelta(days=int(today[1] or 0))).strftime(today[2] or "%Y-%m-%d")
        if not (name := environment_name(match[2])):
            raise GatesError(f"no step has kept a value `{match[0]}`")
        if is_secret_name(name):
            self._secrets.add(os.environ[name])
        self.secrets_used |= {os.environ[name]} & self._secrets.values
        return os.environ[name]


def picked(text: str, pattern: str | None) -> str | None:
    """The pattern's first group or else its match, or with no pattern all of the text."""
    if not pattern:
        return text
    match = re.search(pattern, text)
    return match[1 if match.groups() else 0] if match else None
