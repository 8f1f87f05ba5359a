"""`gates qa record`: open the app, listen, write the flow, and replay it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from pathlib import Path

import click
from playwright.async_api import Error, Page

from gates.catalog.model import Catalog
from gates.engine.workspace import Workspace
from gates.errors import GatesError, Inconclusive, shown_path
from gates.findings import Report
from gates.reports.output import Output
from gates.reports.wording import printable

from ..browser import devices, driver
from ..browser.launcher import Launcher, has_display
from ..flows.library import SUFFIXES, Action, Flow, Library
from ..flows.shapes import FlowFile
from ..results import document
from ..results.problems import Unjudged
from ..run import plan, runner, suite
from ..run.cell import CellRun
from ..run.folders import open_workspace, results_folder
from ..run.interrupts import interruptibly
from ..run.plan import Job, Plan
from ..run.record_builder import RecordBuilder
from ..settings import ANONYMOUS, Options
from ..steps import navigation
from .draft import Draft
from .draft_file import DraftFile
from .listener import Listener, page_for_copies

_HELP = """Recording {name}. Use the app in its window.
  To check that something shows, press See and click it, or Alt+click it.
  Press Done, or close the window, to write the flow and replay it."""


@dataclass(frozen=True)
class Request:
    name: str
    user: str
    route: str
    viewport: str | None
    base_url: str | None
    connect: str | None  # the address of a running Chromium, to use in place of a new window


def record(catalog: Catalog, request: Request, output: Output) -> Report:
    """The report is the replay's."""
    planned, path = _plan(catalog, request)
    draft, file = Draft(path.parent), _draft_file(planned, request, path)
    file.claim()
    try:
        with output.terminal() as terminal, open_workspace(catalog, terminal) as workspace:
            interruptibly(_listen(planned, request, workspace, draft, file, output))
    finally:  # what was recorded is kept, also after Ctrl-C
        if draft.steps:
            variables = _write(draft, file, output)
        else:
            file.path.unlink(missing_ok=True)
    if not draft.steps:
        raise Inconclusive("nothing was recorded, so no flow was written")

    os.environ.update(variables)
    click.echo(f"Replaying {shown_path(path)}", file=output.stream)
    with output.terminal() as terminal:
        report = suite.run(
            catalog, Options(flows=(str(path),), base_url=request.base_url), catalog.root, terminal
        )
    click.echo(_outcome(report, draft, path), file=output.stream)
    return report


def _plan(catalog: Catalog, request: Request) -> tuple[Plan, Path]:
    """All that can be refused is refused before the person has done any work."""
    options = Options(viewports=tuple(filter(None, [request.viewport])), base_url=request.base_url)
    settings = plan.settings_for(catalog, options)
    if not settings.app and not settings.base_url:
        raise GatesError("there is no app to open; pass --base-url URL, or set `qa.app` in catalog.yaml")
    if fault := settings.fault_in_user(request.user):
        raise GatesError(fault)
    library = Library(catalog, settings)
    path = _new_file(catalog.root / settings.flows, request.name, library)
    if not request.connect and not has_display():
        fix = "pass --connect for a browser elsewhere, or write the flow with `gates qa run --targets`"
        raise GatesError(f"recording needs a display, and DISPLAY is not set; {fix}")
    logins = {user: flow for user, flow in library.logins.items() if user == request.user}
    for login in logins.values():
        library.check_environment(login)

    # A visitor may well begin at the login page. For a user, that means that the login did not hold.
    expects_any_page = [Action("url", "*")] if request.user == ANONYMOUS else []
    actions = (Action("goto", request.route), *expects_any_page)
    flow = Flow(path.stem, library.relative(path), FlowFile(user_context=request.user), actions)
    viewport = request.viewport or devices.widest(settings)
    options = replace(options, viewports=(viewport,), headed=not request.connect)
    settings = replace(settings, browser="chromium", browsers=tuple(filter(None, [request.connect])))
    job = Job(flow, plan.cells(flow, settings, options)[:1])
    return Plan(catalog, settings, options, (job,), logins), path


def _new_file(folder: Path, name: str, library: Library) -> Path:
    parts = Path(name).parts
    if not parts or Path(name).is_absolute() or any(part.startswith(("_", ".")) for part in parts):
        raise GatesError(
            f"a flow called `{name}` would not be run; name it like `add-product` or `orders/refund`"
        )
    path = folder / (name if name.endswith(SUFFIXES) else name + SUFFIXES[0])
    if path.stem in library.flows or os.path.lexists(path):
        raise GatesError(f"there is a flow `{path.stem}` already; choose another name, or delete it first")
    return path


async def _listen(
    planned: Plan, request: Request, workspace: Workspace, draft: Draft, file: DraftFile, output: Output
) -> None:
    (job,) = planned.jobs
    flow, cell = job.flow, job.cells[0]
    try:
        async with _hidden_page(planned) as copies, runner.started(planned, workspace) as running:
            env = await running.environment(flow, cell)
            builder = RecordBuilder(flow, cell, results_folder(workspace), env.secrets)
            listener = Listener(draft, copies, env.app, request.route, workspace.progress.warn)
            async with CellRun(env, flow, cell, builder, audited=False) as run:
                await run.users.switch_to(request.user)
                await listener.attach(run.session)
                builder.begin(flow.actions[0])
                await navigation.goto(run, request.route)
                click.echo(_HELP.format(name=flow.name), file=output.stream)
                await listener.until_done(file.save)
    except Unjudged as reason:
        raise Inconclusive(f"{reason.title}\n{reason.detail}".strip()) from None
    except Error as error:
        raise Inconclusive(f"the recording ended early: {error.message.splitlines()[0]}") from None


@contextlib.asynccontextmanager
async def _hidden_page(planned: Plan) -> AsyncIterator[Page]:
    async with driver.started() as playwright:
        launcher = Launcher(playwright, planned.settings, planned.catalog.root)
        try:
            yield await page_for_copies(await launcher.get())
        finally:
            await launcher.close()


def _draft_file(planned: Plan, request: Request, path: Path) -> DraftFile:
    secrets = {os.environ[name]: name for name in planned.settings.secrets if os.getenv(name)}
    keys: dict[str, object] = {"route": request.route}
    if request.user != ANONYMOUS:
        keys["user_context"] = request.user
    # Another size may need other steps. And the cells of a zone share an app, so a row could be deleted twice.
    if list(planned.settings.sizes) != list(planned.options.viewports):
        keys["viewports"] = list(planned.options.viewports)
    return DraftFile(path, keys, secrets)


def _write(draft: Draft, file: DraftFile, output: Output) -> dict[str, str]:
    """Returns the variables that the flow needs, and that are not set."""
    with contextlib.suppress(OSError):  # the terminal may have been closed
        click.echo(f"\n{printable(file.text(draft))}", file=output.stream)
    try:
        file.finish(draft)
    except OSError as error:
        cause = f"{shown_path(file.flow)} could not be written ({error.strerror})"
        raise Inconclusive(
            f"{cause}; copy it from above, as {shown_path(file.path)} may lack steps"
        ) from None
    click.echo(f"Wrote {shown_path(file.flow)}", file=output.stream)
    for name in draft.uploads:
        click.echo(
            f"{shown_path(file.flow.parent / name)} is a copy of what you uploaded", file=output.stream
        )
    variables = file.variables(draft)
    unset = {name: secret for secret, name in variables.items() if name not in os.environ}
    for name in unset:
        click.echo(f"The flow holds no password. Set {name} to it before the next run.", file=output.stream)
    return unset


def _outcome(report: Report, draft: Draft, path: Path) -> str:
    flows = document.flows_of(report)
    if not flows or any(len(flow.completed) < len(flow.cells) for flow in flows):
        return f"Not done: the replay did not get through. Edit {shown_path(path)}, or delete it."
    words = "Done: every step replayed."
    if report.verdict != "passed":
        words = "Every step replayed, but the pages have findings. Fix them, or run `gates qa accept`."
    return words if draft.has_check else f"{words} The flow has no `see`, so it does not check the result."
