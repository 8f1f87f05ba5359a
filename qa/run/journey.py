"""Take one flow through one cell, step by step."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from itertools import takewhile

from playwright.async_api import Error

from gates.errors import GatesError

from ..browser.targets import Purpose
from ..flows.library import Action
from ..flows.shapes import Target
from ..results.problems import StepFailed, Unjudged
from ..results.records import CellRecord
from ..steps import absence
from ..steps.messages import judge_dialogs
from ..steps.table import STEPS
from . import stopping
from .cell import CellRun
from .users import NAVIGATION_TIMEOUT

_EXPECTATIONS = {"see": "{}", "persists": "{}", "not_see": "no {}", "url": "{}"}


async def perform(run: CellRun) -> CellRecord:
    # Every wait has its own bound. This one is for a page whose script never yields.
    limit = 6 * run.users.timeout + NAVIGATION_TIMEOUT + run.env.plan.settings.a11y_timeout
    try:
        await run.users.switch_to(run.flow.written.user_context)
        for action in run.flow.actions:
            await _step(run, action, limit)
        await _final_checks(run, limit)
    except (StepFailed, Unjudged, Error, TimeoutError, GatesError) as error:
        return await stopping.record_of(run, error)
    return run.record.build()


async def _step(run: CellRun, action: Action, limit: float) -> None:
    kind, record = STEPS[action.verb], run.record
    acts = kind.effect != "reads"
    await judge_dialogs(run)
    if acts:
        continues_a_form = kind.effect == "types" and run.flow.actions[record.acting_step].verb == "fill"
        if not continues_a_form:
            checking = run.checks.check_page(changes=kind.effect == "leaves", before=_aim_of(run, action))
            await asyncio.wait_for(checking, limit)
        await run.evidence.screenshot_waiting_steps()
        await asyncio.wait_for(absence.note_absent(run, _checks_after_next(run)), limit)
    record.begin(action)
    if acts:
        run.checks.note_action()
        if run.log:
            run.log.note_step(record.current_step)
    argument = run.filled(action.argument)
    if action.verb in _EXPECTATIONS:
        record.note_expected(_EXPECTATIONS[action.verb].format(argument))
    has_own_timeout = action.verb == "run"
    await asyncio.wait_for(kind.perform(run, argument), None if has_own_timeout else limit)
    # What an action leads to takes time to come, so its picture is the next that is taken.
    if not record.steps[-1].screenshot:
        record.unpictured.append(record.current_step)
    if not acts and not _names_secret_next(run.later_actions):
        await run.evidence.screenshot_waiting_steps()


def _checks_after_next(run: CellRun) -> list[Action]:
    """Those between the step that is about to begin and the next that acts."""
    return list(takewhile(lambda action: STEPS[action.verb].effect == "reads", run.later_actions[1:]))


def _aim_of(run: CellRun, action: Action) -> tuple[Target, Purpose] | None:
    purpose = STEPS[action.verb].aims_to
    target = action.argument.source if action.verb == "drag" else action.argument
    if not purpose or not target.ways:
        return None
    try:
        return run.filled(target), purpose
    except GatesError:  # the step itself reports it
        return None


def _names_secret_next(later: Sequence[Action]) -> bool:
    """Then the page may be showing it already, and is pictured once it can be masked."""
    reading = takewhile(lambda action: STEPS[action.verb].effect == "reads", later)
    return any(action.learns_secret for action in reading)


async def _final_checks(run: CellRun, limit: float) -> None:
    """Each user's last page is checked. The one in front comes first, as the last steps wait for its picture."""
    if run.flow.actions[-1].verb == "goto":
        await asyncio.wait_for(_await_content(run), limit)
    in_front = run.session
    for session in sorted(run.users.all, key=lambda each: each is not in_front):
        await run.users.switch_to(session.name)
        await asyncio.wait_for(run.checks.check_last_page(), limit)
        await run.evidence.screenshot_waiting_steps()
        await asyncio.wait_for(run.checks.check_late_effects(), limit)
    await run.users.switch_to(in_front.name)
    await asyncio.wait_for(judge_dialogs(run, last=True), limit)
    await asyncio.wait_for(_await_inert_text(run), limit)
    run.checks.collect_traffic()
    if outage := stopping.outage(run):
        raise outage


async def _await_content(run: CellRun) -> None:
    """No step looks at this page, and an app that has drawn nothing would pass every audit."""
    if not await run.finder.until_page(run.finder.has_content):
        raise run.finder.blank_page()


async def _await_inert_text(run: CellRun) -> None:
    awaited = run.checks.awaited_text

    async def has_shown() -> bool:
        await run.checks.check_markup()
        return not awaited

    if awaited and not await run.finder.until_page(has_shown):
        text, step = next(iter(awaited.items()))
        failure = await run.finder.not_found(Target(text))
        failure.step = step
        raise failure
