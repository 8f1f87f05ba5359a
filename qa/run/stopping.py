"""Why a flow stopped before its end, and whose fault that is."""

from __future__ import annotations

import asyncio
import contextlib
import re
from dataclasses import replace

from playwright.async_api import Error
from playwright.async_api import TimeoutError as PlaywrightTimeout

from ..results.problems import StepFailed, Unjudged
from ..results.records import CellRecord, Observation
from .cell import CellRun
from .record_builder import RecordBuilder

_FAILURE_TITLES = {
    "step:failed": "{step} failed",
    "persistence:reload": "{step}: gone after a reload",
    "persistence:navigation": "{step}: gone after leaving and coming back",
    "injection:executed": "entered text is run as markup",
}
# Playwright has one class for all of these, so only its messages tell them apart.
_CONNECTION_DROPPED = "ERR_(EMPTY_RESPONSE|CONNECTION_RESET)|socket hang up|has been closed"
_UNREACHABLE = "ECONNREFUSED|ERR_NAME_NOT_RESOLVED|ERR_UNSAFE_PORT|ERR_CERT_"
_BAD_STEP = "while parsing (css )?selector|Unknown key|strict mode violation"
_WHY_IT_WAITED = "is not |intercepts|did not find|outside of"


def outage(run: CellRun) -> Unjudged | None:
    """What would make any failure of the flow meaningless."""
    sessions, app = run.users.all, run.env.app
    if not app.is_up or any(session.traffic.refused for session in sessions):
        return Unjudged("app:down", "the app is down", f"nothing answers at {app.url}")
    if not run.env.browser.is_connected() or any(session.crashed for session in sessions):
        return Unjudged("page:crashed", "the page or the browser crashed")
    return None


async def record_of(run: CellRun, error: Exception) -> CellRecord:
    """The record of a flow that did not reach its end."""
    record = run.record
    step = record.current_step if record.steps else None
    if isinstance(error, StepFailed) and error.step is not None:
        step = error.step
    if isinstance(error, Error) and re.search(_CONNECTION_DROPPED, error.message):
        await asyncio.sleep(0.2)  # a dying server drops its connections before its process is seen to end
    is_hung = isinstance(error, TimeoutError)
    if isinstance(error, PlaywrightTimeout) and step is not None:
        is_hung = await run.session.is_hung()
    problem = Unjudged("page:hung", "the page stopped answering") if is_hung else _problem(run, error)

    screenshot = None
    if step is not None:
        if not is_hung and not outage(run):
            screenshot = await _last_look(run, problem, step)
        if problem.rule != "auth:login-page":
            run.checks.collect_traffic()
    if down := outage(run):
        problem = down
        record.forget_findings("network:failed", "page:exception", "console:error")
    _note(record, problem, step, screenshot)
    return record.build(trace=None if down or is_hung else await run.evidence.trace())


def _note(
    record: RecordBuilder, problem: StepFailed | Unjudged, step: int | None, screenshot: str | None
) -> None:
    path, line = problem.place or (None, None)
    seen = Observation(problem.rule, "high", "", problem.detail, path=path, line=line, screenshot=screenshot)
    if isinstance(problem, Unjudged):
        record.add_unjudged(replace(seen, title=problem.title), step)
        if step is not None:
            record.end_step_as(step, "inconclusive")
        return
    assert step is not None
    title = _FAILURE_TITLES[problem.rule].format(step=record.steps[step].text)
    boxes = {"found": problem.box} if problem.box else {}
    record.add_finding(replace(seen, severity=problem.severity, title=title, boxes=boxes), step)
    record.end_step_as(step, "failed", problem.expected, problem.found)


async def _last_look(run: CellRun, problem: StepFailed | Unjudged, step: int) -> str | None:
    """Check and picture the page that the flow stopped on. Returns the screenshot."""
    # The page that a step failed on was reached too, but a login page is not the flow's own.
    if isinstance(problem, StepFailed) or problem.rule == "step:ambiguous":
        with contextlib.suppress(StepFailed, Unjudged, Error, TimeoutError):
            await asyncio.wait_for(run.checks.check_page(), run.env.plan.settings.a11y_timeout)
    if not run.record.steps[step].screenshot:
        run.record.unpictured.append(step)
    try:
        return await run.evidence.screenshot("stopped")
    except Error:
        return None


def _problem(run: CellRun, error: Exception) -> StepFailed | Unjudged:
    """Whose fault an error is: the app's, which fails the flow, or another's."""
    if isinstance(error, StepFailed | Unjudged):
        return error
    if not isinstance(error, Error):
        return Unjudged("step:not-run", "a step could not run", str(error))
    headline, *log = [line.strip(" -") for line in run.env.secrets.hide(error.message).splitlines()]
    cause = re.sub(r"^\w+\.\w+: (Error: )?", "", headline)
    if re.search(_UNREACHABLE, cause):
        return Unjudged("app:down", "the app cannot be reached", cause)
    if not run.record.steps or re.search(_BAD_STEP, cause):
        return Unjudged("step:not-run", "a step could not run", cause)
    if reasons := [line for line in log if re.search(_WHY_IT_WAITED, line)]:
        # The HTML snippets in Playwright's log could hold a field's value.
        cause += " " + re.sub(r"<(\w+).*>", r"<\1>", reasons[-1])
    return StepFailed(cause)
