"""Errors and failed requests that a site's pages have in common, such as a missing logo or a broken menu script.

They have no element that could be in the header. What shows that one is shared is that different pages cause it
merely by loading. How often a flow sees it then depends only on how many pages it loads, so it is not counted.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..results.model import TIME_ZONE_RULE, AppFinding
from ..results.occurrences import AT_STEP, source_of
from ..results.stable_text import stable
from .baseline_file import Accepted

_AT_ANY_STEP = f"{AT_STEP}any step"
_GOTO = "goto "


def mark_for(mark: str) -> str:
    """As the entry that all flows share holds it."""
    return source_of(mark) + _AT_ANY_STEP


def accepted_sources(entry: Accepted | None) -> set[str]:
    marks = entry.marks if entry else set()
    return {source_of(mark) for mark in marks if mark.endswith(_AT_ANY_STEP)}


def shared_sources(findings: Iterable[AppFinding]) -> set[str]:
    """Of one title, in any flows: the sources that two different pages set off as they loaded."""
    pages: dict[str, set[str]] = {}
    for finding in filter(_may_be_shared, findings):
        for marks in finding.sighting.elements.values():
            for mark in marks:
                source, _, step = mark.partition(AT_STEP)
                if step.startswith(_GOTO):
                    address = step.removeprefix(_GOTO).partition("?")[0]
                    pages.setdefault(source, set()).add(stable(address))
    return {source for source, loaded in pages.items() if len(loaded) > 1}


def _may_be_shared(finding: AppFinding) -> bool:
    # An address with an id in it stands for many, and one broken avatar must not excuse all of them.
    is_many_addresses = finding.rule.startswith("network:") and "<" in finding.title
    return not (finding.stops or is_many_addresses or finding.rule == TIME_ZONE_RULE)
