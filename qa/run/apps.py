"""The app under test: one instance for each time zone, or an address that somebody else serves."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gates.catalog import placeholders
from gates.catalog.model import Catalog
from gates.engine.commands import bytecode
from gates.engine.request import Request
from gates.engine.run import Run
from gates.engine.services.instances import Instance
from gates.engine.tree_view import TreeView
from gates.errors import shown_path
from gates.findings import Report
from gates.reports import wording
from gates.reports.secrets import Secrets

from ..results.problems import Unjudged
from ..settings import Settings
from . import mailbox
from .mailbox import Mailbox
from .server_log import ServerLog

MAX_STARTS = 4  # in each zone


@dataclass
class App:
    url: str
    run: Run
    service: str | None
    values: dict[str, str]  # the placeholders of the entry under way
    logs: set[str]  # of every entry that has run, in any zone
    restarted: bool = False
    log: ServerLog = field(default_factory=lambda: ServerLog(None))
    mailbox: Mailbox | None = None
    began_ns: Mapping[str, int] = field(default_factory=dict)  # of its entry, and of each that it needs
    logins: dict[str, asyncio.Task[Any]] = field(default_factory=dict)
    served: set[str] = field(default_factory=set)  # the flows whose rows it holds
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def instance(self) -> Instance | None:
        return self.run.service(self.service) if self.service else None

    @property
    def is_up(self) -> bool:
        return not self.service or self.instance is not None

    def address(self, route: str) -> str:
        if route.startswith(("http://", "https://")):
            return route
        return f"{self.url.rstrip('/')}/{route.lstrip('/')}"

    def route(self, address: str) -> str:
        """The reverse of `address`. One that is not the app's stays whole."""
        base = self.url.rstrip("/")
        return address.removeprefix(base) if address.startswith(f"{base}/") else address

    async def entry(self, name: str, params: Mapping[str, str] | None = None, **values: str) -> Report:
        """Run an entry against this instance, so that `{web.url}` and `{web.tmp}` are its own."""
        async with self.busy:
            self.values.update(values, base_url=self.url)
            return await asyncio.to_thread(_logged, self.run, name, self.logs, params)


def _logged(run: Run, name: str, logs: set[str], params: Mapping[str, str] | None = None) -> Report:
    report = run.entries([name], params=params)
    logs.update(result.log for result in report.results if result.log)
    return report


def is_disposable(catalog: Catalog, app: str) -> bool:
    used = placeholders.used_by(catalog.entries[app])
    return catalog.entries[app].disposable or any(name.rpartition(".")[2] == "tmp" for name in used)


def trouble(report: Report) -> str:
    """Why entries did not pass, with the end of the first one's output."""
    result = next((result for result in report.results if result.verdict != "passed"), None)
    if not result:
        return "nothing ran"
    lines = [finding.message for finding in result.findings] or [result.note]
    lines += wording.log_tail(result, 4000).splitlines()[-8:]
    return "\n".join([*lines, *([f"log: {shown_path(result.log)}"] if result.log else [])])


class Apps:
    """An instance that dies is started afresh for the flows that are left."""

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog, self._settings = catalog, settings
        app = settings.app
        self.seeds: Sequence[str] = settings.seed if app and is_disposable(catalog, app) else ()
        # A build, or data outside {tmp}, is shared between the zones, so they must take turns to start.
        self._in_turn = bool(app and (catalog.entries[app].needs or catalog.entries[app].disposable))
        self._locks: dict[str | None, asyncio.Lock] = {}
        self._started: dict[str | None, list[App | Unjudged]] = {}
        self._runs = contextlib.ExitStack()
        self._logs: set[str] = set()
        self.secrets = Secrets(settings.secrets)

    @property
    def running(self) -> list[App]:
        """The latest instance in each zone."""
        latest = [started[-1] for started in self._started.values() if started]
        return [app for app in latest if isinstance(app, App)]

    def close(self) -> None:
        """A server logs what it is sent, and a secret is known to be one only once it has been entered."""
        try:
            self._runs.close()
        finally:
            for log in list(self._logs):
                self.secrets.hide_in(Path(log))

    async def get(self, zone: str | None) -> App:
        async with self._locks.setdefault(None if self._in_turn else zone, asyncio.Lock()):
            earlier = self._started.setdefault(zone, [])
            if not earlier or (isinstance(earlier[-1], App) and not earlier[-1].is_up):
                earlier.append(await self._start(zone, len(earlier)))
            if isinstance(earlier[-1], Unjudged):
                raise earlier[-1]
            return earlier[-1]

    async def _start(self, zone: str | None, starts: int) -> App | Unjudged:
        name, values = self._settings.app, dict[str, str]()
        if starts >= MAX_STARTS:
            return Unjudged("app:down", f"not run: {name} keeps dying")
        inbox = None
        if name and (servers := mailbox.names_used(self._catalog)):
            inbox = Mailbox()
            self._runs.callback(inbox.server.close)
            for server in servers:
                values.update(inbox.values(server))
        # A traceback that is printed would otherwise reach the log only when the app ends.
        env = {"PYTHONUNBUFFERED": "1", **({"TZ": zone} if zone else {})}
        request = Request(env=env, values=values, warm=False, cache="use", history=False)
        run = self._runs.enter_context(Run(self._catalog, request))
        if not name:
            return App(self._settings.base_url or "", run, None, values, self._logs)
        bytecode.drop_stale(self._catalog.root, TreeView(self._catalog.root).stamps())
        report = await asyncio.to_thread(_logged, run, name, self._logs)
        began = {result.name: int((result.started or 0) * 1e9) for result in report.results}
        for seed in self.seeds:
            if report.verdict == "passed":
                report = await asyncio.to_thread(_logged, run, seed, self._logs)
        if report.verdict != "passed" or not (instance := run.service(name)):
            return Unjudged("app:down", f"not run: {name} could not be started and seeded", trouble(report))
        if inbox:
            inbox.server.is_watching = True
        log = ServerLog(Path(instance.log))
        return App(instance.url, run, name, values, self._logs, starts > 0, log, inbox, began)
