"""What an adapter captures."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gates.formats import textfile


@dataclass(frozen=True)
class Record:
    """One effect. A schema or a fixture is held against `fields` alone."""

    type: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    about: Mapping[str, Any] = field(default_factory=dict)  # where it went, such as its table; always shown
    details: Mapping[str, Any] = field(default_factory=dict)  # for a prediction that asks; never shown
    aliases: tuple[str, ...] = ()  # other types that predict it
    key: tuple[str, ...] = ()  # the columns that tell its row from others
    changed: Mapping[str, Any] | None = None  # by an update, with the new values; each must be predicted
    ignored: tuple[str, ...] = ()  # the noise in it, as `table` or `table.column`
    is_noise: bool = False  # all of it: it may be predicted, and need not be

    @property
    def shown(self) -> dict[str, Any]:
        about = {f"${key}" if key in self.fields else key: value for key, value in self.about.items()}
        return {**about, **self.fields}

    @functools.cached_property
    def view(self) -> dict[str, Any]:
        """All that a prediction can name."""
        return in_front_of({"type": self.type, **self.details, **self.about}, self.fields)

    def __getitem__(self, key: str) -> Any:
        return self.view[key]


Captured = dict[str, list[Record]]  # by service


def in_front_of(others: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """A field hides anything else of its name, which `$name` still reaches."""
    return {**others, **{f"${key}": value for key, value in others.items()}, **fields}


def without_noise(records: Iterable[Record]) -> list[Record]:
    return [record for record in records if not record.is_noise]


@dataclass(frozen=True)
class Reply:
    """What a command answered: an HTTP status, or OK or ERR."""

    status: int | str
    body: Any
    cookies: tuple[str, ...] = ()  # `name=value`
    headers: Mapping[str, str] = field(default_factory=dict)  # by their names in lower case
    text: str = ""  # what a person reads: a page without its markup, or else the whole body
    asks_to_sign_in: bool = False  # it redirects to a login page, to come back afterwards

    @property
    def is_success(self) -> bool:
        if self.asks_to_sign_in:
            return False
        return self.status < 400 if isinstance(self.status, int) else self.status == "OK"


def decoded(content: bytes | str) -> Any:
    """The JSON value that it holds, or else its text."""
    text = content if isinstance(content, str) else textfile.decode(content)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def encoded(value: Any) -> Any:
    """A block or a list as JSON text, for a place that holds only plain values."""
    return json.dumps(value) if isinstance(value, dict | list) else value
