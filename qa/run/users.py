"""The users of one cell. Each has a browser session of their own, and one of them is in front."""

from __future__ import annotations

import asyncio
import datetime
from collections.abc import Awaitable, Callable

from playwright.async_api import Page

from ..browser import devices, inpage, session_storage
from ..browser.camera import Camera
from ..browser.sessions import Login, Session
from ..browser.traffic import Traffic
from ..flows.library import Flow
from ..results.records import Cell
from .environment import Environment

NAVIGATION_TIMEOUT = 30.0
_ACTING_SECONDS = 5.0  # more for an element that has been found: a click also waits for the page it asks for

Stub = Callable[[Session], Awaitable[None]]


class Users:
    current: Session

    def __init__(
        self, env: Environment, flow: Flow, cell: Cell, clock: datetime.datetime | None, *, traced: bool
    ) -> None:
        self._env = env
        self._flow = flow
        self._cell = cell
        self._clock = clock
        self._traced = traced
        self._sessions: dict[str, Session] = {}
        self._stubs: list[Stub] = []
        self.timeout = flow.written.timeout or env.plan.settings.timeout  # of each step
        settings = env.plan.settings
        self._screen = devices.context_options(settings.screen_of(cell.viewport), settings.browser)
        self.has_touch = bool(self._screen.get("has_touch"))
        self.camera = Camera(env.known_looks, is_device="device_scale_factor" in self._screen)

    @property
    def all(self) -> list[Session]:
        return list(self._sessions.values())

    @property
    def page(self) -> Page:
        return self.current.page

    async def switch_to(self, user: str) -> None:
        if user not in self._sessions:
            await self._open_session(user)
        self.current = self._sessions[user]

    async def add_stub(self, install: Stub) -> None:
        """It holds for every user, those who come later too."""
        self._stubs.append(install)
        for session in self.all:
            await install(session)

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in self.all))

    async def _open_session(self, user: str) -> None:
        env, settings = self._env, self._env.plan.settings
        login = env.logins.get(user, Login())
        has_stubs = any(action.verb == "stub" for action in self._flow.actions)
        context = await env.browser.new_context(
            **self._screen,
            color_scheme=self._flow.written.color_scheme,
            timezone_id=self._cell.zone,
            locale=settings.locale,
            storage_state=login.state,
            # Only in Chromium do a service worker's requests come past the stubs.
            service_workers="block" if has_stubs and settings.browser != "chromium" else "allow",
        )
        # It is listed at once, so that it is closed even if the rest fails.
        session = self._sessions[user] = Session(user, login, context, self._traffic(), self.timeout)
        context.set_default_timeout((self.timeout + _ACTING_SECONDS) * 1000)
        context.set_default_navigation_timeout(max(self.timeout, NAVIGATION_TIMEOUT) * 1000)
        blank = await context.new_page()  # first, since it needs none of the scripts
        if login.session_storage:
            await session_storage.write(blank, login.session_storage)
        await context.add_init_script(inpage.script())
        if self._clock:
            await context.clock.set_system_time(self._clock)
            await context.add_init_script("__gates.watchTimers()")
        if self._traced:
            is_detailed = env.plan.options.trace
            await context.tracing.start(snapshots=is_detailed, screenshots=is_detailed)
        for install in self._stubs:
            await install(session)

    def _traffic(self) -> Traffic:
        settings, written = self._env.plan.settings, self._flow.written
        console = (
            *settings.console_allowlist,
            *written.console_allowlist,
            "Service Worker registration blocked",
        )
        network = (*settings.network_allowlist, *written.network_allowlist)
        return Traffic(self._env.app.url, console, network, self._env.secrets)
