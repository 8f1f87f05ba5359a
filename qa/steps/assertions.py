"""The steps that look at the page."""

from __future__ import annotations

import contextlib
import re
from urllib.parse import unquote

from playwright.async_api import Error

from ..browser import inpage
from ..browser.allowlists import wildcards
from ..browser.traffic import READ_PATIENCE
from ..flows import shapes
from ..flows.shapes import Counted, Target
from ..flows.values import picked
from ..results.problems import StepFailed, Unjudged
from ..run.cell import CellRun
from .absence import not_see
from .actions import click
from .messages import alert_with
from .navigation import back, reload

_LOAD_PATIENCE = 0.5


async def see(run: CellRun, target: Target, rule: str = "step:failed") -> None:
    if isinstance(target, Counted) and target.count is not None:
        return await (_see_count(run, target, target.count) if target.count else not_see(run, target))

    async def is_seen() -> bool:
        return bool(await alert_with(run, target) or await run.finder.search.count(target))

    with contextlib.suppress(Error):  # a page that is still loading would be pictured again and again
        await run.page.wait_for_load_state(timeout=_LOAD_PATIENCE * 1000)
    if not await run.finder.until_page(is_seen):
        await run.checks.check_markup()
        raise await run.finder.not_found(target, rule)
    run.checks.last_seen = target
    return None


async def _see_count(run: CellRun, target: Target, wanted: int) -> None:
    seen = 0

    async def is_right() -> bool:
        nonlocal seen
        await run.session.settle(last=True)  # one more may be on its way
        seen = await run.finder.search.count(target, enough=None)
        return seen == wanted

    if not await run.finder.until_page(is_right):
        if not seen:
            raise await run.finder.not_found(target)
        cause = seen < wanted and await run.finder.search.cause_of_hiding(target, "read")
        hidden = f"; another is present, but hidden because {cause}" if cause else ""
        raise StepFailed(
            f"{seen} were seen, not {wanted}, on {run.page.url} after {run.finder.waited}{hidden}",
            found=f"count {seen}{hidden}",
        )
    run.checks.last_seen = target


async def url(run: CellRun, wanted: str) -> None:
    pattern = wildcards(unquote(wanted))

    async def is_there() -> bool:
        whole = unquote(run.page.url)
        for address in (whole, run.env.app.route(whole)):
            forms = (address, address.partition("#")[0], address.partition("?")[0])
            if any(re.fullmatch(pattern, form) for form in forms):
                return True
        return False

    if not await run.finder.until_page(is_there):
        raise StepFailed(
            f"the page was {run.page.url}, not {wanted}, after {run.finder.waited}", found=run.page.url
        )
    with contextlib.suppress(Error):  # an address comes before its page, whose picture would be blank
        await run.page.wait_for_load_state("domcontentloaded", timeout=READ_PATIENCE * 1000)


async def remember(run: CellRun, step: shapes.Remember) -> None:
    await run.session.settle()
    element = await run.finder.find(step, "read") if step.ways else None

    async def read() -> str | None:
        text: str | None = run.env.app.route(run.page.url)
        if element:
            text = await inpage.call_on(element, "value", step.attribute)
        return text and picked(text, step.pattern)

    if not (value := await run.finder.until_page(read)):
        raise StepFailed(
            "there was nothing to remember" + (f" that matches {step.pattern}" if step.pattern else "")
        )
    if step.secret:
        run.evidence.keep_secret(value, element if not step.ways.keys() & {"reads", "text"} else None)
    run.values.remembered[step.variable] = value


async def persists(run: CellRun, step: shapes.Persists) -> None:
    await see(run, step)
    await run.checks.check_page(last=True)
    await run.evidence.screenshot_waiting_steps()
    run.checks.note_action()
    await reload(run)
    await _still(run, step, "persistence:reload")
    here = run.page.url
    if step.via:
        await click(run, step.via)
        await run.checks.check_page()
        await back(run)
    else:
        run.checks.collect_traffic()
        await run.page.goto(
            next((page for page in reversed(run.session.visited) if page != here), "about:blank")
        )
        await run.session.settle()
        run.session.traffic.drain()  # that page was checked when the flow was on it, and may be gone by now
        await run.page.goto(here, wait_until="domcontentloaded")
    await _still(run, step, "persistence:navigation")


async def _still(run: CellRun, target: Target, rule: str) -> None:
    """A copy from the browser's storage may show first, until the server's answer replaces it."""
    await run.session.settle(last=True)
    await see(run, target, rule)


async def screenshot(run: CellRun, name: str) -> None:
    await run.session.settle()
    run.record.unpictured.append(run.record.current_step)
    if not await run.evidence.screenshot(name):
        raise Unjudged("step:not-run", f"{run.record.steps[-1].text}: no picture could be taken")
