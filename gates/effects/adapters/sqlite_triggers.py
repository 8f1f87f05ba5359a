"""The triggers that copy each change of an SQLite table into a log. They roll back with the change."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gates.effects.adapters.tables import quoted

LOG = "_gates_effects"
_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|\w+|.""", re.S)


@dataclass(frozen=True)
class Table:
    """A logged row is the rowid, or NULL, and then the columns."""

    name: str
    columns: tuple[str, ...]
    rowid: str | None  # a name for it that no column hides
    key: tuple[str, ...]
    generated: frozenset[str]
    booleans: frozenset[str]
    primary_key: tuple[str, ...]  # without one, SQLite numbers the rows from 1

    def cells(self, prefix: str = "") -> str:
        rowid = prefix + self.rowid if self.rowid else "NULL"
        return ", ".join([rowid, *(prefix + quoted(column) for column in self.columns)])

    def key_of(self, row: Sequence[Any]) -> tuple[Any, ...]:
        return (row[0],) if self.rowid else tuple(row[1 + self.columns.index(name)] for name in self.key)

    def fields(self, row: Sequence[Any]) -> dict[str, Any]:
        fields = {
            c: v.hex() if isinstance(v, bytes) else v for c, v in zip(self.columns, row[1:], strict=True)
        }
        return fields | {name: bool(fields[name]) for name in self.booleans if fields[name] in (0, 1)}


def describe(db: sqlite3.Connection, name: str, without_rowid: bool) -> Table:
    info = db.execute("SELECT name, type, pk, hidden FROM pragma_table_xinfo(?)", [name]).fetchall()
    free = [alias for alias in ("_rowid_", "rowid", "oid") if all(row[0].lower() != alias for row in info)]
    rowid = None if without_rowid else free[0]
    primary_key = tuple(row[0] for row in info if row[2])
    return Table(
        name,
        tuple(row[0] for row in info),
        rowid,
        (rowid,) if rowid else primary_key,
        frozenset(row[0] for row in info if row[3]),
        frozenset(row[0] for row in info if row[1].upper().startswith("BOOL")),
        primary_key,
    )


def log_table(tables: Sequence[Table]) -> str:
    width = 1 + max((len(table.columns) for table in tables), default=0)
    return f"CREATE TABLE {LOG} (seq INTEGER PRIMARY KEY, tbl, op, {_slots(width)})"


def triggers(db: sqlite3.Connection, table: Table, number: int) -> Iterator[str]:
    """REPLACE fires no delete trigger, so each write is preceded by the rows that it conflicts with."""
    name, into = quoted(table.name), f"INSERT INTO {LOG} (tbl, op, {_slots(1 + len(table.columns))})"
    start = f"INSERT INTO {LOG} (tbl, op) VALUES ({number}, 'start');"
    conflicts = "".join(
        f"{into} SELECT {number}, 'conflict', {table.cells()} FROM {name} WHERE {condition};"
        for condition in _conflicts(db, table)
    )

    def log(op: str, row: str) -> str:
        return f"{into} VALUES ({number}, '{op}', {table.cells(row + '.')});"

    bodies = {
        "BEFORE INSERT": start + conflicts,
        "BEFORE UPDATE": start + conflicts,
        "AFTER INSERT": log("INSERT", "NEW"),
        "AFTER UPDATE": log("old", "OLD") + log("UPDATE", "NEW"),
        "AFTER DELETE": log("DELETE", "OLD"),
    }
    for index, (event, body) in enumerate(bodies.items()):
        yield f"CREATE TRIGGER {LOG}_{number}_{index} {event} ON {name} BEGIN {body} END"


def _conflicts(db: sqlite3.Connection, table: Table) -> Iterator[str]:
    if table.rowid:
        yield f"{table.rowid} = NEW.{table.rowid}"
    new = ", ".join(f"NEW.{quoted(column)} AS {quoted(column)}" for column in table.columns)
    new = f"(SELECT {new}) AS {quoted(table.name)}"
    for (index,) in db.execute(
        'SELECT name FROM pragma_index_list(?) WHERE "unique"', [table.name]
    ).fetchall():
        keys = db.execute("SELECT name, coll FROM pragma_index_xinfo(?) WHERE key", [index]).fetchall()
        sql = db.execute(
            "SELECT sql FROM sqlite_master WHERE name = ? AND type = 'index'", [index]
        ).fetchone()
        terms, where = _index_parts(sql[0]) if sql and sql[0] else ([""] * len(keys), "")
        tests = [
            f"{quoted(column)} = NEW.{quoted(column)} COLLATE {quoted(collation)}"
            if column
            else f"({term}) = (SELECT {term} FROM {new})"
            for (column, collation), term in zip(keys, terms, strict=True)
        ]
        yield " AND ".join(tests + ([f"({where})", f"(SELECT {where} FROM {new})"] if where else []))


def _index_parts(sql: str) -> tuple[list[str], str]:
    """The terms of a CREATE INDEX and its condition, which no pragma gives."""
    tokens = [" " if token.startswith(("--", "/*")) else token for token in _TOKEN.findall(sql)]
    terms, depth, first = [""], 0, tokens.index("(")
    for end in range(first + 1, len(tokens)):
        depth += (tokens[end] == "(") - (tokens[end] == ")")
        if depth < 0:
            break
        if tokens[end] == "," and not depth:
            terms.append("")
        else:
            terms[-1] += tokens[end]
    where = "".join(tokens[end + 1 :]).strip()[len("WHERE") :]
    return [re.sub(r"(?i)\b(ASC|DESC)\s*$", "", term) for term in terms], where


def _slots(width: int) -> str:
    return ", ".join(f"c{index}" for index in range(width))
