"""Take a picture that comes out the same each time: of a page at rest, with its masks."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import functools
import math
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

from PIL.Image import Image
from playwright.async_api import Error, FloatRect, JSHandle, Locator

from ..browser import targets
from ..browser.traffic import READ_PATIENCE
from ..flows.shapes import Looks, Target
from ..results.problems import Unjudged
from ..results.records import Box
from ..run.cell import CellRun
from . import comparison, scrolled_parts
from .scrolled_parts import Area

TALLEST = 16_000  # pixels; beyond its largest texture, Chromium repeats the top of a page
_POSING = Path(__file__).with_name("posing.js")
_UNPAINTING = Path(__file__).with_name("unpainting.js")
_OFF_THE_PAGE = (-1, -1)


async def steady_picture(run: CellRun, step: Looks) -> Image:
    """With what its scrolling parts keep out of view below it."""
    await _come_to_rest(run)
    is_hovering = run.flow.actions[run.record.acting_step].verb == "hover"
    if not is_hovering:  # what lies under the pointer after a click is chance
        await run.page.mouse.move(*_OFF_THE_PAGE)
    element = await run.finder.find(step.subject, "read") if step.subject else None
    async with _posed(run, element, may_scroll=not is_hovering) as poses:
        pictures = [await _steady(run, step, element.bounding_box if element else None, poses)]
        if step.scroll and not is_hovering:
            subject = await element.element_handle() if element else None
            async with contextlib.aclosing(scrolled_parts.views(run.page, subject)) as views:
                async for area in views:
                    await run.session.settle()
                    pictures.append(await _steady(run, step, area, poses))
                    if sum(picture.height for picture in pictures) > TALLEST:
                        fix = "mask what scrolls, or set `scroll: false`"
                        raise _too_tall(run, f"what scrolls in it is over {TALLEST:,} pixels high; {fix}")
    return comparison.stacked(pictures)


async def _steady(run: CellRun, step: Looks, area: Area | None, poses: Sequence[JSHandle]) -> Image:
    """The first that agrees with the one before it."""
    deadline = time.monotonic() + run.users.timeout
    last = await _shoot(run, step, area, poses)
    while True:
        is_last_try = time.monotonic() > deadline
        picture = await _shoot(run, step, area, poses)
        difference = await asyncio.to_thread(comparison.compare, last, picture)
        if not difference:
            return picture
        if is_last_try:
            raise _unsteady(run, f"from one picture to the next, {difference}; add a `mask` for what moves")
        last = picture


async def _come_to_rest(run: CellRun) -> None:
    await run.session.settle(last=True)
    if await run.session.await_timers(min(run.users.timeout, READ_PATIENCE)):
        await run.session.settle(last=True)
    if not await run.finder.until(run.finder.is_idle):
        raise _unsteady(run, "a part of it stayed `aria-busy`")
    if not await run.finder.until(run.finder.has_content):
        raise run.finder.blank_page()


@contextlib.asynccontextmanager
async def _posed(run: CellRun, element: Locator | None, *, may_scroll: bool) -> AsyncIterator[list[JSHandle]]:
    """Yields each frame's object of posing.js, the main frame's first."""
    poses: list[JSHandle] = []
    awaited: list[str] = []

    async def has_all_come() -> bool:
        awaited[:] = filter(None, [await pose.evaluate("pose => pose.awaited()") for pose in poses])
        return not awaited

    try:
        for frame in targets.frames(run.page):
            poses.append(await frame.evaluate_handle(_POSING.read_text("utf-8")))
        if not await run.finder.until(has_all_come):
            raise _unsteady(run, f"{awaited[0] if awaited else 'the page'} was still loading")
        if element:
            await _place(run, element, poses, may_scroll)
        elif may_scroll:
            await poses[0].evaluate("pose => pose.toTop()")
        await run.session.settle()  # scrolling, or the pointer's leaving, may have set something going
        yield poses
    finally:
        for pose in poses:
            with contextlib.suppress(Error):  # its frame may be gone
                await pose.evaluate("pose => pose.release()")


async def _place(run: CellRun, element: Locator, poses: Sequence[JSHandle], may_scroll: bool) -> None:
    handle = await element.element_handle()
    owner = await handle.owner_frame()
    for frame, pose in zip(targets.frames(run.page), poses, strict=False):
        if frame is owner:
            if may_scroll:
                await pose.evaluate("(pose, element) => pose.bringIn(element)", handle)
            await pose.evaluate("(pose, element) => pose.align(element)", handle)


async def _shoot(run: CellRun, step: Looks, area: Area | None, poses: Sequence[JSHandle]) -> Image:
    """With no `area`, the whole page."""
    view = await poses[0].evaluate("pose => pose.view()")
    # Every box is in the window's terms. The whole page starts above the window by as much as it is scrolled.
    shown = await _box_of(run, area) if area else Box(-round(view["x"]), -round(view["y"]), 0, view["height"])
    if shown.height > TALLEST:
        raise _too_tall(
            run, f"it is {shown.height:,} pixels high, and the most is {TALLEST:,}; aim at a part of it"
        )
    how: dict[str, Any] = {"full_page": True}
    if area and _is_in_window(run, shown):
        how = {"clip": dataclasses.asdict(shown)}
    elif area:
        how["clip"] = {
            **dataclasses.asdict(shown),
            "x": shown.x + round(view["x"]),
            "y": shown.y + round(view["y"]),
        }
    hidden = [*_masked(run, step.mask), *await run.screenshots.secret_places(run.page)]
    for pose in poses if hidden else ():
        await pose.evaluate("pose => pose.unmask()")  # a place may hold another element by now
    for places in hidden:
        if not await run.finder.until(functools.partial(places.evaluate_all, _UNPAINTING.read_text("utf-8"))):
            raise _unsteady(run, "what a mask matches is built anew too often; mask what holds it")
    png = await run.page.screenshot(**how, animations="disabled", caret="hide", scale="css")

    masks = []
    for places in hidden:
        for place in await places.filter(visible=True).element_handles():
            if box := await place.bounding_box():
                masks.append(_around(box, shown))
    return await asyncio.to_thread(comparison.masked, png, masks)


def _masked(run: CellRun, masks: Sequence[Target]) -> list[Locator]:
    """Every match of each. One that matches nothing hides nothing, so it cannot make a picture pass."""
    found = []
    for frame in targets.frames(run.page):
        for mask in masks:
            places = targets.choices(frame, mask, "read")[0].filter(visible=True)
            found.append(places if mask.nth is None else places.nth(mask.nth))
    return found


async def _box_of(run: CellRun, area: Area) -> Box:
    """Rounded as the browser rounds it when it paints."""
    box = await area()
    if not box or min(box["width"], box["height"]) < 1:
        raise _unsteady(run, "it has no box to picture; aim at what holds it")
    left, top = round(box["x"]), round(box["y"])
    return Box(left, top, round(box["x"] + box["width"]) - left, round(box["y"] + box["height"]) - top)


def _is_in_window(run: CellRun, box: Box) -> bool:
    window = run.page.viewport_size
    assert window
    return 0 <= box.x <= window["width"] - box.width and 0 <= box.y <= window["height"] - box.height


def _around(box: FloatRect, picture: Box) -> Box:
    """The picture's pixels that the box touches."""
    left, top = math.floor(box["x"]), math.floor(box["y"])
    right, bottom = math.ceil(box["x"] + box["width"]), math.ceil(box["y"] + box["height"])
    return Box(left - picture.x, top - picture.y, right - left, bottom - top)


def _too_tall(run: CellRun, detail: str) -> Unjudged:
    return Unjudged("step:not-run", f"{run.record.steps[-1].text}: too tall for a picture", detail)


def _unsteady(run: CellRun, detail: str) -> Unjudged:
    return Unjudged(
        "looks:unsteady", f"{run.record.steps[-1].text}: no steady picture could be taken", detail
    )
