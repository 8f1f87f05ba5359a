"""Wait for conditions, and find the element that a step names, on the page in front."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from playwright.async_api import Error, Locator

from gates.reports.secrets import Secrets

from ..browser import audit, inpage, targets
from ..browser.rest import QUIET, Rest
from ..browser.searching import Match, Matches, Search
from ..browser.sessions import is_navigation
from ..flows.shapes import Seen, Target
from ..results.problems import StepFailed, Unjudged
from ..results.records import Box
from .record_builder import RecordBuilder
from .users import Users

T = TypeVar("T")
_LISTED_CANDIDATES = 8


class Finder:
    def __init__(self, users: Users, record: RecordBuilder, secrets: Secrets, *, fails_on_5xx: bool) -> None:
        """`fails_on_5xx`: nothing can excuse one in this flow."""
        self._users = users
        self._record = record
        self._hide = secrets.hide
        self._fails_on_5xx = fails_on_5xx
        self.waited = f"{users.timeout:g}s"  # how long the last `until_page` did, for a message

    async def until_page(self, condition: Callable[[], Awaitable[T]]) -> T | None:
        """Like `until`, for what only the page can bring about. It ends early if waiting is of no use."""
        session, timeout = self._users.current, self._users.timeout
        rest, began = Rest(session), time.monotonic()
        self.waited = f"{timeout:g}s"

        async def is_in_vain() -> bool:
            spent = time.monotonic() - began
            if spent < QUIET:
                return False
            if setback := await self._lasting_setback():
                cause = setback
            elif await rest.has_come(timeout - spent):
                cause = "the page had nothing left to do"
            else:
                return False
            self.waited = f"{time.monotonic() - began:.1f}s ({cause})"
            return True

        return await self.until(condition, is_in_vain)

    async def _lasting_setback(self) -> str | None:
        """A 5xx that fails the flow in any case, once no request or timer is left that might try again."""
        session = self._users.current
        if not self._fails_on_5xx or not session.traffic.setback or session.traffic.is_busy:
            return None
        requests = session.traffic.requests_made
        await session.settle()
        if await session.timers_due(self._users.timeout) or session.traffic.requests_made != requests:
            return None
        return session.traffic.setback

    async def until(
        self, condition: Callable[[], Awaitable[T]], is_in_vain: Callable[[], Awaitable[bool]] | None = None
    ) -> T | None:
        """The condition's first true value, or None when the flow's timeout has passed without one."""
        deadline, pause = time.monotonic() + self._users.timeout, 0.01
        while True:
            is_last_try = time.monotonic() > deadline or bool(is_in_vain and await is_in_vain())
            try:
                if value := await condition():
                    return value
            except Error as error:
                if not is_navigation(error):
                    raise
            if is_last_try:
                return None
            pause = min(pause * 1.5, 0.2)
            await asyncio.sleep(pause)

    @property
    def search(self) -> Search:
        return Search(self._users.page, self._users.camera)

    async def through_navigation(self, question: Callable[[], Awaitable[T]]) -> T | None:
        """Its answer, whatever that is. It is asked again if the page goes elsewhere meanwhile."""

        async def answered() -> tuple[T]:
            return (await question(),)

        answer = await self.until(answered)
        return answer[0] if answer else None

    async def find(self, target: Target, purpose: targets.Purpose) -> Locator:
        return (await self.match(target, purpose)).element

    async def match(self, target: Target, purpose: targets.Purpose) -> Match:
        """The one element that the target means, among those that a person can perceive."""
        found = await self._matches(target, purpose)
        if len(found.perceived) > 1:  # a page that is still changing may show an old and a new copy
            await self._users.current.settle()
            found = await self._matches(target, purpose)
        if len(found.perceived) == 1:
            return found.perceived[0]
        indexes = [match.index for match in found.perceived]
        candidates = await inpage.call_on(found.locator, "candidates", indexes) or []
        links = {str(candidate["link"]) for candidate in candidates}
        if len(links) == 1 and (link := links.pop()).startswith("http") and not link.endswith("#"):
            return found.perceived[0]  # whichever is clicked, it leads to the same page
        usable = [
            match
            for match, each in zip(found.perceived, candidates, strict=False)
            if not each["isWrapper"] and not (purpose == "fill" and each["isLocked"])
        ]
        if len(usable) == 1:
            return usable[0]
        lines = [f"{len(candidates)} match; add `within` or `nth`"]
        for number, candidate in enumerate(candidates[:_LISTED_CANDIDATES]):
            lines.append(f"nth {number}: {self._hide(candidate['text'])[:120]}")
        title = f"{self._record.steps[-1].text}: more than one element matches"
        raise Unjudged("step:ambiguous", title, "\n".join(lines))

    async def not_found(
        self, target: Target, rule: str = "step:failed", purpose: targets.Purpose = "read"
    ) -> StepFailed:
        """The failure to raise: why the target is hidden, or else the nearest text that is on the page."""
        page, waited = self._users.page, self.waited

        def failure(detail: str, found: str, box: Box | None = None) -> StepFailed:
            return StepFailed(detail, rule, expected=str(target), found=found, box=box)

        if isinstance(target, Seen) and target.states:
            stateless = dataclasses.replace(target, enabled=None, checked=None, focused=None, attribute={})
            if await self.through_navigation(lambda: self.search.count(stateless)):
                never = f"never {', '.join(target.states)}"
                return failure(f"it was on {page.url}, but {never} in {waited}", f"it, but {never}")
        if cause := await self.through_navigation(lambda: self.search.cause_of_hiding(target, purpose)):
            hidden = f"present, but hidden because {cause}"
            return failure(f"{target} is {hidden}, on {page.url} after {waited}", hidden)
        if purpose == "read" and target.text is not None and (target.label or target.placeholder):
            field = dataclasses.replace(target, text=None)
            values = await inpage.call_on(targets.choices(page.main_frame, field, "read")[0], "heldValues")
            if values:
                held = ", ".join(f'"{self._hide(value)[:100]}"' for value in values[:_LISTED_CANDIDATES])
                return failure(
                    f'{field} held {held}, not "{target.text}", on {page.url} after {waited}', held
                )
        texts = [text for frame in targets.frames(page) for text in await inpage.call(frame, "texts")]
        hint = targets.nearest(target, map(self._hide, texts))
        found, box = await self._in_holder(target) or (f"nothing; {hint}", None)
        return failure(f"{target} was not on {page.url} within {waited}; {hint}", found, box)

    async def _in_holder(self, target: Target) -> tuple[str, Box] | None:
        """What the one element that `within` names says instead, and where it is."""
        if not target.within:
            return None
        holder = targets.holder(self._users.page.main_frame, target.within)
        with contextlib.suppress(Error):  # the page may be going elsewhere
            if await holder.count() == 1 and (edges := await holder.bounding_box(timeout=1000)):
                text = self._hide(await inpage.call_on(holder, "value", None) or "")
                box = Box(*(round(edges[side]) for side in ("x", "y", "width", "height")))
                return f'"{text[:200]}"', box
        return None

    async def has_content(self) -> bool:
        page = self._users.page
        if self._users.current.traffic.is_error_page(page):
            return True
        return not await inpage.call(page.main_frame, "isBlank")

    async def is_idle(self) -> bool:
        """No part of the page is `aria-busy`."""
        return not await inpage.call(self._users.page.main_frame, "isBusy")

    def blank_page(self) -> Unjudged:
        name = audit.page_name(self._hide(self._users.page.url))
        return Unjudged("page:blank", f"{name} is blank", f"it showed nothing within {self.waited}")

    async def _matches(self, target: Target, purpose: targets.Purpose) -> Matches:
        found = await self.until_page(lambda: self.search.for_action(target, purpose))
        if not found:
            raise await self.not_found(target, purpose=purpose)
        self._users.current.traffic.setback = None
        return found
