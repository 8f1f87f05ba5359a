"""From a run's results to the next baseline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from gates.baseline.terms import Terms
from gates.errors import GatesError, suggestion

from ..results import occurrences as rows_seen
from ..results import surroundings
from ..results.model import AppFinding, Fixed, FlowResult, Sighting
from ..results.records import Rows, Surroundings
from . import growing_lists, observed_lists, repeated, site_wide, wrappers
from .baseline_file import EVERY_FLOW, Accepted, RowNames, SharedElement, named_rows, one_line

T = TypeVar("T")
Defect = tuple[str, str, str]  # a rule, a severity and a title


@dataclass(frozen=True)
class _Part:
    """What of one finding belongs in one entry."""

    flow: str  # the entry's
    finding: AppFinding
    is_wanted: bool  # to be accepted
    growing: observed_lists.Lists
    shared: Mapping[str, SharedElement]


def updated(
    old: Mapping[str, Accepted], flows: Sequence[FlowResult], existing: Collection[str], terms: Terms
) -> dict[str, Accepted]:
    """`existing` names the flows that still exist. What the runs did not judge stays as it was.

    A flow is among `flows` once for each entry of the catalog that ran it.
    """
    _check_ids(flows, terms.ids)
    entries = dict(old)
    for flow in flows:
        entries |= wrappers.followed(entries, {finding.id: finding.sighting for finding in flow.findings})
    parts = _parts(flows, entries, terms.ids)
    seen: dict[str, Sighting] = {}
    for part in parts:
        seen[part.finding.id] = _most(seen.get(part.finding.id, Sighting()), part.finding.sighting)
    shared = {name: entry for name, entry in entries.items() if entry.flow == EVERY_FLOW}
    entries |= wrappers.followed(shared, seen)

    new, kept = {}, flaky(flows)
    owners = {EVERY_FLOW, *existing, *(flow.name for flow in flows)}
    shown, is_whole_run = _marks_shown(flows), _all_got_through(flows, existing)
    for entry in entries.values():
        if entry.id not in kept:
            now = seen.get(entry.id, Sighting())
            if entry.growing:
                still_shown = shown.get((entry.rule, entry.severity, entry.title), set())
                gone = entry.marks - still_shown if is_whole_run else set()
                now = growing_lists.with_rows_to_come(now, entry, gone)
            entry = _lowered(entry, _judged_cells(entry, flows, existing), now)
        if entry.occurrences and entry.flow in owners:
            new[entry.id] = entry

    for part in parts:
        if part.is_wanted:
            name = part.finding.id
            new[name] = _raised(new.get(name) or _emptied(entries.get(name)), part, terms)
    return {name: _without_unused_marks(entry) for name, entry in new.items()}


def _parts(flows: Sequence[FlowResult], entries: Mapping[str, Accepted], ids: Collection[str]) -> list[_Part]:
    evidence, lists = site_wide.evidence(flows, entries), observed_lists.observed(flows)
    parts = []
    for flow in flows:
        for finding in flow.findings:
            is_wanted = not finding.stops and (not ids or finding.id in ids)
            shown, growing = evidence[site_wide.shared_id(finding)], lists.get(finding.title, {})
            split = site_wide.parts(flow.name, finding, entries.get(finding.id), entries, shown)
            if split.own:
                parts.append(_Part(flow.name, split.own, is_wanted, growing, {}))
            if split.shared:
                parts.append(_Part(EVERY_FLOW, split.shared, is_wanted, growing, shown.elements))
    return parts


def flaky(flows: Sequence[FlowResult]) -> set[str]:
    """The ids of the entries whose findings come and go, so that one run without them shows nothing."""
    ids = set()
    for flow in flows:
        histories: list[AppFinding | Fixed] = [*flow.findings, *(flow.fixed or ())]
        for each in histories:
            is_intermittent = isinstance(each, AppFinding) and each.intermittent
            if is_intermittent or (each.age and each.age.flaky):
                ids |= {each.id, site_wide.entry_id(each.rule, each.severity, each.title)}
    return ids


def _check_ids(flows: Sequence[FlowResult], ids: Collection[str]) -> None:
    found = {finding.id: finding for flow in flows for finding in flow.findings}
    for name in ids:
        if name not in found:
            raise GatesError(f"the last run has no finding `{name}`; {suggestion(name, found)}")
        if found[name].stops:
            raise GatesError(f"{name} is a failed step, which is never excused; fix the app or the flow")


def _most(one: Sighting, other: Sighting) -> Sighting:
    """In each cell, as much as either saw."""
    counts = Counter(one.counts) | Counter(other.counts)
    elements: dict[str, Mapping[str, int]] = {}
    rows: dict[str, Mapping[str, Rows]] = {}
    around: dict[str, Mapping[str, Surroundings]] = {}
    for cell in counts:
        elements[cell] = Counter(one.elements.get(cell, {})) | Counter(other.elements.get(cell, {}))
        rows[cell] = rows_seen.joined(one.rows.get(cell, {}), other.rows.get(cell, {}))
        around[cell] = surroundings.joined(one.surroundings.get(cell, {}), other.surroundings.get(cell, {}))
    return Sighting(counts, _nonempty(elements), _nonempty(rows), _nonempty(around))


def _judged_cells(entry: Accepted, flows: Sequence[FlowResult], existing: Collection[str]) -> set[str]:
    """Those of the entry's cells where the runs would have shown it."""
    if entry.flow != EVERY_FLOW:
        runs = [flow for flow in flows if flow.name == entry.flow]
    else:  # any flow may be the only one that shows it
        runs = list(flows) if _all_got_through(flows, existing) else []
    judged: set[str] = set()
    for flow in runs:
        judged |= entry.occurrences.keys() - flow.unjudged_among(entry.occurrences, entry.rule)
    return judged


def _all_got_through(flows: Sequence[FlowResult], existing: Collection[str]) -> bool:
    all_ran = {flow.name for flow in flows}.issuperset(existing)
    return all_ran and all(len(flow.completed) == len(flow.cells) for flow in flows)


def _marks_shown(flows: Sequence[FlowResult]) -> dict[Defect, set[str]]:
    """In any flow. A finding counts for its page's entries, and for the one that all pages share."""
    shown: dict[Defect, set[str]] = {}
    for flow in flows:
        for finding in flow.findings:
            for title in (finding.title, rows_seen.on_any_page(finding.title)):
                marks = shown.setdefault((finding.rule, finding.severity, one_line(title)), set())
                marks.update(*finding.sighting.elements.values())
    return shown


def _emptied(entry: Accepted | None) -> Accepted | None:
    """A finding that has moved to other cells keeps its reason and its expiry."""
    return entry and replace(entry, occurrences={}, elements={}, rows={})


def _lowered(entry: Accepted, judged_cells: Collection[str], seen: Sighting) -> Accepted:
    """Without what has been fixed, in each cell that the run judged."""
    growing = growing_lists.with_mended_rows(entry, seen) if judged_cells else entry.growing
    seen = growing_lists.at_accepted_length(seen, entry)
    occurrences, elements, rows = dict(entry.occurrences), dict(entry.elements), dict(entry.rows)
    for cell in judged_cells:
        occurrences[cell] = min(occurrences[cell], seen.counts.get(cell, 0))
        still_seen, unaccepted = entry.pair(cell, seen)
        if still_seen != Counter(elements.get(cell, {})):  # other data alone leaves the file as it is
            elements[cell] = dict(still_seen)
            rows[cell] = _rows_left(rows.get(cell, {}), named_rows(seen, cell), unaccepted)
        if entry.flow == EVERY_FLOW:
            occurrences[cell] = sum(elements.get(cell, {}).values())
    return replace(
        entry,
        occurrences=_nonempty(occurrences),
        elements=_nonempty(elements),
        rows=_nonempty(rows),
        growing=growing,
    )


def _rows_left(old: RowNames, now: RowNames, unaccepted: Collection[str]) -> RowNames:
    """Where a mark is seen more often than it is accepted, no new row is taken in."""
    left = dict(now)
    for mark in now.keys() & unaccepted:
        known = set(old.get(mark, {}).values())
        left[mark] = {place: name for place, name in now[mark].items() if name in known}
    return _nonempty(left)


def _nonempty(values: Mapping[str, T]) -> dict[str, T]:
    return {name: value for name, value in values.items() if value}


def _without_unused_marks(entry: Accepted) -> Accepted:
    marks = entry.marks
    return replace(
        entry,
        growing={mark: rows for mark, rows in entry.growing.items() if mark in marks},
        shared={mark: element for mark, element in entry.shared.items() if mark in marks},
    )


def _raised(entry: Accepted | None, part: _Part, terms: Terms) -> Accepted:
    """With all of the finding that was not accepted yet."""
    flow, finding = part.flow, part.finding
    if not entry or not entry.describes(finding):
        entry = Accepted(finding.id, flow, finding.rule, finding.severity, one_line(finding.title), {})
    has_grown = bool(growing_lists.spread(entry, finding.sighting))
    entry = growing_lists.noted(entry, part.growing, finding.sighting)
    seen = growing_lists.at_accepted_length(finding.sighting, entry)
    occurrences, elements, rows = dict(entry.occurrences), dict(entry.elements), dict(entry.rows)
    for cell, count in seen.counts.items():
        unaccepted = entry.pair(cell, seen).unaccepted
        if count > entry.allowed(cell) or unaccepted:
            has_grown = True
            occurrences[cell] = max(count, occurrences.get(cell, 0))
            elements[cell] = dict(entry.allowance(cell, seen) + Counter(unaccepted))
            rows[cell] = rows.get(cell, {}) | named_rows(seen, cell)
            if flow == EVERY_FLOW:  # one page may show what several showed a part of
                occurrences[cell] = sum(elements[cell].values())
    reason, expires = terms.applied(entry.reason, entry.expires, has_grown=has_grown)
    return replace(
        entry,
        occurrences=occurrences,
        elements=_nonempty(elements),
        rows=_nonempty(rows),
        shared=repeated.joined(entry.shared, part.shared),
        reason=reason if reason == entry.reason else one_line(reason or ""),
        expires=expires,
    )
