"""`gates qa scan`: audit a site's pages. Each is a flow with only a route.

Opening a link can delete a row, and no name tells which link will. So unless the app's data is disposable or the
user allows more, a scan opens only the named pages and the sitemap's, and their scripts may only read.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urldefrag, urlsplit

from playwright.async_api import Error, Route, WebSocketRoute

from gates.catalog.model import Catalog
from gates.engine.workspace import Workspace
from gates.errors import GatesError
from gates.findings import Report, Result
from gates.reports.progress import Progress
from gates.reports.wording import counted, some

from ..browser import inpage
from ..browser.channels import READS
from ..browser.sessions import Session
from ..flows.library import Action, Flow
from ..flows.shapes import FlowFile
from ..record import scanned
from ..results import document, publish, records, verdict
from ..results.problems import Unjudged
from ..results.records import Cell, CellRecord, Observation
from ..settings import Options, address
from . import plan, runner, sitemap
from .apps import is_disposable
from .cell import CellRun
from .folders import open_workspace, results_folder
from .interrupts import interruptibly
from .runner import Runner

_FOLLOW_FROM_A_BLOCK = ("console:error", "page:exception", "network:failed")

Origin = tuple[str, str]


@dataclass(frozen=True)
class Reach:
    """What a scan may do."""

    pages: Sequence[str]  # addresses, or paths
    limit: int
    follows_links: bool
    allows_writes: bool
    writes_flows: bool = False


@dataclass(frozen=True)
class _Visit:
    result: Result
    records: Sequence[CellRecord]
    links: Sequence[str]
    heading: str | None  # for its flow; empty if it has none, and None if it is to have no flow


def page_of(link: str) -> str:
    """From the path on. A fragment is a place within a page, unless it is a single-page app's route."""
    parts = urlsplit(urldefrag(link).url)
    page = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    fragment = urlsplit(link).fragment
    return f"{page}#{fragment}" if fragment.startswith(("/", "!/")) else page


def on_site(links: Iterable[str], origins: set[Origin]) -> list[str]:
    return [page_of(link) for link in links if urlsplit(link)[:2] in origins]


class Crawl:
    def __init__(
        self, planned: plan.Plan, reach: Reach, running: Runner, folder: Path, progress: Progress
    ) -> None:
        self._plan = planned
        self._reach = reach
        self._runner = running
        self._folder = folder
        self._progress = progress
        self._named = list(dict.fromkeys(map(page_of, reach.pages or ["/"])))
        self._cells = plan.cells(Flow("", None, FlowFile(), ()), planned.settings, planned.options)
        self._origins: set[Origin] = set()

    async def pages(self) -> list[_Visit]:
        """Level by level and in the order of the links, so that the bound cuts at the same page every time."""
        known = dict.fromkeys([*self._named, *await self._listed()])
        linked: set[str] = set()
        visits: list[_Visit] = []
        while level := list(known)[len(visits) : self._reach.limit]:
            # The first page goes ahead, since it shows where the site really is.
            for visit in await asyncio.gather(*map(self._visit, level if visits else level[:1])):
                visits.append(visit)
                links = on_site(visit.links, self._origins)
                linked.update(links)
                known.update(dict.fromkeys(links if self._reach.follows_links else ()))
        if left := len(known) - len(visits):
            self._progress.warn(f"{counted(left, 'more page')} not visited; raise --max-pages")
        if unopened := len(linked - known.keys()):
            fix = "name the pages, or pass --follow-links if the site's data may change"
            self._progress.warn(f"{counted(unopened, 'link')} not opened, as a link may change data; {fix}")
        return visits

    async def _listed(self) -> list[str]:
        try:
            apps = [await self._runner.app(cell) for cell in self._cells]
        except Unjudged:  # the first page reports it
            return []
        self._origins |= {urlsplit(app.url)[:2] for app in apps}
        async with await (await self._runner.browser()).new_context() as context:
            return on_site(
                await sitemap.pages(context.request, apps[0].url, self._reach.limit), self._origins
            )

    async def _visit(self, page: str) -> _Visit:
        flow = Flow(page, None, FlowFile(), (Action("goto", page.replace("${", "$${")),))
        links: dict[Cell, list[str]] = {}
        headings: set[str | None] = set()
        landed_on: set[Origin] = set()
        blocked: list[str] = []

        @contextlib.asynccontextmanager
        async def around(run: CellRun) -> AsyncIterator[None]:
            if not self._reach.allows_writes:
                await run.users.add_stub(lambda session: _block_writes(session, blocked))
            yield
            with contextlib.suppress(Error, TimeoutError):
                if run.users.all and run.page.url.startswith("http"):
                    landed_on.add(urlsplit(run.page.url)[:2])
                    links[run.cell] = await asyncio.wait_for(inpage.call(run.page.main_frame, "links"), 10)
                    if self._reach.writes_flows:
                        headings.add(await asyncio.wait_for(scanned.heading_of(run), 10))

        found = await self._runner.cells(flow, self._cells, self._runner.slots.taken, around)
        if blocked:
            found = [_kept_from_writing(record, blocked) for record in found]
        result = document.to_result(verdict.judge(found, self._folder))
        if page in self._named:
            if page == self._named[0]:  # it may send everyone to https, or www
                self._origins |= landed_on
        elif landed_on - self._origins:
            result, found = Result(page, "passed", needed=False, note="leads to another site"), []
        elif [finding.rule for finding in result.findings] == ["page:not-html"]:
            result, found = Result(page, "passed", needed=False, note="a file"), []
        self._progress.finished(result)
        linked = [link for cell in self._cells for link in links.get(cell, ())]
        return _Visit(result, found, linked, scanned.shared_heading(headings, found))


async def _block_writes(session: Session, blocked: list[str]) -> None:
    async def guard(route: Route) -> None:
        request = route.request
        with contextlib.suppress(Error):  # the page may have closed
            if request.method in READS:
                await route.fallback()
                return
            session.traffic.stubbed.add((request.method, request.url))
            if request.resource_type != "ping":  # a page cannot read a beacon's answer, so it misses nothing
                blocked.append(f"{request.method} {request.url.partition('?')[0]}")
            await route.abort()

    def listen_only(socket: WebSocketRoute) -> None:
        socket.connect_to_server()
        socket.on_message(lambda _: blocked.append(f"a message to {socket.url.partition('?')[0]}"))

    await session.context.route("**/*", guard)
    await session.context.route_web_socket(lambda _: True, listen_only)


def _kept_from_writing(record: CellRecord, blocked: Sequence[str]) -> CellRecord:
    """The page may need those answers, so it was not seen as a visitor sees it."""
    detail = f"{some(sorted(set(blocked)), 3)}; pass --allow-writes if that is harmless"
    reason = Observation("scan:write-blocked", "high", "the page's scripts were kept from writing", detail)
    findings = tuple(seen for seen in record.findings if seen.rule not in _FOLLOW_FROM_A_BLOCK)
    return replace(record, findings=findings, unjudged=(*record.unjudged, reason))


def scan(catalog: Catalog, options: Options, reach: Reach, progress: Progress) -> Report:
    """A scan has no baseline and no history."""
    clock = time.monotonic()
    options = replace(options, base_url=_site_of(reach.pages))
    settings = plan.settings_for(catalog, options)
    if not settings.app and not settings.base_url:
        raise GatesError("there is no site to scan; give a URL, or set `qa.app` in catalog.yaml")
    if settings.app and is_disposable(catalog, settings.app):
        reach = replace(reach, follows_links=True, allows_writes=True)
    with open_workspace(catalog, progress) as workspace:
        visits = interruptibly(_crawl(plan.Plan(catalog, settings, options), reach, workspace))
        folder = results_folder(workspace)
        records.write(folder / records.FILE, [record for visit in visits for record in visit.records])
        report = Report("qa scan", tuple(visit.result for visit in visits), time.monotonic() - clock)
        if reach.writes_flows:
            pages = {visit.result.name: visit.heading for visit in visits if visit.heading is not None}
            written = [str(path) for path in scanned.write(catalog, settings, pages)]
            report = replace(report, context={"flows_written": written})
        return publish.write_reports(report, folder)


def _site_of(pages: Sequence[str]) -> str | None:
    """The origin of the addresses among them. Paths alone are the catalog's app's."""
    try:
        sites = {"{}://{}".format(*urlsplit(address(page))[:2]) for page in pages if not page.startswith("/")}
    except ValueError as error:
        raise GatesError(str(error)) from None
    if len(sites) > 1:
        raise GatesError(f"a scan is of one site, not {' and '.join(sorted(sites))}; scan each by itself")
    return sites.pop() if sites else None


async def _crawl(planned: plan.Plan, reach: Reach, workspace: Workspace) -> list[_Visit]:
    async with runner.started(planned, workspace) as running:
        return await Crawl(planned, reach, running, results_folder(workspace), workspace.progress).pages()
