"""The committed file of accepted findings."""

from __future__ import annotations

import dataclasses
import datetime
import json
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gates.baseline import file, terms
from gates.baseline.terms import Day
from gates.findings import Severity
from gates.formats import textfile
from gates.reports.wording import printable
from gates.schema import Shape, key

from ..results.model import AppFinding, Sighting
from ..results.records import uncrossed
from ..settings import Count
from . import occurrence_pairs

VERSION = 2  # version 1 has no entry for every flow, and no `growing`
EVERY_FLOW = "*"

RowNames = dict[str, dict[str, str]]  # by mark, the name of the row at each place


def named_rows(seen: Sighting, cell: str) -> RowNames:
    """The faulty rows of a cell that have a name, as the baseline keeps them."""
    named = {}
    for mark, rows in seen.rows.get(cell, {}).items():
        names = {place: one_line(name) for place, name in rows["faulty"].items() if name}
        if names:
            named[mark] = names
    return named


@dataclass(frozen=True)
class GrowingList(Shape):
    """A list that flows add to, so that its faulty rows are not counted."""

    sound: Count = key("How many of its rows are without the fault.")
    sound_texts: tuple[str, ...] = key("The texts that tell those rows from the others.", ())


@dataclass(frozen=True)
class SharedElement(Shape):
    """Where an element that several pages were seen to have is known."""

    pages: tuple[str, ...] = key("The pages on which it was accepted.", ())
    texts: tuple[str, ...] = key("Elsewhere, it is known by one of these beside it.", ())
    everywhere: bool = key("It is known on any page.", False)
    not_in: tuple[str, ...] = key("The flows that did not show it. In them, only its texts count.", ())

    def is_on(self, flow: str, page: str, texts: Collection[str]) -> bool:
        is_expected = flow not in self.not_in and (self.everywhere or page in self.pages)
        return is_expected or not set(self.texts).isdisjoint(texts)


@dataclass(frozen=True)
class Accepted(Shape):
    id: str = key("The finding's id.")
    flow: str = key("The flow that shows it, or `*` for a site-wide defect in any flow.")
    rule: str = key("Its rule.")
    severity: Severity = key("Its severity.")
    title: str = key("Its title.")
    occurrences: dict[str, Count] = key("How many are accepted in each cell.")
    elements: dict[str, dict[str, Count]] = key("In each cell, how many of each mark are accepted.", {})
    rows: dict[str, dict[str, dict[str, str]]] = key(
        "In each cell, for each mark in a list, the places and names of its rows.", {}
    )
    growing: dict[str, GrowingList] = key("For each mark in a list that flows add to, its sound rows.", {})
    shared: dict[str, SharedElement] = key(
        "For each mark that was seen on several pages, where it is known.", {}
    )
    reason: str | None = key("Why it is accepted.", None)
    expires: Day | None = key("The last day on which it is accepted, in UTC.", None)

    @property
    def marks(self) -> set[str]:
        """Of any cell."""
        return {mark for marks in self.elements.values() for mark in marks}

    def describes(self, finding: AppFinding) -> bool:
        """What a reviewer reads must be what is excused, so the id alone is not enough."""
        said = (self.rule, self.severity, self.title)
        return said == (finding.rule, finding.severity, one_line(finding.title))

    def allowed(self, cell: str) -> int:
        return self.occurrences.get(self.standing_for(cell), 0)

    def allowance(self, cell: str, seen: Sighting) -> Counter[str]:
        """How many of each mark are accepted."""
        own, now = self.standing_for(cell), seen.rows.get(cell, {})
        counts, rows = Counter(self.elements.get(own, {})), self.rows.get(own, {})
        for mark in rows.keys() & now.keys():
            counts[mark] = occurrence_pairs.share(counts[mark], rows[mark], now[mark])
        return +counts

    def pair(self, cell: str, seen: Sighting) -> occurrence_pairs.Pairing:
        return occurrence_pairs.paired(self.allowance(cell, seen), Counter(seen.elements.get(cell, {})))

    def growth(self, seen: Sighting) -> str | None:
        for cell, count in seen.counts.items():
            if count > self.allowed(cell):
                return f"has grown from {self.allowed(cell)} to {count} in {cell}"
        return None

    def move(self, seen: Sighting) -> str | None:
        """Where it now is, that was not accepted."""
        for cell in seen.elements:
            for mark in self.pair(cell, seen).unaccepted:
                known = set(self.rows.get(self.standing_for(cell), {}).get(mark, {}).values())
                names = named_rows(seen, cell).get(mark, {}).values()
                row = next((f' in the row "{name}"' for name in names if name not in known), "")
                return f"is now on `{mark}`{row} in {cell}, which is not accepted"
        return None

    def standing_for(self, cell: str) -> str:
        """A cell of `--cross` may show what its browser's zone shows."""
        return cell if cell in self.occurrences else uncrossed(cell)

    def has_expired(self, today: datetime.date) -> bool:
        return terms.has_expired(self.expires, today)


@dataclass(frozen=True)
class BaselineFile(Shape):
    """The findings that `gates qa accept` has accepted."""

    version: int = key("The format's version.")
    findings: tuple[Accepted, ...] = key("Sorted by flow, rule and title.")


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def load(path: Path) -> dict[str, Accepted] | None:
    """By id. None if there is no such file."""
    if not path.exists():
        return None
    written, document = file.parse(textfile.read(path), path, BaselineFile, VERSION)
    accepted: dict[str, Accepted] = {}
    for index, entry in enumerate(written.findings):
        if accepted.setdefault(entry.id, entry) != entry:
            raise document.error(("findings", index, "id"), f"`{entry.id}` is listed twice; keep one")
    return accepted


def _tidied(value: Any) -> Any:
    """With its keys sorted, and without the lists that are empty."""
    if not isinstance(value, dict):
        return value
    return {name: _tidied(value[name]) for name in sorted(value) if value[name] != ()}


def write(path: Path, accepted: Iterable[Accepted]) -> None:
    """Everything is sorted, so that a change to the file is a small diff."""
    entries = []
    for entry in sorted(accepted, key=lambda entry: (entry.flow, entry.rule, entry.title, entry.id)):
        values = dataclasses.asdict(entry)
        entries.append({name: _tidied(value) for name, value in values.items() if value not in (None, {})})
    # A file that needs nothing newer stays readable for those who have not upgraded.
    version = VERSION if any(entry["flow"] == EVERY_FLOW or "growing" in entry for entry in entries) else 1
    file.write(path, json.dumps({"version": version, "findings": entries}, indent=2, ensure_ascii=False))
