"""A fault in the header, navigation, sidebar or footer is one defect, whichever flow and page shows it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from gates.findings import finding_id

from ..results.model import TIME_ZONE_RULE, AppFinding, FlowResult, Sighting
from ..results.occurrences import SITE_WIDE, on_any_page, page_of, source_of
from . import every_page, repeated, wrappers
from .baseline_file import EVERY_FLOW, Accepted, SharedElement

T = TypeVar("T")


@dataclass(frozen=True)
class Parts:
    """One finding as two, of which either may be missing."""

    own: AppFinding | None  # for the flow's own entry
    shared: AppFinding | None  # with the id and title of the entry that all flows share


@dataclass(frozen=True)
class Evidence:
    """What the run that is being accepted shows of one defect."""

    sources: Collection[str] = ()  # the errors and requests that several pages cause
    elements: Mapping[str, SharedElement] = field(default_factory=dict)  # that several pages have, by mark
    own_marks: Collection[str] = ()  # in a header or the like, and yet on one page only


_NO_EVIDENCE = Evidence()


def entry_id(rule: str, severity: str, title: str) -> str:
    return finding_id(EVERY_FLOW, rule, severity, on_any_page(title))


def shared_id(finding: AppFinding) -> str:
    return entry_id(finding.rule, finding.severity, finding.title)


def evidence(flows: Sequence[FlowResult], accepted: Mapping[str, Accepted]) -> dict[str, Evidence]:
    """By the id of the entry that all flows would share."""
    audited = {page for flow in flows for page in flow.pages}
    alike: dict[str, list[AppFinding]] = {}
    for flow in flows:
        for finding in flow.findings:
            alike.setdefault(shared_id(finding), []).append(finding)
    flow_of = {finding.id: flow.name for flow in flows for finding in flow.findings}
    finished = {flow.name for flow in flows if flow.completed and flow.pages}
    shown = {}
    for name, findings in alike.items():
        shared_already = accepted[name].shared if name in accepted else {}
        elements = repeated.observed(findings, audited, shared_already)
        shown[name] = Evidence(
            sources=every_page.shared_sources(findings),
            elements=repeated.with_absences(elements, findings, flow_of, finished, shared_already),
            own_marks=_of_one_page(findings, audited, accepted.get(name)),
        )
    return shown


def _of_one_page(findings: Sequence[AppFinding], audited: set[str], entry: Accepted | None) -> set[str]:
    """A page may have a sidebar to itself. Its fault must not excuse one at the same place in another page's."""
    showing: dict[str, set[str]] = {}
    for finding in findings:
        for marks in finding.sighting.elements.values():
            for mark in marks:
                showing.setdefault(wrappers.unwrapped(mark), set()).add(page_of(finding.title))
    shared_already = set(map(wrappers.unwrapped, entry.marks)) if entry else set()
    return {
        mark
        for mark, pages in showing.items()
        if mark.startswith(SITE_WIDE) and len(pages) == 1 and audited - pages and mark not in shared_already
    }


def parts(
    flow: str,
    finding: AppFinding,
    own_entry: Accepted | None,
    accepted: Mapping[str, Accepted],
    shown: Evidence = _NO_EVIDENCE,
) -> Parts:
    """What the flow's own entry holds stays there, on its own terms, as in a baseline of version 1.

    `shown` adds to what is `accepted` as shared.
    """
    name = shared_id(finding)
    held = set(map(source_of, own_entry.marks)) if own_entry else set()
    sources = {*every_page.accepted_sources(accepted.get(name)), *shown.sources}
    entry = entry_for(replace(finding, id=name, title=on_any_page(finding.title)), accepted)
    known = repeated.joined(entry.shared if entry else {}, shown.elements)
    is_that_element = repeated.recognised(flow, finding, known)

    def is_shared(mark: str) -> bool:
        source = source_of(mark)
        if source in held or wrappers.unwrapped(mark) in shown.own_marks:
            return False
        return is_that_element.get(mark, mark.startswith(SITE_WIDE) or source in sources)

    seen = finding.sighting
    shared = _only(seen, is_shared)
    if not shared.counts or finding.rule == TIME_ZONE_RULE:
        return Parts(finding, None)
    own = _only(seen, lambda mark: not is_shared(mark))
    counts = {}
    for cell, count in seen.counts.items():
        # All that overflows a page counts as one, so the marks may be more than the count.
        if left := max(count - shared.counts.get(cell, 0), int(cell in own.counts)):
            counts[cell] = left
    if sources:
        shared = _uncounted(shared)
    return Parts(
        replace(finding, sighting=replace(own, counts=counts)) if counts else None,
        replace(finding, id=name, title=on_any_page(finding.title), sighting=shared),
    )


def entry_for(shared: AppFinding, accepted: Mapping[str, Accepted]) -> Accepted | None:
    """The entry that all flows share, with the marks that this page gives its elements."""
    entry = accepted.get(shared.id)
    if not entry or not entry.describes(shared):
        return None
    return wrappers.followed({entry.id: entry}, {entry.id: shared.sighting})[entry.id]


def _uncounted(seen: Sighting) -> Sighting:
    elements = {
        cell: dict.fromkeys(map(every_page.mark_for, marks), 1) for cell, marks in seen.elements.items()
    }
    return Sighting({cell: len(marks) for cell, marks in elements.items()}, elements)


def _only(seen: Sighting, is_wanted: Callable[[str], bool]) -> Sighting:
    def kept(by_cell: Mapping[str, Mapping[str, T]]) -> dict[str, dict[str, T]]:
        return {
            cell: wanted
            for cell, marks in by_cell.items()
            if (wanted := {mark: value for mark, value in marks.items() if is_wanted(mark)})
        }

    elements = kept(seen.elements)
    counts = {cell: sum(marks.values()) for cell, marks in elements.items()}
    return Sighting(counts, elements, kept(seen.rows), kept(seen.surroundings))
