"""What is checked on a page as it stands: axe and overflow."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Frame, Page

from gates.findings import Severity
from gates.reports.wording import some

from ..results import occurrences, surroundings
from ..results.occurrences import Element
from ..results.records import Box, Observation
from ..results.stable_text import stable
from . import inpage
from .known_audits import KnownAudits

SEVERITY: Mapping[str, Severity] = {
    "critical": "critical",
    "serious": "high",
    "moderate": "medium",
    "minor": "low",
}


async def inspect(
    page: Page,
    hide: Callable[[str], str],
    disable: Sequence[str] = (),
    exclude: Sequence[str] = (),
    known: KnownAudits | None = None,
) -> dict[str, Any]:
    """Frames are scanned one by one, so their origins and sandboxes do not matter.

    `disable` names rules of axe, and `exclude` has the selectors of what it leaves out in each frame.
    """
    left_out = {"disable": disable, "exclude": exclude}
    partials = await _partials(page.main_frame, None, left_out) if len(page.frames) > 1 else None
    found: dict[str, Any]
    if known and not partials:
        found = await known.audit(page, left_out)
    else:
        found = await inpage.call(page.main_frame, "audit", partials, left_out)
    for each in found["violations"]:
        each["elements"] = await _elements(page.main_frame, each["targets"], each["survey"], hide)
    if overflow := found["overflow"]:
        overflow["elements"] = occurrences.elements(overflow["survey"], hide)
    return found


async def _partials(frame: Frame, context: object, left_out: object) -> list[str]:
    """In the order that axe's `finishRun` takes: each frame, then its own frames."""
    inner = await inpage.call(frame, "frames", context, left_out)
    partials = [await inpage.call(frame, "partial", context, left_out)]
    for each in inner:
        child = await _child(frame, each["frameSelector"])
        partials += await _partials(child, each["frameContext"], left_out) if child else ["null"]
    return partials


async def _child(frame: Frame, selector: object) -> Frame | None:
    element = (await frame.evaluate_handle("selector => __gates.select(selector)", selector)).as_element()
    child = await element.content_frame() if element else None
    # A lazy frame that has not been scrolled to has no document to ask.
    return child if child and child.url and not child.url.startswith("chrome-error:") else None


async def _elements(
    frame: Frame, targets: Sequence[Sequence[Any]], survey: Mapping[str, Any], hide: Callable[[str], str]
) -> list[Element]:
    """`survey` is of each target's first selector. One that has more goes on in a frame."""
    found = occurrences.elements(survey, hide)
    framed: dict[str, list[int]] = {}
    for index, (selector, *rest) in enumerate(targets):
        if rest:
            framed.setdefault(json.dumps(selector), []).append(index)
    for selector, indexes in framed.items():
        if child := await _child(frame, json.loads(selector)):
            rests = [targets[index][1:] for index in indexes]
            within = await inpage.call(child, "survey", [rest[0] for rest in rests])
            for index, inner in zip(indexes, await _elements(child, rests, within, hide), strict=True):
                found[index] = found[index].holding(inner)
    return found


def page_name(url: str) -> str:
    parts = urlsplit(url)
    route = f"#{parts.fragment.partition('?')[0]}" if parts.fragment.startswith(("/", "!/")) else ""
    return stable(parts.path + route)


def observations(found: Mapping[str, Any], page: str, submitted: Collection[str] = ()) -> list[Observation]:
    """Elements are named by selector. axe's HTML snippets are never read, since they can hold a password.

    `submitted` is what the flow has typed and sent so far.
    """
    seen = []
    for violation in found["violations"]:
        targets = [" > ".join(_flat(target)) for target in violation["targets"]]
        described = list(zip(targets, violation["reasons"], strict=True))
        by_mark: dict[str, list[tuple[str, str]]] = {}
        for element, description in zip(violation["elements"], described, strict=True):
            by_mark.setdefault(element.mark, []).append(description)
        details = {mark: _detail(group) for mark, group in by_mark.items()}
        rule, title = f"a11y:{violation['id']}", f"{violation['help']} on {page}"
        plain = Observation(
            rule, SEVERITY[violation["impact"]], title, _detail(described), len(targets), details=details
        )
        seen.append(_on(plain, [element for element in violation["elements"] if element.mark], submitted))
    if overflow := found["overflow"]:
        detail = f"by {overflow['excess']}px, from {overflow['element']}"
        plain = Observation("layout:overflow", "medium", f"{page} scrolls sideways", detail)
        marked = _on(plain, overflow["elements"], submitted)
        seen.append(replace(marked, elements=dict.fromkeys(marked.elements, 1)))  # a list's length is data
    return seen


def _detail(described: Sequence[tuple[str, str]]) -> str:
    """Of elements, each given as its selector and what is wrong with it."""
    selectors, first_reason = some([selector for selector, _ in described], 3), described[0][1]
    return f"{selectors}: {first_reason}" if first_reason else selectors


def _on(seen: Observation, faulty: Sequence[Element], submitted: Collection[str]) -> Observation:
    boxes: dict[str, Box] = {}
    for element in faulty:
        if element.box:
            boxes.setdefault(element.mark, element.box)
    counts = dict(Counter(element.mark for element in faulty))
    return replace(
        seen,
        boxes=boxes,
        elements=counts,
        rows=occurrences.rows_of(faulty),
        surroundings=surroundings.of(faulty, submitted),
    )


def _flat(target: Sequence[Any]) -> list[str]:
    return [each for part in target for each in ([part] if isinstance(part, str) else part)]
