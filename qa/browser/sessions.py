"""One user in one cell: an isolated browser context, and the page in front."""

from __future__ import annotations

import asyncio
import contextlib
import time
from dataclasses import dataclass
from typing import Any

from playwright.async_api import BrowserContext, Error, Frame, Page, Request
from playwright.async_api import TimeoutError as PlaywrightTimeout

from . import inpage, targets
from .dialogs import Dialogs
from .session_storage import Stored
from .traffic import READ_PATIENCE, Traffic

SETTLE_ROUNDS = 4  # of a request that leads to a request; a page that polls never runs out of them
HUNG = 20.0  # seconds past the timeout after which a page that does not answer is given up
_TIMER_POLL = 0.1
_NAVIGATED = ("context was destroyed", "navigat", "detached", "Cannot find context")

Timers = dict[Frame, list[int]]  # their ids, by frame


@dataclass(frozen=True)
class Login:
    """What logging in left behind."""

    state: Any = None  # Playwright's storage state
    path: str | None = None  # of the login page
    form: str | None = None  # the login page's fields
    session_storage: Stored | None = None


@dataclass(frozen=True)
class PageState:
    page: str  # tells apart each document, and each address within it
    changed: bool  # since it was audited
    html: bool
    login: str | None  # its fields, if one of them asks for a password
    injected: bool

    @property
    def address(self) -> str:
        """In `page` it follows the two words that name the document."""
        return self.page.split(" ", 2)[2]


def is_navigation(error: Error) -> bool:
    """The page went elsewhere in the middle of a question, which can be asked again."""
    return any(words in error.message for words in _NAVIGATED)


class Session:
    def __init__(self, name: str, login: Login, context: BrowserContext, traffic: Traffic, timeout: float):
        self.name, self.login, self.context = name, login, context
        self.traffic, self._timeout = traffic, timeout
        self.crashed = False
        self.visited: list[str] = []  # the addresses of the pages that were audited
        self.entered: list[str] = []  # what it has filled in
        # Of that, what a request may have stored. A search term is not.
        self.submitted: frozenset[str] = frozenset()
        self.dialogs = Dialogs()
        traffic.listen(context)
        context.on("request", self._on_request)
        context.on("dialog", self.dialogs.answer)
        context.on("page", lambda page: page.on("crash", self._on_crash))

    @property
    def page(self) -> Page:
        """A tab that the app opens is followed, until it closes. One that only downloads has no address."""
        if not (pages := [page for page in self.context.pages if page.url]):
            raise Error("the page has been closed")
        return pages[-1]

    async def settle(self, *, last: bool = False) -> PageState:
        """Wait for the page's load, requests, short timers, fonts and animations, each within a bound."""
        rounds = 0
        while True:
            rounds += 1
            page = self.page
            try:
                with contextlib.suppress(PlaywrightTimeout):
                    await page.wait_for_load_state(timeout=READ_PATIENCE * 1000)
                await self.traffic.answered(self._timeout, last=last and rounds <= 2)
                if last and rounds == 1:
                    await self.traffic.channels.quiet(READ_PATIENCE)
                asked = inpage.call(page.main_frame, "settle")
                state = PageState(**await asyncio.wait_for(asked, self._timeout + HUNG))
                if rounds >= SETTLE_ROUNDS or (page is self.page and not self.traffic.awaited(self._timeout)):
                    return state
            except Error as error:
                if rounds > 2 * SETTLE_ROUNDS or not (is_navigation(error) or page is not self.page):
                    raise

    async def timers_due(self, longest: float, among: Timers | None = None) -> Timers:
        """The timers and animations of over a second and up to `longest` that have yet to end."""
        due: Timers = {}
        for frame in targets.frames(self.page) if among is None else among:
            with contextlib.suppress(Error):  # a frame that is gone has no timers
                if ids := await inpage.call(frame, "timersDue", longest * 1000, among and among[frame]):
                    due[frame] = ids
        return due

    async def await_timers(self, longest: float) -> bool:
        """Wait for those that are set now, and not for those that follow. Returns whether there were any."""
        first = due = await self.timers_due(longest)
        deadline = time.monotonic() + 2 * longest  # a script may keep an animation from ending
        while due and time.monotonic() < deadline:
            await asyncio.sleep(_TIMER_POLL)
            due = await self.timers_due(longest, due)
        return bool(first)

    async def is_hung(self) -> bool:
        try:
            with contextlib.suppress(Error):
                await asyncio.wait_for(self.page.evaluate("0"), HUNG)
        except TimeoutError:
            return True
        return False

    async def close(self) -> None:
        with contextlib.suppress(Exception):  # the browser may be gone
            await asyncio.wait_for(self.context.close(), 10)

    def _on_request(self, request: Request) -> None:
        if request.method in ("POST", "PUT", "PATCH") and request.resource_type != "ping":
            self.submitted = frozenset(self.entered)

    def _on_crash(self, page: Page) -> None:
        self.crashed = True
