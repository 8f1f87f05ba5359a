"""A fault in the rows of a list that flows add to is one defect, however many rows there are by then.

Cells share an app, so that number differs from run to run. A list is taken for data only when the accepted run
showed it to be. The rows of any other list were written one by one, and each faulty one counts.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ..results.model import AppFinding, Sighting
from ..results.records import viewport_of
from .baseline_file import Accepted, GrowingList
from .observed_lists import Lists, ListView, innermost, views


@dataclass(frozen=True)
class Spread:
    cell: str
    mark: str
    row: str  # its name


def _views_of(entry: Accepted, seen: Sighting) -> list[ListView]:
    return [view for view in views(seen) if view.mark in entry.growing]


def _copy_of_elements(seen: Sighting) -> dict[str, dict[str, int]]:
    return {cell: dict(marks) for cell, marks in seen.elements.items()}


def noted(entry: Accepted, lists: Lists, seen: Sighting) -> Accepted:
    """The entry with these lists, and with the fault accepted in the rows where it is `seen`.

    A list that it has already takes in no further texts, so that other data leaves the file as it is.
    """
    growing = {**lists, **entry.growing}
    for mark in lists:
        growing[mark] = replace(growing[mark], sound=min(lists[mark].sound, growing[mark].sound))
    for view in views(seen):
        if known := growing.get(view.mark):
            texts = tuple(text for text in known.sound_texts if text not in view.faulty_names)
            growing[view.mark] = replace(known, sound_texts=texts)
    return replace(entry, growing=growing)


def with_mended_rows(entry: Accepted, seen: Sighting) -> dict[str, GrowingList]:
    """The entry's `growing`, in which the accepted rows that have lost the fault must now stay sound."""
    growing = dict(entry.growing)
    for view in _views_of(entry, seen):
        mended = set(map(innermost, view.mended_names(entry)))
        texts = mended.union(growing[view.mark].sound_texts)
        growing[view.mark] = replace(growing[view.mark], sound_texts=tuple(sorted(texts)))
    return growing


def at_accepted_length(seen: Sighting, entry: Accepted) -> Sighting:
    """As if the entry's growing lists were as long as when it was accepted.

    A fault that has spread to other rows leaves fewer sound ones, and is counted in full.
    """
    counts, elements = dict(seen.counts), _copy_of_elements(seen)
    for view in _views_of(entry, seen):
        allowed = entry.allowance(view.cell, seen)[view.mark]
        added = elements[view.cell][view.mark] - allowed
        must_be_sound = entry.growing[view.mark].sound + len(view.mended_names(entry))
        if allowed and (added < 0 or view.sound_count >= must_be_sound):
            elements[view.cell][view.mark] -= added
            # Marks that different steps showed are not all in one count, so it never rises past the accepted one.
            ceiling = max(counts[view.cell], entry.allowed(view.cell))
            counts[view.cell] = min(counts[view.cell] - added, ceiling)
    return replace(seen, counts=counts, elements=elements)


def with_others_lists(
    entry: Accepted | None, finding: AppFinding, accepted: Iterable[Accepted]
) -> Accepted | None:
    """The flow's entry, with the page's growing lists from any flow and zone.

    Whether a cell finds the rows that another adds depends only on which of them is first.
    """
    for other in accepted:
        if other.describes(finding):
            for view in _views_of(other, finding.sighting):
                viewports = {
                    viewport_of(cell) for cell, marks in other.elements.items() if view.mark in marks
                }
                if viewport_of(view.cell) in viewports:
                    empty = replace(other, occurrences={}, elements={}, rows={}, growing={})
                    entry = _with_list(entry or empty, view, other.growing[view.mark])
    return entry


def _with_list(entry: Accepted, view: ListView, growing: GrowingList) -> Accepted:
    cell = entry.standing_for(view.cell)
    if view.mark not in entry.elements.get(cell, {}):
        occurrences = {**entry.occurrences, cell: entry.allowed(cell) + 1}
        elements = {**entry.elements, cell: {**entry.elements.get(cell, {}), view.mark: 1}}
        entry = replace(entry, occurrences=occurrences, elements=elements)
    return replace(entry, growing={view.mark: growing, **entry.growing})


def with_rows_to_come(seen: Sighting, entry: Accepted, gone: Collection[str]) -> Sighting:
    """A cell that found no faulty row in a growing list may have come too early. The `gone` marks are fixed."""
    counts, elements = dict(seen.counts), _copy_of_elements(seen)
    for cell, marks in entry.elements.items():
        for mark in (entry.growing.keys() & marks.keys()).difference(gone, elements.get(cell, ())):
            elements.setdefault(cell, {})[mark] = marks[mark]
            counts[cell] = counts.get(cell, 0) + marks[mark]
    return replace(seen, counts=counts, elements=elements)


def spread(entry: Accepted, seen: Sighting) -> Spread | None:
    """Which row has the fault now, that was without it. No count shows this when rows come and go."""
    for view in _views_of(entry, seen):
        names = view.faulty_names.intersection(entry.growing[view.mark].sound_texts)
        if names and not view.has_shifted_stripes(entry):
            return Spread(view.cell, view.mark, min(names))
    return None


def may_be_added_rows(entry: Accepted, seen: Sighting) -> bool:
    """What is not accepted is in rows that a flow typed, and the accepted run did not show that of their list."""
    return any(
        view.holds_typed_text
        and view.mark not in entry.growing
        and view.mark in entry.pair(view.cell, seen).unaccepted
        for view in views(seen)
    )
