"""`not_see`: the target is gone, it did not just come and go, and nothing that is under way brings it."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass

from playwright.async_api import Error

from gates.errors import GatesError

from ..browser import inpage, targets
from ..browser.sessions import Timers
from ..browser.traffic import READ_PATIENCE
from ..flows.library import Action
from ..flows.shapes import Target
from ..results.problems import StepFailed, Unjudged
from ..run.cell import CellRun
from . import login_pages
from .messages import alert_with

_WATCH_PAUSE = 0.1  # seconds between two looks while a late answer may come
_READABLE = 1.0  # seconds for which a notice stays at least. What goes sooner is fading out.
_DISCARD_THE_PAGE = ("goto", "reload", "back")


async def note_absent(run: CellRun, checks: Sequence[Action]) -> None:
    """Call it before an action, with the checks that follow it. A flow that first `see`s a thing expects it."""
    run.absent_before = []
    expected = ""
    for action in checks:
        if not _asks_for_absence(action):
            expected += str(action.argument) if action.verb == "see" else ""
        elif not all(way in expected for way in action.argument.ways.values()):
            with contextlib.suppress(GatesError, Error):  # the step itself reports it
                target = run.filled(action.argument)
                if not await run.finder.search.is_written(target):
                    run.absent_before.append(target)


def _asks_for_absence(action: Action) -> bool:
    return action.verb == "not_see" or (action.verb == "see" and action.argument.count == 0)


async def not_see(run: CellRun, target: Target) -> None:
    notice = _Notice(run) if target in run.absent_before else None

    async def is_shown() -> bool:
        if alert := await alert_with(run, target):
            raise StepFailed(f'an alert said "{run.env.secrets.hide(alert)[:300]}"')
        shown = bool(await run.finder.search.count(target, run.session.entered))
        if shown and notice:
            await notice.note_shown()
        return shown

    async def is_absent() -> bool:
        if notice:  # it may close while the page settles
            await run.session.traffic.answered(run.users.timeout, last=True)
            await inpage.call(run.page.main_frame, "frame")
            if await is_shown():
                return False
        # A page that is still loading shows nothing, and that proves nothing.
        await _settle_past_login(run)
        if not await targets.has_holder(run.page, target) or not await run.finder.has_content():
            return False
        return not await is_shown()

    if not await run.finder.until_page(is_absent):
        await _settle_past_login(run)
        if not await run.finder.has_content():
            raise run.finder.blank_page()
        if target.within and not await targets.has_holder(run.page, target):
            raise await run.finder.not_found(target.within)
        raise StepFailed(f"{target} was still on {run.page.url} after {run.finder.waited}", found=str(target))
    if notice and notice.closed_itself:
        fix = "to wait for it to go, `see` it first"
        raise StepFailed(f"{target} came to {run.page.url}, and then closed itself; {fix}", found=str(target))

    # It is absent now. It must stay so while a timer, a poll or the server may still bring it.
    outlook = await _Outlook.of(run)
    is_waiting = await outlook.may_change()
    while is_waiting:
        await asyncio.sleep(_WATCH_PAUSE)
        if not (is_waiting := await outlook.may_change()):
            await run.session.settle(last=True)
        if await run.finder.through_navigation(is_shown):
            raise StepFailed(f"{target} came late to {run.page.url}, from a timer or a message of the server")


async def _settle_past_login(run: CellRun) -> None:
    state = await run.session.settle(last=True)
    if login_pages.asks_to_log_in(run, state) and not login_pages.has_logged_out(run):
        raise Unjudged("auth:login-page", f"{run.record.steps[-1].text}: the page is the login page")


class _Notice:
    """Something that an action has brought. A spinner goes when the server answers, and a notice by the clock."""

    def __init__(self, run: CellRun) -> None:
        self._run = run
        self._exchanges: int | None = None  # when it was first shown beside a countdown
        self._first_shown = self._last_shown = 0.0

    async def note_shown(self) -> None:
        run = self._run
        self._last_shown = time.monotonic()
        if self._exchanges == run.session.traffic.exchanges:
            return
        self._exchanges, self._first_shown = None, self._last_shown
        if await run.session.timers_due(run.users.timeout):
            self._exchanges = run.session.traffic.exchanges

    @property
    def closed_itself(self) -> bool:
        traffic = self._run.session.traffic
        has_stayed = self._last_shown - self._first_shown >= _READABLE
        return has_stayed and self._exchanges == traffic.exchanges and not traffic.channels.is_streaming


@dataclass
class _Outlook:
    """What may still change a page that has settled."""

    run: CellRun
    longest_timer: float
    timers: Timers
    end: float
    next_poll: float = 0.0
    requests: int | None = None  # that had been made when `next_poll` was set

    @classmethod
    async def of(cls, run: CellRun) -> _Outlook:
        timeout = run.users.timeout
        longest = timeout if _is_done_with_page(run) else min(timeout, READ_PATIENCE)
        return cls(run, longest, await run.session.timers_due(longest), time.monotonic() + run.users.timeout)

    async def may_change(self) -> bool:
        session = self.run.session
        self.timers = self.timers and await session.timers_due(self.longest_timer, self.timers)
        now = time.monotonic()
        if self.timers:
            return now < self.end + self.longest_timer  # a script may keep an animation from ending
        answer_due = session.traffic.channels.answer_due(self.run.users.timeout)
        return now < min(answer_due, self.end) or await self._is_polling()

    async def _is_polling(self) -> bool:
        """After a write, a page may ask for the outcome. Timers that make no request in one round are no poll."""
        run, traffic = self.run, self.run.session.traffic
        if time.monotonic() > min(traffic.channels.written + run.users.timeout, self.end):
            return False
        if time.monotonic() >= self.next_poll and self.requests != traffic.requests_made:
            self.requests = traffic.requests_made
            await traffic.answered(run.users.timeout, last=True)
            wait = await run.finder.through_navigation(self._until_next_round)
            self.next_poll = time.monotonic() + (wait or 0) / 1000
        return time.monotonic() < self.next_poll

    async def _until_next_round(self) -> float:
        frame = self.run.page.main_frame
        await inpage.call(frame, "frame")  # the answer's handler sets the next timer
        return float(await inpage.call(frame, "untilNextRound", self.longest_timer * 1000))


def _is_done_with_page(run: CellRun) -> bool:
    """Otherwise a long timer may take away what a later step needs, such as a notice with an Undo button."""
    for action in run.later_actions:
        if action.verb != "url" and not _asks_for_absence(action):
            return action.verb in _DISCARD_THE_PAGE
    return True
