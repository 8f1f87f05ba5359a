"""Which pages and flows have one and the same element.

A mark alone does not show that. Two pages' own forms may well be built alike, and a header has other links for a
member than for a visitor. The text beside the element decides.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..results.model import TIME_ZONE_RULE, AppFinding
from ..results.occurrences import SITE_WIDE, page_of
from .baseline_file import SharedElement, one_line

_WHOLE_PAGE = "html"  # the mark of what a page lacks, such as a title
_ABOUT_THE_TAG = "a11y:html-"  # axe's rules for the attributes of `<html>`, which a layout writes


def observed(
    findings: Sequence[AppFinding], audited: Collection[str], accepted: Collection[str]
) -> dict[str, SharedElement]:
    """Of one defect's findings, in any flows: by mark, the elements that several of the `audited` pages have.

    No `header`, `nav` or the like declares those to be shared. `accepted` has the marks that are shared already.
    """
    texts: dict[str, dict[str, set[str]]] = {}  # by mark, then by page
    for finding in findings:
        for mark, beside in _texts_by_mark(finding).items():
            if not mark.startswith(SITE_WIDE):
                texts.setdefault(mark, {}).setdefault(page_of(finding.title), set()).update(beside)
    shared = {}
    for mark, by_page in texts.items():
        is_lack_of_content = mark == _WHOLE_PAGE and not findings[0].rule.startswith(_ABOUT_THE_TAG)
        common = set() if is_lack_of_content else _on_several_pages(by_page)
        is_everywhere = mark == _WHOLE_PAGE and by_page.keys() >= set(audited)
        if is_everywhere and len(by_page) > 1:
            shared[mark] = SharedElement(tuple(sorted(by_page)), tuple(sorted(common)), everywhere=True)
        elif common:
            pages = [page for page, beside in by_page.items() if beside & common]
            shared[mark] = SharedElement(tuple(sorted(pages)), tuple(sorted(common)))
        elif mark == _WHOLE_PAGE and mark in accepted and not is_everywhere:
            shared[mark] = SharedElement(tuple(sorted(by_page)))  # some page is now without the fault
    return shared


def with_absences(
    shared: Mapping[str, SharedElement],
    findings: Sequence[AppFinding],
    flow_of: Mapping[str, str],
    finished: Collection[str],
    accepted: Mapping[str, SharedElement],
) -> dict[str, SharedElement]:
    """The `shared` elements and the site-wide ones, with the flows that got through without them.

    Should such a flow come to have a fault at that place, it may well be in another element.
    `flow_of` gives a flow's name by a finding's id, and `finished` names the flows that got through.
    """
    texts: dict[str, set[str]] = {}
    showing: dict[str, set[str]] = {}
    for finding in findings:
        for mark, beside in _texts_by_mark(finding).items():
            texts.setdefault(mark, set()).update(beside)
            showing.setdefault(mark, set()).add(flow_of[finding.id])

    elements = dict(shared)
    for mark in texts.keys() - {_WHOLE_PAGE}:
        earlier = accepted.get(mark)
        without = {*finished, *(earlier.not_in if earlier else ())} - showing[mark]
        if mark.startswith(SITE_WIDE) and texts[mark] and (without or earlier):
            elements[mark] = SharedElement(texts=tuple(sorted(texts[mark])), everywhere=True)
        if mark in elements:
            elements[mark] = replace(elements[mark], not_in=tuple(sorted(without)))
    return elements


def recognised(flow: str, finding: AppFinding, shared: Mapping[str, SharedElement]) -> dict[str, bool]:
    """For each of the finding's marks that a `shared` element has too, whether it is that element."""
    page, texts = page_of(finding.title), _texts_by_mark(finding)
    return {mark: shared[mark].is_on(flow, page, texts[mark]) for mark in texts.keys() & shared.keys()}


def joined(old: Mapping[str, SharedElement], new: Mapping[str, SharedElement]) -> dict[str, SharedElement]:
    """A run may have been of a few flows, so what earlier ones showed still holds."""
    both = {**old, **new}
    for mark in old.keys() & new.keys():
        pages = sorted({*old[mark].pages, *new[mark].pages})
        texts = sorted({*old[mark].texts, *new[mark].texts})
        everywhere = old[mark].everywhere and new[mark].everywhere
        both[mark] = SharedElement(tuple(pages), tuple(texts), everywhere, new[mark].not_in)
    return both


def _texts_by_mark(finding: AppFinding) -> dict[str, set[str]]:
    texts: dict[str, set[str]] = {}
    if finding.rule != TIME_ZONE_RULE:
        for marks in finding.sighting.surroundings.values():
            for mark, around in marks.items():
                texts.setdefault(mark, set()).update(map(one_line, around["texts"]))
    return texts


def _on_several_pages(by_page: Mapping[str, set[str]]) -> set[str]:
    page_counts = Counter(text for texts in by_page.values() for text in texts)
    return {text for text, count in page_counts.items() if count > 1}
