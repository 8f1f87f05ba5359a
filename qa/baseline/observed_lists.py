"""What a run saw of the lists that have faulty rows, and which of them it shows to be data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..results.model import FlowResult, Sighting
from ..results.occurrences import WITHIN
from ..results.records import Rows, Surroundings, viewport_of
from . import occurrence_pairs
from .baseline_file import Accepted, GrowingList, named_rows, one_line

Lists = Mapping[str, GrowingList]  # by mark


def innermost(row_name: str) -> str:
    """Without the names of the rows around it, which may hold sound rows too."""
    return row_name.rpartition(WITHIN)[2]


@dataclass(frozen=True)
class ListView:
    """One cell's view of the rows that bear a mark."""

    seen: Sighting
    cell: str
    mark: str

    @property
    def _around(self) -> Surroundings:
        return self.seen.surroundings[self.cell][self.mark]

    @property
    def _rows(self) -> Rows:
        return self.seen.rows.get(self.cell, {}).get(self.mark) or {"faulty": {}, "sound": []}

    @property
    def length(self) -> int:
        return self._around["peers"]

    @property
    def holds_typed_text(self) -> bool:
        return self._around["is_typed"]

    @property
    def sound_count(self) -> int:
        return max(self.length - self.seen.elements[self.cell][self.mark], 0)

    @property
    def sound_texts(self) -> set[str]:
        return set(map(one_line, [*self._rows["sound"], *self._around["numbered_sound"]]))

    @property
    def faulty_names(self) -> set[str]:
        names = named_rows(self.seen, self.cell).get(self.mark, {}).values()
        return {*map(innermost, names), *map(one_line, self._around["numbered_faulty"])}

    @property
    def _is_striped(self) -> bool:
        """Every second row has the fault."""
        places = [int(place.rpartition(".")[2]) for place in self._rows["faulty"]]
        are_all_odd_or_even = len({place % 2 for place in places}) == 1
        return are_all_odd_or_even and len(places) >= max(self.length // 2, 2)

    def has_shifted_stripes(self, entry: Accepted) -> bool:
        """Rows of a striped list have lost the fault as others gained it, so a row was added above them."""
        lost_the_fault = self.sound_texts.intersection(self._accepted_rows(entry).values())
        # The baseline names no faulty row by its number, so any such row that was not sound may have lost it.
        were_sound = entry.growing[self.mark].sound_texts
        may_have_lost_it = set(self._around["numbered_sound"]).difference(were_sound)
        return self._is_striped and bool(lost_the_fault or may_have_lost_it)

    def _accepted_rows(self, entry: Accepted) -> Mapping[str, str]:
        return entry.rows.get(entry.standing_for(self.cell), {}).get(self.mark, {})

    def mended_names(self, entry: Accepted) -> set[str]:
        return occurrence_pairs.mended(self._accepted_rows(entry), self._rows)


def views(seen: Sighting) -> Iterator[ListView]:
    for cell, marks in seen.surroundings.items():
        for mark in marks:
            yield ListView(seen, cell, mark)


def observed(flows: Sequence[FlowResult]) -> Mapping[str, Lists]:
    """By a finding's title, the lists that this run shows to be data."""
    by_list: dict[tuple[str, str], list[ListView]] = {}
    data = set()
    for flow in flows:
        for finding in flow.findings:
            if finding.rule.startswith("a11y:"):  # all that overflows a page counts as one anyway
                data |= {(finding.title, mark) for mark in _marks_in_data(flow, finding.sighting)}
                for view in views(finding.sighting):
                    by_list.setdefault((finding.title, view.mark), []).append(view)

    lists: dict[str, dict[str, GrowingList]] = {}
    for title, mark in data:
        every_view = by_list[title, mark]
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
    lengths: dict[tuple[str, str], set[int]] = {}
    marks = set()
    for view in views(seen):
        if view.holds_typed_text:
            marks.add(view.mark)
        if view.cell in flow.completed:
            lengths.setdefault((view.mark, viewport_of(view.cell)), set()).add(view.length)
    return marks | {mark for (mark, _), each in lengths.items() if len(each) > 1}
