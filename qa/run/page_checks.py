"""The checks that no step asks for: axe, overflow, console and network errors, and entered markup that runs."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from playwright.async_api import Error

from gates.findings import SEVERITIES

from ..browser import audit, inpage, targets
from ..browser.screenshots import Screenshots, holding
from ..browser.sessions import PageState, is_navigation
from ..browser.traffic import READ_PATIENCE
from ..flows.shapes import Target
from ..results.problems import StepFailed, Unjudged
from ..results.records import Box, Observation
from .environment import Environment
from .finder import Finder
from .record_builder import RecordBuilder
from .users import Users

_TRIES = 3  # a page may go elsewhere while it is being checked


@dataclass(frozen=True)
class _Moment:
    """When in a flow a page is checked."""

    changes: bool  # audit it also if it has only changed
    last: bool  # the last chance to hear of a request
    is_end: bool = False
    next_target: tuple[Target, targets.Purpose] | None = None


class PageChecks:
    def __init__(
        self,
        env: Environment,
        users: Users,
        finder: Finder,
        record: RecordBuilder,
        screenshots: Screenshots,
        *,
        audits: bool,
    ) -> None:
        self._settings = env.plan.settings
        self._hide = env.secrets.hide
        self._known_audits = env.known_audits
        self._users = users
        self._finder = finder
        self._record = record
        self._screenshots = screenshots
        self._audits = audits
        record.note_left_out(self._settings.disabled_axe_rules, self._settings.a11y_exclude)
        self._audited_page: dict[str, str] = {}  # by user, the latest
        self._acted_since_audit: set[str] = set()  # the users who have
        self._has_entered_markup = False
        self._stays_busy: set[str] = set()  # the pages whose `aria-busy` did not end
        self.last_seen: Target | None = None  # by a `see` since the last action
        self.awaited_text: dict[str, int] = {}  # entered markup that has yet to show as text, with its step

    def note_action(self) -> None:
        """The step that has begun acts on the page, so what follows is put down to it."""
        self._record.acting_step = self._record.current_step
        self._acted_since_audit.add(self._users.current.name)
        self.last_seen = None
        self._users.current.dialogs.alerts.clear()
        self._users.current.traffic.follow(self._record.steps[-1].text)

    def expect_as_text(self, markup: str) -> None:
        """The current step has entered this. It must come to show as text, and never as an element."""
        self._has_entered_markup = True
        self.awaited_text[markup] = self._record.current_step

    async def check_page(
        self,
        *,
        changes: bool = True,
        last: bool = False,
        before: tuple[Target, targets.Purpose] | None = None,
    ) -> None:
        """Audit the page if it is one not yet audited or, with `changes`, if it has changed since.

        `before` is what the next step acts on. Until that is there, the page is still loading.
        """
        await self._check(_Moment(changes, last, next_target=before))

    async def check_last_page(self) -> None:
        await self._check(_Moment(changes=True, last=True, is_end=True))

    async def check_late_effects(self) -> None:
        """At the flow's end, wait for what its steps have set going: long timers and downloads."""
        session = self._users.current
        if session.page.url != "about:blank" and await session.await_timers(self._users.timeout):
            await self._check(_Moment(changes=True, last=True))
        await session.traffic.downloads.ended(self._users.timeout)

    async def _check(self, moment: _Moment) -> None:
        for tries_left in reversed(range(_TRIES)):
            try:
                if await self._check_page(moment, is_final=not tries_left):
                    return
            except Error as error:
                if not tries_left or not is_navigation(error):
                    raise

    def collect_traffic(self) -> None:
        for session in self._users.all:
            for seen in session.traffic.drain():
                self._record.add_finding(seen, self._record.acting_step)

    async def check_markup(self) -> None:
        if not self._has_entered_markup:
            return
        page = self._users.page
        for frame in targets.frames(page):
            if (await inpage.call(frame, "state"))["injected"]:
                detail = f"the text that `inert` entered became an element on {page.url}; escape it"
                raise StepFailed(detail, "injection:executed", "critical")
            for text in list(self.awaited_text):
                if await inpage.call(frame, "saysAnywhere", text):
                    del self.awaited_text[text]

    async def _check_page(self, moment: _Moment, *, is_final: bool) -> bool:
        """False if what it found was a passing state, so that the page must be checked again."""
        session = self._users.current
        if session.page.url == "about:blank":
            return True
        state = await session.settle(last=moment.last)
        await self.check_markup()
        is_new = state.page != self._audited_page.get(session.name)
        # Changes inside frames are not watched, so any action there counts as one.
        has_changed = state.changed or (
            session.name in self._acted_since_audit and len(session.page.frames) > 1
        )
        if self._audits and (is_new or (moment.changes and has_changed)):
            if not await self._audit(state, None if is_final else moment):
                return False
            self._audited_page[session.name] = state.page
            self._acted_since_audit.discard(session.name)
        self.collect_traffic()
        return True

    async def _audit(self, state: PageState, moment: _Moment | None) -> bool:
        session, page = self._users.current, self._users.page
        name = audit.page_name(self._hide(page.url))
        await inpage.call(page.main_frame, "watch")
        found = None
        # An error page is one finding, for its status, and not also one for each thing that it lacks.
        if state.html and not session.traffic.is_error_page(page):
            found = await self._run_axe(name)
        observations = audit.observations(found, name, session.submitted) if found else []
        placed = await self._with_screenshot(observations, found["scroll"] if found else (0, 0))
        if moment and any(map(self._counts, observations)) and await self._was_loading(state, moment):
            return False
        self._record.audits += bool(found)
        self._record.pages.update([name] if found else [])
        self._record.reused_audits += bool(found and found.get("reused"))
        for seen in placed:
            if self._counts(seen):
                self._record.add_finding(seen, self._record.acting_step, recount=True)
            else:
                self._record.add_notice(seen, self._record.acting_step)
        answer = session.traffic.documents.get(page)
        if answer and answer.ok and answer.request.method == "GET":
            session.visited.append(page.url)
        return True

    async def _was_loading(self, audited: PageState, moment: _Moment) -> bool:
        """Let what is under way end. If the page then is another, axe saw a state that nobody stays on."""
        session, finder, timeout = self._users.current, self._finder, self._users.timeout
        following = moment.next_target
        if following:
            await finder.until_page(lambda: targets.is_present(session.page, *following))
        if audited.page not in self._stays_busy and not await finder.until_page(finder.is_idle):
            self._stays_busy.add(audited.page)
        # Before an action, a longer timer may be what takes its target away, such as an Undo button.
        await session.await_timers(timeout if moment.is_end else min(timeout, READ_PATIENCE))
        state = await session.settle(last=True)
        if not state.changed and state.page == audited.page:
            return False
        # What the flow came to see is no loading state, even if it has gone since.
        return not self.last_seen or bool(await finder.search.count(self.last_seen))

    async def _run_axe(self, page_name: str) -> dict[str, Any] | None:
        page, timeout = self._users.page, self._settings.a11y_timeout
        disable, exclude = self._settings.disabled_axe_rules, self._settings.a11y_exclude
        try:
            return await asyncio.wait_for(
                audit.inspect(page, self._hide, disable, exclude, self._known_audits), timeout
            )
        except TimeoutError:
            detail = f"it had {timeout:g}s; see `qa.a11y_timeout`"
            raise Unjudged("a11y:not-run", f"axe did not finish on {page_name}", detail) from None
        except Error as error:
            if is_navigation(error) or self._users.current.crashed or page.is_closed():
                raise
            detail = self._hide(error.message).partition("\n")[0][:300]
            reason = Observation("a11y:not-run", "high", f"axe could not run on {page_name}", detail)
            self._record.add_unjudged(reason, self._record.acting_step)
            return None

    async def _with_screenshot(
        self, observations: Sequence[Observation], scroll: Sequence[float]
    ) -> list[Observation]:
        """The screenshot shows the first element of each finding, even one that is off the screen."""
        page = self._users.page
        size = page.viewport_size
        assert size
        screen = Box(round(scroll[0]), round(scroll[1]), size["width"], size["height"])
        first_boxes = [
            next(iter(seen.boxes.values())) for seen in observations if seen.boxes and self._counts(seen)
        ]
        clip = holding(first_boxes, screen)
        screenshot = await self._screenshots.take(page, clip)
        if not clip:
            self._record.show(screenshot)
        return [
            replace(seen, screenshot=screenshot, boxes=_within(seen, clip or screen)) for seen in observations
        ]

    def _counts(self, seen: Observation) -> bool:
        """An axe violation below `qa.a11y_impact` is only a notice."""
        lowest = SEVERITIES.index(audit.SEVERITY[self._settings.a11y_impact])
        return not seen.rule.startswith("a11y:") or SEVERITIES.index(seen.severity) <= lowest


def _within(seen: Observation, shown: Box) -> dict[str, Box]:
    """Its boxes that the screenshot shows, in the screenshot's own pixels."""
    boxes = {}
    for mark, box in seen.boxes.items():
        if -box.height <= box.y - shown.y < shown.height:
            boxes[mark] = replace(box, x=box.x - shown.x, y=box.y - shown.y)
    return boxes
