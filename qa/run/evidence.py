"""The screenshots of a cell's steps, and its trace. Neither may show a secret."""

from __future__ import annotations

import asyncio
import contextlib
import tempfile
from pathlib import Path

from playwright.async_api import Error, Locator

from gates.reports.secrets import Secrets

from ..browser import traces
from ..browser.screenshots import Screenshots
from ..flows.values import Values
from .record_builder import RecordBuilder
from .users import Users

_SCREENSHOT_SECONDS = 20.0
_TRACE_SECONDS = 30.0
_TRIES = 3


class Evidence:
    def __init__(
        self,
        users: Users,
        record: RecordBuilder,
        screenshots: Screenshots,
        secrets: Secrets,
        values: Values,
        *,
        kept: bool,
    ) -> None:
        """`kept` is false for a login, whose steps are shown nowhere."""
        self._users = users
        self._record = record
        self._screenshots = screenshots
        self._secrets = secrets
        self._values = values
        self._kept = kept
        self._entered_secrets: set[str] = set()
        self.may_hold_unknown_secret = False  # the user's own code has typed we know not what

    @property
    def has_entered_secret(self) -> bool:
        return bool(self._entered_secrets)

    def keep_secret(self, value: str, field: Locator | None = None) -> None:
        """From now on the value is masked everywhere, and so is the field that holds it."""
        if not value.strip():
            return
        self._secrets.add(value)
        if value not in self._entered_secrets:
            self._screenshots.withdraw(value)
            self._entered_secrets.add(value)
        if field:
            self._screenshots.masks.append(field)

    async def screenshot(self, name: str = "") -> str | None:
        """Show the page as it is now for the steps that wait. Without a picture a step is judged all the same."""
        if self._users.page.url == "about:blank":
            return None
        for _ in range(_TRIES):
            try:
                file = await asyncio.wait_for(
                    self._screenshots.take(self._users.page, name=name), _SCREENSHOT_SECONDS
                )
            except Error:  # such as when the page went elsewhere meanwhile
                continue
            except TimeoutError:
                break
            self._record.show(file)
            return file
        return None

    async def screenshot_waiting_steps(self) -> None:
        """Call it before anything else acts on the page."""
        if self._record.unpictured and self._kept:
            await self.screenshot()
        self._record.unpictured.clear()

    async def trace(self) -> str | None:
        """The current user's trace, unless it would hold a secret."""
        used_secret = self._entered_secrets or self._values.secrets_used or self.may_hold_unknown_secret
        if not self._kept or used_secret or not self._users.all:
            return None
        file, path = self._record.file("trace.zip")
        session = self._users.current
        with contextlib.suppress(Error, TimeoutError), tempfile.TemporaryDirectory() as folder:
            recorded = Path(folder, path.name)
            async with asyncio.timeout(_TRACE_SECONDS):
                await session.context.tracing.stop(path=recorded)
                states = [session.login.state or {}, await session.context.storage_state()]
            if session.login.session_storage:
                states.append({"origins": [session.login.session_storage]})
            traces.keep(recorded, path, self._secrets, states)
        return file if path.exists() else None
