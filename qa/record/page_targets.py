"""`--targets`: a step for each thing on the page that a flow stopped or ended on, ready to paste."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from playwright.async_api import Error, Frame

from gates.findings import Report
from gates.reports.wording import printable

from ..browser import inpage, targets
from ..browser.sessions import Session
from ..flows.values import map_texts
from ..results import document
from ..steps.table import STEPS
from . import in_page, writing
from .naming import Element

MOST = 100
_SECONDS = 30.0  # the page may hang


async def listed(session: Session, hide: Callable[[str], str]) -> tuple[str, ...]:
    """In the page's order. `hide` masks secrets."""
    lines: list[str] = []
    try:
        async with asyncio.timeout(_SECONDS):
            frames = targets.frames(session.page)
            for index, frame in enumerate(frames):
                await _add_frame(frame, frames[:index], lines, hide)
    except (Error, TimeoutError):
        lines.append("# the page changed or stopped answering, so there may be more")
    return tuple(dict.fromkeys(lines))


def as_text(report: Report) -> str:
    """For the terminal. Cells that show the same share a list."""
    lines = []
    for flow in document.flows_of(report):
        cells_by_steps: dict[tuple[str, ...], list[str]] = {}
        for cell in flow.cells:
            if steps := flow.targets.get(cell.cell):
                place = f"after `{cell.steps[-1].text}`" if cell.steps else "at its start"
                cells_by_steps.setdefault((place, *steps), []).append(cell.cell)
        for (place, *steps), cells in cells_by_steps.items():
            lines.append(f"# {flow.name}, {place}, in {'; '.join(cells)}")
            lines += [f"  {step}" for step in steps]
    return printable("".join(f"{line}\n" for line in lines))


async def _add_frame(
    frame: Frame, earlier: list[Frame], lines: list[str], hide: Callable[[str], str]
) -> None:
    await inpage.call(frame, "view")  # so that its scripts are there
    await frame.evaluate(in_page.naming())
    places = frame.locator(await frame.evaluate("__gatesRecorder.listed()"))
    uses = await places.evaluate_all("elements => __gatesRecorder.verbs(elements)")
    usable = [(places.nth(index), use) for index, use in enumerate(uses) if use]
    room = max(MOST - len(lines), 0)
    for place, use in usable[:room]:
        argument = await _argument(await Element.at(frame, place, earlier), use)
        lines.append(
            writing.step_line(use["verb"], map_texts(argument, lambda text: writing.literal(hide(text))))
        )
    if len(usable) > room:
        lines.append(f"# and {len(usable) - room} more")


async def _argument(element: Element, use: Mapping[str, Any]) -> Any:
    purpose = STEPS[use["verb"]].aims_to
    if not purpose:
        return writing.target_data(await element.sight())
    options = {
        "fill": {"value": ""},
        "select": {"value": next(iter(use["options"]), "")},
        "upload": {"file": "FILE"},
    }
    return writing.target_data(await element.target(purpose), **options.get(use["verb"], {}))
