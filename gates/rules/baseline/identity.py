"""What tells a breach that has moved from a new one like it."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Hashable
from pathlib import Path

from gates.baseline.pairing import Likeness
from gates.findings import finding_id
from gates.rules.baseline.entries import Entry
from gates.rules.checks.judging import Breach
from gates.rules.checks.source import Source
from gates.rules.checks.statements import Statements

_LAYOUT = re.compile(r"""[\s,;()'"\\]+""")  # what formatters add, remove and swap
_LINE, _STATEMENT, _ABOVE, _BELOW = range(4)  # the places in an entry's `digests`


class Identity:
    def __init__(self, root: Path, listed: Collection[str]) -> None:
        self._root, self._listed = root, listed
        self._statements = functools.lru_cache(maxsize=8)(self._read)
        self._scopes = functools.cache(lambda path: self._statements(path).scopes())

    def entry(self, breach: Breach) -> Entry:
        """The breach as the baseline would hold it."""
        rule, hit = breach.check.rule.id, breach.hit
        if not hit.path:
            return Entry(rule, lacks=hit.lacks)
        lines = self._statements(hit.path)
        if not hit.line:  # a whole file is known again, under another name, by its first and last statement
            ends = lines.neighbour(0, 1), lines.neighbour(lines.count + 1, -1)
            digests = ["", "", *(_digest(lines, lines.statement(line)) if line else "" for line in ends)]
            return Entry(rule, hit.path, lacks=hit.lacks, digests=":".join(digests))

        statement, scope = lines.statement(hit.line), lines.scope(hit.line)
        digests = [_digest(lines, lines.wrapped(hit.line)), _digest(lines, statement)]
        for line in (lines.neighbour(statement[0], -1), lines.neighbour(statement[-1], 1)):
            # What lies outside its definition does not move with it.
            is_beside = line and lines.scope(line).startswith(scope)
            digests.append(_digest(lines, lines.statement(line)) if is_beside else "")
        return Entry(rule, hit.path, scope, hit.quoted, hit.lacks, ":".join(digests))

    def likenesses(self) -> list[Likeness[Entry]]:
        """The text must be the same. So must the place, unless something shows that the breach has moved."""
        places: list[Likeness[Entry]] = [
            Likeness(lambda entry: (entry.path, entry.within, _neighbours(entry))),
            Likeness(lambda entry: (entry.path, entry.within)),
            Likeness(_neighbours, _came_with_its_neighbours),
            Likeness(lambda entry: None, self._came_with_its_home),
        ]
        # Wrapping changes a line and not its statement. Another row in a table does the opposite.
        return [
            Likeness(functools.partial(_key, text, place.key), place.fits)
            for place in places
            for text in (_STATEMENT, _LINE)
        ]

    def _came_with_its_home(self, old: Entry, new: Entry) -> bool:
        """Its file or definition is gone from where it was, so that may have been renamed or moved."""
        if not old.path:
            return False
        if old.path in self._listed and (not old.within or old.within in self._scopes(old.path)):
            return False
        if _neighbours(old) == _neighbours(new) or (old.within and old.within == new.within):
            return True
        shared = set(_neighbours(old)) & set(_neighbours(new)) - {""}
        return bool(old.source and shared)

    def _read(self, path: str) -> Statements:
        try:
            return Source.read(self._root, path).statements
        except OSError:  # `require_file` also covers what is too large to read
            return Statements(path, "")


def _key(text: int, place: Callable[[Entry], Hashable], entry: Entry) -> Hashable:
    return entry.lacks, entry.digests.split(":")[text], place(entry)


def _neighbours(entry: Entry) -> tuple[str, str]:
    digests = entry.digests.split(":")
    return digests[_ABOVE], digests[_BELOW]


def _came_with_its_neighbours(old: Entry, new: Entry) -> bool:
    return bool(old.source) and all(_neighbours(old))


def _digest(statements: Statements, lines: range) -> str:
    return finding_id(_LAYOUT.sub("", statements.text(lines)))[:8]
