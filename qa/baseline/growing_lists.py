"""A fault in the rows of a list that flows add to is one defect, however many rows there are by then.

Cells share an app, so that number differs from run to run. A list is taken for data only when the accepted run
showed it to be. The rows of any other list were written one by one, and each faulty one counts.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..results.model import FlowResult, Sighting
from ..results.occurrences import WITHIN
from . import occurrence_pairs
from .baseline_file import Accepted, GrowingList, named_rows, one_line

Lists = Mapping[str, GrowingList]  # by mark


@dataclass(frozen=True)
class _View:
    """One cell's view of the rows that bear a mark."""

    seen: Sighting
    cell: str
    mark: str

    @property
    def length(self) -> int:
        return self.seen.surroundings[self.cell][self.mark]["peers"]

    @property
    def holds_typed_text(self) -> bool:
        return self.seen.surroundings[self.cell][self.mark]["is_data"]

    @property
    def sound_count(self) -> int:
        return max(self.length - self.seen.elements[self.cell][self.mark], 0)

    @property
    def sound_texts(self) -> set[str]:
        rows = self.seen.rows.get(self.cell, {}).get(self.mark)
        return set(map(one_line, rows["sound"])) if rows else set()

    @property
    def faulty_names(self) -> set[str]:
        """Of the innermost rows. A row around them may hold sound ones too."""
        names = named_rows(self.seen, self.cell).get(self.mark, {}).values()
        return {name.rpartition(WITHIN)[2] for name in names}

    @property
    def is_striped(self) -> bool:
        """Every second row has the fault, so a row gains or loses it when another is added above."""
        rows = self.seen.rows.get(self.cell, {}).get(self.mark)
        places = [int(place.rpartition(".")[2]) for place in rows["faulty"]] if rows else []
        return len({place % 2 for place in places}) == 1 and len(places) >= max(self.length // 2, 2)

    def mended_names(self, entry: Accepted) -> set[str]:
        now = self.seen.rows.get(self.cell, {}).get(self.mark)
        accepted = entry.rows.get(entry.standing_for(self.cell), {}).get(self.mark, {})
        return occurrence_pairs.mended(accepted, now) if now else set()


def _views(seen: Sighting) -> Iterator[_View]:
    for cell, marks in seen.surroundings.items():
        for mark in marks:
            yield _View(seen, cell, mark)


def _views_of(entry: Accepted, seen: Sighting) -> list[_View]:
    return [view for view in _views(seen) if view.mark in entry.growing]


def observed(flows: Sequence[FlowResult]) -> Mapping[str, Lists]:
    """By a finding's title, the lists that this run shows to be data."""
    views: dict[tuple[str, str], list[_View]] = {}
    data = set()
    for flow in flows:
        for finding in flow.findings:
            if finding.rule.startswith("a11y:"):  # all that overflows a page counts as one anyway
                data |= {(finding.title, mark) for mark in _marks_in_data(flow, finding.sighting)}
                for view in _views(finding.sighting):
                    views.setdefault((finding.title, view.mark), []).append(view)

    lists: dict[str, dict[str, GrowingList]] = {}
    for title, mark in data:
        every_view = views[title, mark]
        sound = {text for view in every_view for text in view.sound_texts}
        faulty = {name for view in every_view for name in view.faulty_names}
        fewest = min(view.sound_count for view in every_view)
        lists.setdefault(title, {})[mark] = GrowingList(fewest, tuple(sorted(sound - faulty)))
    return lists


def _marks_in_data(flow: FlowResult, seen: Sighting) -> set[str]:
    """Those in rows that hold what a flow typed, or in a list whose length differs after the very same steps.

    Other differences in length show nothing: a hand-written list may have more rows for a member, on another
    product's page, on a wider screen, or after a click on More.
    """
    viewports = {each.cell: each.viewport for each in flow.cells if each.cell in flow.completed}
    lengths: dict[tuple[str, str], set[int]] = {}
    marks = set()
    for view in _views(seen):
        if view.holds_typed_text:
            marks.add(view.mark)
        if view.cell in viewports:
            lengths.setdefault((view.mark, viewports[view.cell]), set()).add(view.length)
    return marks | {mark for (mark, _), each in lengths.items() if len(each) > 1}


def noted(entry: Accepted, lists: Lists, seen: Sighting) -> Accepted:
    """The entry with these lists, and with the fault accepted in the rows where it is `seen`.

    A list that it has already takes in no further texts, so that other data leaves the file as it is.
    """
    growing = {**lists, **entry.growing}
    for mark in lists:
        growing[mark] = replace(growing[mark], sound=min(lists[mark].sound, growing[mark].sound))
    for view in _views(seen):
        if known := growing.get(view.mark):
            texts = tuple(text for text in known.sound_texts if text not in view.faulty_names)
            growing[view.mark] = replace(known, sound_texts=texts)
    return replace(entry, growing=growing)


def with_mended_rows(entry: Accepted, seen: Sighting) -> dict[str, GrowingList]:
    """The entry's `growing`, in which the accepted rows that have lost the fault must now stay sound."""
    growing = dict(entry.growing)
    for view in _views_of(entry, seen):
        mended = {name.rpartition(WITHIN)[2] for name in view.mended_names(entry)}
        texts = mended.union(growing[view.mark].sound_texts)
        growing[view.mark] = replace(growing[view.mark], sound_texts=tuple(sorted(texts)))
    return growing


def at_accepted_length(seen: Sighting, entry: Accepted) -> Sighting:
    """As if the entry's growing lists were as long as when it was accepted.

    A fault that has spread to other rows leaves fewer sound ones, and is counted in full.
    """
    counts, elements = dict(seen.counts), {cell: dict(marks) for cell, marks in seen.elements.items()}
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


def spread(entry: Accepted, seen: Sighting) -> str | None:
    """Which row has the fault now, that was without it. No count shows this when rows come and go."""
    for view in _views_of(entry, seen):
        names = view.faulty_names.intersection(entry.growing[view.mark].sound_texts)
        if names and not view.is_striped:
            return f'has spread to the row "{min(names)}" in {view.cell}'
    return None


def may_be_added_rows(entry: Accepted, seen: Sighting) -> bool:
    """What is not accepted is in rows that a flow typed, and the accepted run did not show that of their list."""
    return any(
        view.holds_typed_text
        and view.mark not in entry.growing
        and view.mark in entry.pair(view.cell, seen).unaccepted
        for view in _views(seen)
    )
