"""What SQL databases share: one journal of changes, whose tables are divided among services."""

from __future__ import annotations

import contextlib
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gates.effects.adapters import Adapter, Place, Record, Unsupported, columns
from gates.effects.adapters.cleanup import CleanupOnKill
from gates.effects.adapters.records import decoded
from gates.effects.model import Pattern
from gates.errors import Inconclusive, suggestion


@dataclass(frozen=True)
class Change:
    action: str
    table: str
    row: Mapping[str, Any] = field(default_factory=dict)
    old: Mapping[str, Any] | None = None  # of an update


class NetChanges:
    """The net effect on each table, in the database's own form of a row. Undoing it needs no order."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, Hashable]] = Counter()

    def note(self, table: str, old: Hashable, new: Hashable) -> None:
        for row, step in ((old, -1), (new, 1)):
            if row is not None:
                self._counts[table, row] += step

    def added(self) -> list[tuple[str, Any]]:
        return list((+self._counts).elements())

    def removed(self) -> list[tuple[str, Any]]:
        return list((-self._counts).elements())


class Journal(ABC):
    errors: tuple[type[Exception], ...]

    @abstractmethod
    def columns(self) -> Mapping[str, Sequence[str]]:
        """Of each table."""

    @abstractmethod
    def key(self, table: str) -> Sequence[str]:
        """The columns of its primary key, if it has one and is still there."""

    @abstractmethod
    def changes(self) -> list[Change]:
        """Those committed since the last call."""

    @abstractmethod
    def insert(self, table: str, row: Mapping[str, Any], *, silent: bool) -> None:
        """Its own change is left out of `changes`; if `silent`, so are those of the triggers that it fires."""

    @abstractmethod
    def select(self, table: str, equal: Mapping[str, str | int]) -> list[Mapping[str, Any]]:
        """At least the rows that have these values."""

    @abstractmethod
    def undo(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...


class Tables(Adapter):
    """One service's share of a journal. The first service of a database also resets and closes it."""

    _journal: Journal | None = None
    _cleanup: CleanupOnKill | None = None
    _close_failed = False

    @abstractmethod
    def identify(self, place: Place) -> Hashable: ...

    @abstractmethod
    def connect(self, place: Place) -> Journal: ...

    def open(self, place: Place) -> None:
        self._place, self._pending = place, list[Change]()
        self._peers: list[Tables] = place.shared.setdefault(self.identify(place), [])
        self._peers.append(self)
        if self is self._peers[0] and not place.temporary:
            self._cleanup = CleanupOnKill(self.service, place)
        self._journal = self._peers[0]._journal or self.connect(place)
        if any(peer._place.disposable != place.disposable for peer in self._peers):
            raise Inconclusive(
                "it shares a database with another service; mark both `disposable`, or neither"
            )

    def drain(self) -> list[Record]:
        with self._using() as journal:
            for change in journal.changes():
                self._owner(change.table)._pending.append(change)
        taken, self._pending = self._pending, []
        return [self._record(change) for change in taken]

    def reset(self) -> bool:
        with self._using() as journal:
            return self is not self._peers[0] or journal.undo()

    def close(self) -> None:
        try:
            if self._journal and self is self._peers[0]:
                with self._using() as journal:
                    is_retry, self._close_failed = self._close_failed, True
                    (self.connect(self._place) if is_retry else journal).close()
                    self._journal = None
        finally:
            if self._cleanup:
                self._cleanup.cancel()

    def seed(self, type: str | None, values: Mapping[str, Any]) -> None:
        self._insert(type, values, silent=True)

    def deliver(self, type: str, values: Mapping[str, Any]) -> None:
        self._insert(type, values, silent=False)

    def _insert(self, type: str | None, values: Mapping[str, Any], *, silent: bool) -> None:
        with self._using() as journal:
            table, row = self._table(journal, type, values)
            service, names = self.service, journal.columns()[table]
            if service.data_field:
                row = {service.data_field: row, **{name: row[name] for name in names if name in row}}
            if service.type_field and type:
                row[service.type_field] = type
            for name in row.keys() - set(names):
                raise Inconclusive(f"the table {table} has no column `{name}`; {suggestion(name, names)}")
            journal.insert(table, row, silent=silent)

    def stored(self, wanted: Sequence[Pattern]) -> list[Record]:
        asked: dict[str, list[tuple[str | None, dict[str, Any]]]] = {}
        with self._using() as journal:
            for pattern in wanted:
                values = pattern.values if isinstance(pattern.values, dict) else {}
                table, row = self._table(journal, pattern.type, values)
                asked.setdefault(table, []).append((pattern.type, row))
            found = []
            for table, askers in asked.items():
                names = () if self.service.type_field else tuple(type for type, _ in askers if type)
                filters = () if self.service.data_field else journal.columns()[table]
                for fields in journal.select(table, _common([row for _, row in askers], filters)):
                    record = self._record(Change("INSERT", table, fields))
                    found.append(
                        Record(names[0], record.fields, record.about, {}, names) if names else record
                    )
        return found

    @contextlib.contextmanager
    def _using(self) -> Iterator[Journal]:
        assert self._journal
        try:
            yield self._journal
        except self._journal.errors as error:
            raise Inconclusive(str(error).strip()) from None

    def _owner(self, table: str) -> Tables:
        """A table that no service takes still belongs to one, or its writes would go unseen."""
        named = (peer for peer in self._peers if table in peer.service.tables)
        rest = (peer for peer in self._peers if not peer.service.tables)
        return next(named, None) or next(rest, self._peers[0])

    def _record(self, change: Change) -> Record:
        fields, type = dict(change.row), change.action
        aliases: tuple[str, ...] = ("UPSERT",) if type in ("INSERT", "UPDATE") else ()
        if type == "INSERT" and (event := fields.get(self.service.type_field or "")):
            type, aliases = str(event), ("INSERT",)
        details = {"action": change.action, "old": change.old}
        changed = None if change.old is None else columns.changed(change.old, change.row)
        data = fields.get(self.service.data_field or "")
        if isinstance(data, str):
            data = decoded(data)
        if isinstance(data, dict):
            fields, details = data, {**fields, **details}
            if changed:  # a prediction names the data's keys as it names columns
                changed |= changed.pop(self.service.data_field or "", {})
        key = tuple(self._journal.key(change.table)) if self._journal else ()
        record = Record(type, fields, {"table": change.table}, details, aliases, key, changed)
        return columns.marking_noise(record, self.service.ignore)

    def _table(
        self, journal: Journal, type: str | None, values: Mapping[str, Any]
    ) -> tuple[str, dict[str, Any]]:
        """The table that a record names, and its other values."""
        row = dict(values)
        own = [table for table in journal.columns() if self._owner(table) is self]
        name = row.pop("$table", None) or self.service.records.get(type or "")
        if not name and row.get("table") in own:
            name = row.pop("table")
        alike = [table for table in own if _stem(table) == _stem(type or "")]
        for choices in ([name] if name else [], alike, self.service.tables or own):
            if len(choices) == 1 and choices[0] in own:
                return choices[0], row
            if name:
                break
        fix = f"name it with `table:`, or under the service's `records`; {suggestion(str(name or type), own)}"
        raise Unsupported(f"no table is known for {name or type or 'this record'}; {fix}")


def _stem(name: str) -> str:
    """OrderLineRow, order_line and order_lines are one."""
    letters = re.sub(r"[\W_]", "", re.sub(r"(?<=.)(Row|Record)$", "", name)).lower()
    return re.sub(r"(ies|y|e?s|e)$", "", letters.replace("sses", "ss"))


def _common(rows: list[dict[str, Any]], names: Iterable[str]) -> dict[str, str | int]:
    first = {name: rows[0][name] for name in names if type(rows[0].get(name)) in (str, int)}
    return {name: value for name, value in first.items() if all(row.get(name) == value for row in rows)}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
