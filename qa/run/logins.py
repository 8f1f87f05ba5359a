"""Log a user in, by a flow, an entry or a saved file."""

from __future__ import annotations

import json
from pathlib import Path
from urllib.parse import urlsplit

from ..browser import session_storage
from ..browser.sessions import Login
from ..flows.library import Flow
from ..results.problems import Unjudged
from ..results.records import Cell
from ..steps.login_pages import names_logging_out
from ..steps.table import STEPS
from . import journey
from .apps import trouble
from .cell import CellRun
from .environment import Environment
from .record_builder import RecordBuilder


def will_log_out(flow: Flow) -> bool:
    """A server then ends the session for all who hold it, so the flow needs one of its own."""
    acting = [str(action) for action in flow.actions if STEPS[action.verb].effect != "reads"]
    return any(map(names_logging_out, acting))


async def log_in(env: Environment, user: str, cell: Cell, folder: Path, scratch: Path) -> Login:
    plan, how = env.plan, env.plan.settings.users[user].login
    if user in plan.logins:
        return await _by_flow(env, user, cell, folder)
    if how.endswith(".json"):
        return _saved(user, plan.catalog.root / how)
    report = await env.app.entry(how, state_file=str(scratch / "state.json"))
    if report.verdict != "passed":
        raise _refused(user, trouble(report))
    return _saved(user, scratch / "state.json")


async def _by_flow(env: Environment, user: str, cell: Cell, folder: Path) -> Login:
    """The login page is not audited here: its findings would be no flow's. A flow of its own does that."""
    flow = env.plan.logins[user]
    run = CellRun(env, flow, cell, RecordBuilder(flow, cell, folder / "logins", env.secrets), audited=False)
    async with run:
        record = await journey.perform(run)
        if record.unjudged or any(step.verdict != "passed" for step in record.steps):
            problem = (record.unjudged or record.findings)[-1]
            place = f"{problem.path}:{problem.line}: " if problem.path else ""
            raise _refused(user, f"{place}{problem.title}\n{problem.detail}")
        state = await run.session.context.storage_state(indexed_db=True)
        if not run.first_page:  # it only made requests
            return Login(state)
        # A login flow may start on any page that leads to the form, and only the form's own path is exempt.
        path = urlsplit(run.first_page.address).path
        return Login(state, path, run.first_page.login, await session_storage.read(run.page))


def _saved(user: str, path: Path) -> Login:
    try:
        state = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _refused(user, f"{path} is not a storage state: {error}") from None
    if not isinstance(state, dict) or not state.keys() & {"cookies", "origins"}:
        raise _refused(user, f"{path} is not a storage state: it has no `cookies` or `origins`")
    return Login(state)


def _refused(user: str, detail: str) -> Unjudged:
    return Unjudged("auth:login-failed", f"not run: `{user}` could not log in", detail)
