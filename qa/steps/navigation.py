"""The steps that go to another page, or to another user."""

from __future__ import annotations

import re

from playwright.async_api import Error

from ..results.problems import StepFailed, Unjudged
from ..run.cell import CellRun
from ..settings import ANONYMOUS
from . import login_pages


async def goto(run: CellRun, route: str) -> None:
    address = run.env.app.address(route)
    try:
        await run.page.goto(address, wait_until="domcontentloaded")
    except Error as error:
        if "Download is starting" in error.message:
            raise Unjudged("page:not-html", f"{route} is a download, not a page; use `request`") from None
        # An error status with no body is already a network finding, and a redirect by script is followed.
        if not re.search("ERR_HTTP_RESPONSE_CODE_FAILURE|interrupted by another navigation", error.message):
            raise
    state = await run.session.settle()
    run.first_page = run.first_page or state
    following = next((action.verb for action in run.later_actions), None)
    anonymous = run.session.name == ANONYMOUS
    intended = following == "url" or (anonymous and following == "fill")
    if not intended and login_pages.is_login_page(run, address, state):
        cause = (
            "give the flow a `user_context`"
            if anonymous
            else f"the login of `{run.session.name}` did not hold, or another flow ended it"
        )
        raise Unjudged(
            "auth:login-page",
            f"{route} led to the login page",
            f"at {run.page.url}; {cause}, or expect it with a `url` step",
        )
    if not state.html and not following and not run.session.traffic.is_error_page(run.page):
        raise Unjudged("page:not-html", f"{route} is not an HTML page, so nothing was audited; use `request`")


async def reload(run: CellRun, _: object = None) -> None:
    answer = run.session.traffic.documents.get(run.page)
    if answer and answer.request.method != "GET":  # reloading would send the form again
        await run.page.goto(run.page.url.partition("#")[0], wait_until="domcontentloaded")
    else:
        await run.page.reload(wait_until="domcontentloaded")


async def back(run: CellRun, _: object = None) -> None:
    await run.page.go_back(wait_until="domcontentloaded")
    if run.page.url == "about:blank":
        raise StepFailed("there is no earlier page to go back to")


async def become(run: CellRun, user: str) -> None:
    await run.users.switch_to(user)
    run.checks.note_action()
    following = next((action.verb for action in run.later_actions), None)
    route = next((action.argument for action in run.flow.actions if action.verb == "goto"), None)
    if route and run.page.url == "about:blank" and following not in ("goto", "request", "as", None):
        await goto(run, run.values.fill(route))
