"""One flow under way in one cell: the parts that its steps work with."""

from __future__ import annotations

from typing import Self, TypeVar

from playwright.async_api import Page

from gates.errors import GatesError

from ..browser.screenshots import Screenshots
from ..browser.sessions import PageState, Session
from ..flows.library import Action, Flow
from ..flows.shapes import Target
from ..flows.step_faults import emptied
from ..flows.values import Values, picked
from ..results.problems import StepFailed
from ..results.records import Cell
from .environment import Environment
from .evidence import Evidence
from .finder import Finder
from .page_checks import PageChecks
from .record_builder import RecordBuilder
from .server_log import Excerpt
from .users import Users

T = TypeVar("T")
_EXCERPT = 300  # characters


class CellRun:
    """Use it in an `async with` block, which closes its pages. A login is run with `audited` false."""

    def __init__(
        self,
        env: Environment,
        flow: Flow,
        cell: Cell,
        record: RecordBuilder,
        *,
        audited: bool = True,
        log: Excerpt | None = None,
    ) -> None:
        self.env = env
        self.flow = flow
        self.cell = cell
        self.record = record
        self.log = log
        # Earlier messages are not this cell's.
        self.first_mail = len(env.app.mailbox.received()) if env.app.mailbox else 0
        self.values = Values(cell.zone, flow.written.clock, env.secrets)
        self.users = Users(env, flow, cell, self.values.clock, traced=audited)
        fails_on_5xx = audited and flow.name in env.plan.failing_on_5xx
        self.finder = Finder(self.users, record, env.secrets, fails_on_5xx=fails_on_5xx)
        learns_secret = any(action.learns_secret for action in flow.actions)
        screenshots = Screenshots(self.users.camera, record, env.secrets, learns_secret)
        self.screenshots = screenshots
        self.checks = PageChecks(env, self.users, self.finder, record, screenshots, audits=audited)
        self.evidence = Evidence(self.users, record, screenshots, env.secrets, self.values, kept=audited)
        self.first_page: PageState | None = None  # where the first `goto` led
        self.absent_before: list[Target] = []  # what a `not_see` will look for, if the last action brought it

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.users.close()

    @property
    def session(self) -> Session:
        """That of the user in front."""
        return self.users.current

    @property
    def page(self) -> Page:
        return self.users.page

    @property
    def later_actions(self) -> tuple[Action, ...]:
        return self.flow.actions[self.record.current_step + 1 :]

    def filled(self, argument: T) -> T:
        """A step's argument with its values. An empty text is in everything, so none is looked for."""
        filled = self.values.fill(argument)
        if written := emptied(argument, filled):
            raise GatesError(f"`{written}` is empty, so there is nothing to look for; give it a value")
        return filled

    def excerpt(self, text: str) -> str:
        """Its start, on one line and without secrets."""
        return " ".join(self.env.secrets.hide(text).split())[:_EXCERPT]

    def remember(self, name: str, text: str, pattern: str | None, *, secret: bool = False) -> None:
        """Keep the text, or what the pattern picks from it, as `${name}`."""
        if not (value := picked(text.strip(), pattern)):
            raise StepFailed("there was nothing to keep" + (f" that matches {pattern}" if pattern else ""))
        if secret:
            self.evidence.keep_secret(value)
        self.values.remembered[name] = value
