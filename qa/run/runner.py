"""Run every flow's cells in parallel, and hand on their records. It judges nothing."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from playwright.async_api import Browser, Playwright

from gates.engine.workspace import Workspace
from gates.errors import Inconclusive
from gates.reports.progress import Progress

from ..browser import devices, driver
from ..browser.camera import KnownLooks
from ..browser.known_audits import KnownAudits
from ..browser.launcher import Launcher
from ..browser.pool import Pool
from ..browser.sessions import Login
from ..flows.library import Flow
from ..record import page_targets
from ..results import zone_comparison
from ..results.problems import Unjudged
from ..results.records import AGENT, Cell, CellRecord, Observation
from . import journey, logins, server_log
from .apps import App, Apps
from .cell import CellRun
from .environment import Environment
from .folders import results_folder
from .plan import Job, Plan
from .record_builder import RecordBuilder
from .server_log import Excerpt, Suspicion

Around = Callable[[CellRun], AbstractAsyncContextManager[None]]  # a flow, while its pages are open
Turn = Callable[[], AbstractAsyncContextManager[object]]
_MAX_DEFAULT_SLOTS = 12


@dataclass(frozen=True)
class _Attempt:
    record: CellRecord
    log: Excerpt | None = None
    is_browser_lost: bool = False


@contextlib.asynccontextmanager
async def started(plan: Plan, workspace: Workspace) -> AsyncIterator[Runner]:
    """Start the browser and the apps, and leave neither behind."""
    with contextlib.closing(Apps(plan.catalog, plan.settings)) as apps:
        async with driver.started() as playwright:
            browsers = browsers_for(playwright, plan, workspace.progress)
            try:
                await warm_up(plan, browsers, apps, workspace.progress)
                with Runner(plan, browsers, apps, workspace, {}) as running:
                    yield running
            finally:
                await browsers.close()


def browsers_for(playwright: Playwright, plan: Plan, progress: Progress) -> Launcher | Pool:
    if plan.settings.browsers and not plan.options.headed:
        return Pool(playwright, plan.settings, progress)
    return Launcher(playwright, plan.settings, plan.catalog.root, plan.options.headed)


async def warm_up(plan: Plan, browsers: Launcher | Pool, apps: Apps, progress: Progress) -> None:
    """The apps start while the browser does. Each cell reports an app that did not."""
    settings = plan.settings
    if settings.app and settings.seed and not apps.seeds:
        fix = "keep it under {tmp}, or say `disposable: true`"
        progress.warn(f"{settings.app} was not seeded, because its data is not disposable; {fix}")
    zones = dict.fromkeys(cell.server_zone for job in plan.jobs if not job.is_dropped for cell in job.cells)
    starting = asyncio.gather(*map(apps.get, zones), return_exceptions=True)
    try:
        await browsers.get()
        await starting
    finally:
        starting.cancel()


class Slots:
    """A cell takes one, and a serial flow takes them all."""

    def __init__(self, count: int) -> None:
        self._count, self._free, self._queue = count, asyncio.Semaphore(count), asyncio.Lock()

    @contextlib.asynccontextmanager
    async def taken(self, *, alone: bool = False) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as held:
            async with self._queue:
                for _ in range(self._count if alone else 1):
                    await held.enter_async_context(self._free)
            yield


class Runner:
    """Use it in a `with` block, which keeps its audits for later runs."""

    def __init__(
        self, plan: Plan, browsers: Launcher | Pool, apps: Apps, workspace: Workspace, known_looks: KnownLooks
    ) -> None:
        self._plan = plan
        self._browsers = browsers
        self._apps = apps
        self._workspace = workspace
        self._folder = results_folder(workspace)
        for job in plan.jobs:  # what a flow's file says is no secret of the run's
            for action in job.flow.actions:
                if action.verb in ("goto", "url"):
                    apps.secrets.spare(urlsplit(action.argument).path)
        self._known_looks = known_looks
        self._known_audits = KnownAudits(plan.catalog.root) if plan.options.cache else None
        self.slots = Slots(plan.options.jobs or min((os.cpu_count() or 1) + 2, _MAX_DEFAULT_SLOTS))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._known_audits and not any(error):  # a run that was cut short may not have met every secret
            self._known_audits.save(self._apps.secrets.hide)

    async def finished_flows(self) -> AsyncGenerator[list[CellRecord]]:
        """Each flow's records, as soon as it has ended."""
        # Logging in comes first, so that every password is known to be one before any page is recorded.
        jobs = [job for job in self._plan.jobs if not job.is_dropped]
        await asyncio.gather(*(self._log_in(job.flow, cell) for job in jobs for cell in job.cells))
        tasks: dict[str, asyncio.Task[list[CellRecord]]] = {}
        for job in self._plan.jobs:
            required = {name: tasks[name] for name in job.flow.written.requires if not job.is_dropped}
            tasks[job.flow.name] = asyncio.create_task(self._flow_after(job, required))
        try:
            for finished in asyncio.as_completed(tasks.values()):
                yield await finished
        finally:  # after Ctrl-C, the cells close their pages while the browser is still there
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)

    async def app(self, cell: Cell) -> App:
        return await self._apps.get(cell.server_zone)

    async def browser(self) -> Browser:
        return await self._browsers.get()

    async def cells(
        self, flow: Flow, cells: Sequence[Cell], turn: Turn, around: Around | None = None
    ) -> list[CellRecord]:
        """Run them all, and then again those whose zones disagree."""

        async def run(chosen: Sequence[Cell], rerun: bool) -> list[CellRecord]:
            return await asyncio.gather(*(self._cell(flow, cell, turn, rerun, around) for cell in chosen))

        records = await run(cells, rerun=False)
        return records + await run(zone_comparison.suspects(records), rerun=True)

    async def _cell(
        self, flow: Flow, cell: Cell, turn: Turn, rerun: bool, around: Around | None
    ) -> CellRecord:
        """Run it when `turn` lets it. If the app logged a traceback while others ran too, it runs again alone."""
        async with turn():
            attempt = await self._on_any_browser(flow, cell, rerun, around)
            log = attempt.log
            suspicion = Suspicion(log) if log and log.is_shared and log.unexplained else None
        if not log:
            return attempt.record
        record, own = attempt.record, log.unexplained
        if suspicion:
            alone = None
            try:
                async with self.slots.taken(alone=True):
                    if log.unexplained:  # another cell's 5xx may have explained them meanwhile
                        alone = await self._attempt(flow, cell, True, around, self._scratch())
                        record = server_log.with_causes_from(alone.record, record)
            finally:
                suspicion.tell(alone.log if alone else None)
            own = await suspicion.own()
        return server_log.with_exceptions(record, log, own, self._apps.secrets.hide)

    async def _on_any_browser(self, flow: Flow, cell: Cell, rerun: bool, around: Around | None) -> _Attempt:
        found_earlier: dict[object, Observation] = {}
        # A serial flow changes shared rows, so it cannot start over.
        may_start_over = isinstance(self._browsers, Pool) and not flow.written.serial
        while True:
            attempt = await self._attempt(flow, cell, rerun, around, self._folder)
            record = attempt.record
            if not (may_start_over and attempt.is_browser_lost and record.unjudged):
                break
            # What a lost browser had found still counts. The next attempt writes over its pictures.
            for seen in record.findings:
                found_earlier[seen.key] = replace(seen, screenshot=None, boxes={})
        for seen in record.findings:
            found_earlier.pop(seen.key, None)
        return replace(attempt, record=replace(record, findings=(*record.findings, *found_earlier.values())))

    async def _flow_after(
        self, job: Job, required: dict[str, asyncio.Task[list[CellRecord]]]
    ) -> list[CellRecord]:
        """A flow runs if every step of those that it requires has passed."""
        if job.is_dropped:
            fix = "leave out the flow, or the --viewport, --zone or --group that it lacks"
            reason = Unjudged("flow:not-run", "not run: it was named, but the selection leaves it out", fix)
            return [self._new_record(job.flow, cell).not_run(reason) for cell in job.cells]
        for name, task in required.items():
            if not all(record.completed for record in await task if not record.rerun):
                reason = Unjudged("flow:not-run", f"not run: it requires {name}, which did not pass")
                return [self._new_record(job.flow, cell).not_run(reason) for cell in job.cells]
        return await self._flow(job)

    async def _flow(self, job: Job) -> list[CellRecord]:
        flow = job.flow
        one_at_a_time = asyncio.Lock()
        announce = functools.cache(lambda: self._workspace.progress.started(flow.name, None))

        @contextlib.asynccontextmanager
        async def turn() -> AsyncIterator[None]:
            async with one_at_a_time if flow.written.serial else self.slots.taken():
                announce()
                yield

        async with self.slots.taken(alone=True) if flow.written.serial else contextlib.nullcontext():
            records = await self.cells(flow, job.cells, turn)
            if flow.written.instructions:
                for cell in _one_for_each_zone(job.cells):
                    async with turn():
                        records.append(await self._agent(flow, cell))
        return records

    async def _attempt(
        self, flow: Flow, cell: Cell, rerun: bool, around: Around | None, folder: Path
    ) -> _Attempt:
        builder = RecordBuilder(flow, cell, folder, self._apps.secrets, rerun)
        try:
            env = await self.environment(flow, cell)
            if logins.will_log_out(flow):
                own_logins = {user: await self._new_login(env, user, cell) for user in env.logins}
                env = replace(env, logins=own_logins)
            if env.app.restarted and not env.app.served.issuperset(flow.written.requires):
                raise Unjudged(
                    "app:down", "not run: the app died, and took the data of the required flows with it"
                )
        except Unjudged as reason:
            return _Attempt(builder.not_run(reason))
        env.app.served.add(flow.name)
        run_around = around or (lambda run: contextlib.nullcontext())
        with env.app.log.watched((*self._plan.settings.log_allowlist, *flow.written.log_allowlist)) as log:
            async with CellRun(env, flow, cell, builder, log=log) as run, run_around(run):
                record = await journey.perform(run)
                if self._plan.options.targets and run.users.all and not rerun:
                    record = replace(record, targets=await page_targets.listed(run.session, env.secrets.hide))
        errors = [error for session in run.users.all for error in session.traffic.server_errors]
        record = server_log.with_causes(record, log, errors, env.secrets.hide)
        if record.unjudged:
            await asyncio.sleep(0.05)  # Playwright fails the open calls before it marks the browser as gone
        return _Attempt(record, log, not env.browser.is_connected())

    async def _agent(self, flow: Flow, first: Cell) -> CellRecord:
        from . import agent  # it loads pydantic, which most runs do without

        builder = self._new_record(flow, replace(first, viewport=AGENT))
        try:
            if not self._plan.settings.agent:
                raise Unjudged(
                    "agent:none", "nobody followed its `instructions`; name an entry in `qa.agent`"
                )
            env = await self.environment(flow, first)
            with env.app.log.watched():  # so that the cells beside it know that they are not alone
                return await agent.consult(env, flow, first, builder, self._scratch())
        except Unjudged as reason:
            return builder.not_run(reason)

    async def _log_in(self, flow: Flow, cell: Cell) -> None:
        with contextlib.suppress(Unjudged):  # each cell reports it
            await self.environment(flow, cell)

    async def environment(self, flow: Flow, cell: Cell) -> Environment:
        """With the flow's users logged in. Each logs in once for each instance of the app."""
        app = await self._apps.get(cell.server_zone)
        try:
            browser = await self._browsers.get()
        except Inconclusive as error:
            raise Unjudged("browser:lost", "not run: there is no browser", str(error)) from None
        env = Environment(
            self._plan, browser, app, {}, self._apps.secrets, self._known_looks, self._known_audits
        )
        for user in sorted(flow.users - app.logins.keys()):
            app.logins[user] = asyncio.create_task(self._new_login(env, user, cell))
        return replace(env, logins={user: await app.logins[user] for user in sorted(flow.users)})

    async def _new_login(self, env: Environment, user: str, cell: Cell) -> Login:
        # The widest viewport is the one most likely to show the login form without a menu to open.
        widest = replace(cell, viewport=devices.widest(self._plan.settings))
        return await logins.log_in(replace(env, logins={}), user, widest, self._folder, self._scratch())

    def _new_record(self, flow: Flow, cell: Cell) -> RecordBuilder:
        return RecordBuilder(flow, cell, self._folder, self._apps.secrets)

    def _scratch(self) -> Path:
        return self._workspace.supervisor.scratch()


def _one_for_each_zone(cells: Sequence[Cell]) -> list[Cell]:
    """The agent visits the viewports itself, but its browser and the app have one time zone each."""
    return [cell for cell in cells if cell.viewport == cells[0].viewport]
