"""A fault in the rows of a list that flows add to is one defect, however many rows there are by then.

Cells share an app, so that number differs from run to run. A list is taken for data only when the accepted run
showed it to be. The rows of any other list were written one by one, and each faulty one counts.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..results import surroundings
from ..results.model import AppFinding, FlowResult, Sighting
from ..results.records import Surroundings
from . import occurrence_pairs
from .baseline_file import Accepted

SoundRows = dict[str, int]  # by mark, how many of the elements that bear it have no fault


def observed(flows: Sequence[FlowResult]) -> dict[str, SoundRows]:
    """By a finding's title, the marks that are in such lists, with the fewest sound rows that any cell saw."""
    around: dict[str, dict[str, Surroundings]] = {}
    fewest: dict[tuple[str, str], int] = {}
    for finding in (finding for flow in flows for finding in flow.findings if _counts_rows(finding)):
        for cell, marks in finding.sighting.surroundings.items():
            around[finding.title] = surroundings.joined(around.get(finding.title, {}), marks)
            for mark in marks:
                sound = max(_sound_rows(finding.sighting, cell, mark), 0)
                fewest[finding.title, mark] = min(sound, fewest.get((finding.title, mark), sound))
    return {
        title: {mark: fewest[title, mark] for mark in marks if marks[mark]["is_data"]}
        for title, marks in around.items()
    }


def noted(entry: Accepted, lists: SoundRows) -> Accepted:
    """The entry with these lists. What earlier runs showed of them still holds."""
    growing = dict(entry.growing)
    for mark in lists:
        growing[mark] = min(lists[mark], growing.get(mark, lists[mark]))
    return replace(entry, growing=growing)


def with_mended_rows(entry: Accepted, seen: Sighting) -> SoundRows:
    """The entry's `growing`, in which the accepted rows that have lost the fault must now stay sound."""
    return {
        mark: sound + min((_mended(entry, seen, cell, mark) for cell in seen.counts), default=0)
        for mark, sound in entry.growing.items()
    }


def without_added_rows(seen: Sighting, entry: Accepted) -> Sighting:
    """As if the entry's growing lists were as long as when it was accepted.

    A fault that has spread to other rows leaves fewer sound ones, and is counted in full.
    """
    counts, elements = dict(seen.counts), {cell: dict(marks) for cell, marks in seen.elements.items()}
    for cell, marks in seen.surroundings.items():
        for mark in entry.growing.keys() & marks.keys():
            allowed = entry.allowance(cell, seen)[mark]
            added = elements[cell][mark] - allowed
            must_be_sound = entry.growing[mark] + _mended(entry, seen, cell, mark)
            if allowed and added > 0 and _sound_rows(seen, cell, mark) >= must_be_sound:
                elements[cell][mark] -= added
                counts[cell] -= added
    return replace(seen, counts=counts, elements=elements)


def _counts_rows(finding: AppFinding) -> bool:
    """All that overflows a page counts as one anyway."""
    return finding.rule.startswith("a11y:")


def _sound_rows(seen: Sighting, cell: str, mark: str) -> int:
    return seen.surroundings[cell][mark]["peers"] - seen.elements[cell][mark]


def _mended(entry: Accepted, seen: Sighting, cell: str, mark: str) -> int:
    now = seen.rows.get(cell, {}).get(mark)
    accepted = entry.rows.get(entry.standing_for(cell), {}).get(mark, {})
    return len(occurrence_pairs.mended(accepted, now)) if now else 0
