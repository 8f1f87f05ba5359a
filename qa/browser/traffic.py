"""Listen to a browser context: its console, its exceptions and its requests."""

from __future__ import annotations

import asyncio
import contextlib
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, ConsoleMessage, Error, Page, Request, Response, WebError

from gates.findings import Severity
from gates.reports.secrets import Secrets

from ..results import occurrences
from ..results.records import Observation
from ..results.stable_text import stable
from ..settings import Allowed
from .allowlists import is_allowed, text_is_allowed, url_matches
from .channels import Channels
from .downloads import Downloads

READ_PATIENCE = 2.0  # seconds after which a read counts as held open, and is no longer waited for
MAX_EVENTS = 2000  # of each kind between two steps

_CANCELLED = re.compile(r"ERR_ABORTED|NS_BINDING_ABORTED|cancell?ed|^csp$|BLOCKED_BY_CSP", re.IGNORECASE)
_REFUSED = re.compile(r"CONNECTION_REFUSED|Could not connect|Connection refused")
_NO_ANSWER = re.compile(r"Failed to fetch|NetworkError|Load failed|Network Error")


@dataclass(frozen=True)
class Failure:
    method: str
    url: str
    status: int | None  # None: no answer
    reason: str = ""
    expected: bool = False  # allowed, or made by a stub
    mark: str = ""


@dataclass(frozen=True)
class ServerError:
    """A 5xx from the app, allowed or not, whose traceback may be in its log."""

    path: str
    title: str  # of its finding

    def is_named_in(self, text: str) -> bool:
        return any(
            re.search(rf"(?<![\w/]){re.escape(path)}(?![\w/-])", text)
            for path in (self.path, unquote(self.path))
        )


@dataclass(frozen=True)
class Complaint:
    """A console error, or an uncaught exception."""

    text: str
    detail: str
    mark: str


def causes(
    failures: Sequence[Failure], exceptions: Sequence[Complaint], errors: Sequence[Complaint], origin: str
) -> list[Observation]:
    """One finding for each cause: what the console only repeats of a request or an exception is left out."""
    unexpected = [failure for failure in failures if not failure.expected]
    if any(not failure.status for failure in unexpected):
        exceptions = [each for each in exceptions if not _NO_ANSWER.search(each.text)]
        errors = [each for each in errors if not _NO_ANSWER.search(each.text)]
    known = {f"'{failure.url}'" for failure in failures} | {each.text for each in exceptions}
    found = [_failed(failure, origin) for failure in unexpected]
    found += [_said("page:exception", "high", "uncaught", each) for each in exceptions]
    for error in errors:
        if not any(text in error.text for text in known):
            found.append(_said("console:error", "medium", "console error:", error))
    return found


def _failed(failure: Failure, origin: str) -> Observation:
    parts, status = urlsplit(failure.url), failure.status
    where = stable(parts.path if parts.netloc == origin else f"{parts.hostname}{parts.path}")
    return Observation(
        f"network:{status or 'failed'}",
        "high" if (status or 500) >= 500 else "medium",
        f"{failure.method} {where} {f'answered {status}' if status else 'failed'}",
        f"{failure.url} {failure.reason}".strip(),
        elements={failure.mark: 1},
    )


def _said(rule: str, severity: Severity, opening: str, complaint: Complaint) -> Observation:
    title = f"{opening} {stable(complaint.text)}"
    return Observation(rule, severity, title, complaint.detail, elements={complaint.mark: 1})


class Traffic:
    def __init__(
        self, base_url: str, console: Sequence[str], network: Sequence[Allowed], secrets: Secrets
    ) -> None:
        self._origin, self._console, self._network = urlsplit(base_url).netloc, console, network
        self._hide = secrets.hide
        self._failures: list[Failure] = []
        self._exceptions: list[Complaint] = []
        self._errors: list[Complaint] = []
        self._step, self._loading, self._handling = "", False, False
        self._stack = ""  # of the console error that comes next
        self._steps: WeakKeyDictionary[Request, str] = WeakKeyDictionary()  # that made each request
        self._pending: dict[Request, float] = {}
        self._answered: set[Request] = set()
        self._errored: set[Request] = set()
        self._ended = asyncio.Event()
        # By method and address, since a service worker makes a request of its own for the page's.
        self.stubbed: set[tuple[str, str]] = set()
        self.server_errors: list[ServerError] = []
        self.setback: str | None = None  # the title of a 5xx that is a finding, until the flow gets on
        self.requests_made = self._requests_ended = 0
        self.channels = Channels(lambda url: is_allowed(network, "GET", url, None))
        self.downloads = Downloads(self._on_failed_download)
        self.documents: dict[Page, Response] = {}  # the answer that each page shows
        self.refused = False  # the app itself did not take a connection

    def listen(self, context: BrowserContext) -> None:
        context.on("console", self._on_console)
        context.on("weberror", self._on_exception)
        context.on("request", self._on_request)
        context.on("response", self._on_response)
        context.on("requestfinished", self._on_end)
        context.on("requestfailed", self._on_failed)
        context.on("page", self._on_page)

    def follow(self, step: str) -> None:
        self._step, self._loading, self._handling = step, False, False

    @property
    def _cause(self) -> str:
        """The step, if what happens now is surely its doing. A late timer could fall on any step."""
        return self._step if self._loading or self._handling else ""

    @property
    def is_busy(self) -> bool:
        """Whether any request is under way, however long it has been."""
        return bool(self._pending)

    @property
    def exchanges(self) -> int:
        """A count that stands still while the server tells the page nothing."""
        return self._requests_ended + self.channels.messages

    def drain(self) -> list[Observation]:
        found = causes(self._failures, self._exceptions, self._errors, self._origin)
        self._exceptions, self._errors = [], []
        # The console's echo of a failed request may come after the step that made it.
        self._failures = [Failure(f.method, f.url, f.status, expected=True) for f in self._failures[-50:]]
        return found

    def is_error_page(self, page: Page) -> bool:
        answer = self.documents.get(page)
        return bool(answer and answer.status >= 400 and not self._expects(answer.request, answer.status))

    def awaited(self, patience: float, *, last: bool = False) -> float:
        """The seconds left for the requests under way.

        A read may be held open on purpose, so it gets the whole `patience` only when this is the `last` chance
        to hear its status.
        """

        def end(request: Request, began: float) -> float:
            may_be_held = request in self._answered or (request.method == "GET" and not last)
            builds_page = request.resource_type in ("document", "script", "stylesheet")
            brief = self._expects(request, None) or (may_be_held and not builds_page)
            return began + (READ_PATIENCE if brief else max(patience, READ_PATIENCE))

        return max(max((end(*item) for item in self._pending.items()), default=0) - time.monotonic(), 0)

    async def answered(self, patience: float, *, last: bool = False) -> None:
        """Wait for the requests that are under way now, and not for those that follow."""
        waited = set(self._pending)
        while waited & self._pending.keys() and (left := self.awaited(patience, last=last)):
            self._ended.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._ended.wait(), min(left, READ_PATIENCE))

    def _expects(self, request: Request, status: int | None) -> bool:
        return self._is_stubbed(request) or is_allowed(self._network, request.method, request.url, status)

    def _is_stubbed(self, request: Request) -> bool:
        return (request.method, request.url) in self.stubbed

    def _on_page(self, page: Page) -> None:
        page.on("load", self._on_load)
        page.on("websocket", lambda socket: self.channels.listen(socket, is_loading=self._loading))
        page.on("download", self.downloads.follow)

    def _on_failed_download(self, url: str, reason: str) -> None:
        # The browser does not tell a download's status, so any status that is allowed for it will do.
        allowed = any(url_matches(each.url, url) for each in self._network) or ("GET", url) in self.stubbed
        mark = occurrences.of_request("download", self._hide(url), "")
        self._failures.append(Failure("GET", self._hide(url), None, reason, allowed, mark))

    def _on_load(self, page: Page) -> None:
        self._loading = False

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type in ("error", "assert"):
            self._on_error(message)
        elif message.type == "debug" and message.text.startswith("__gates "):  # from scripts/causes.js
            if message.text.startswith("__gates stack"):
                self._stack = message.text
            elif message.text.startswith("__gates download "):
                self.downloads.announce(message.text.split(" ", 2)[2])
            else:
                self._handling = message.text == "__gates handling"

    def _on_error(self, message: ConsoleMessage) -> None:
        text, place, stack, self._stack = message.text, message.location, self._stack, ""
        if text.startswith("Failed to load resource:") or text_is_allowed(self._console, text):
            return
        if len(self._errors) < MAX_EVENTS:
            function, url, line = occurrences.caller(stack) or ("", place["url"], place["lineNumber"] + 1)
            text, url = self._hide(text), self._hide(url)
            detail = f"{text[:1000]} at {url}:{line}" if url else text[:1000]
            self._errors.append(Complaint(text, detail, occurrences.of_code(function, url, self._cause)))

    def _on_exception(self, event: WebError) -> None:
        error = event.error
        text = f"{error.name}: {error.message}" if error.name else error.message or "exception"
        if not text_is_allowed(self._console, text) and len(self._exceptions) < MAX_EVENTS:
            text, stack = self._hide(text), self._hide(error.stack or "")
            function, url, _ = occurrences.caller(stack) or ("", "", 0)
            detail = "\n".join(stack.splitlines()[:4])[:1000] or text
            self._exceptions.append(Complaint(text, detail, occurrences.of_code(function, url, self._cause)))

    def _on_request(self, request: Request) -> None:
        self.requests_made += 1
        self._steps[request] = self._cause
        self.channels.note_request(request)
        if request.resource_type not in ("eventsource", "websocket", "media", "ping"):
            self._pending[request] = time.monotonic()

    def _on_response(self, response: Response) -> None:
        request = response.request
        if request.is_navigation_request() and (page := _page_of(request)) and not request.frame.parent_frame:
            self.documents[page] = response
            self.setback = None
            self._loading, self._handling = True, False
            self._steps[request] = self._step
            # What the last page held open may never be reported as ended.
            for old in [r for r in self._pending if r is not request and _page_of(r) is page]:
                self._on_end(old)
        self._answered.add(request)
        self.channels.note_answer(request)
        if response.status >= 400:
            self._errored.add(request)
            self._fail(request, response.status)
            self._on_end(request)

    def _on_failed(self, request: Request) -> None:
        reason = request.failure or ""
        if (
            urlsplit(request.url).netloc == self._origin
            and _REFUSED.search(reason)
            and not self._is_stubbed(request)
        ):
            self.refused = True
        elif request not in self._errored and not _CANCELLED.search(reason):
            self._fail(request, None, reason)
        self._on_end(request)

    def _on_end(self, request: Request) -> None:
        self._pending.pop(request, None)
        self._requests_ended += 1
        self.channels.note_end(request)
        self._ended.set()

    def _fail(self, request: Request, status: int | None, reason: str = "") -> None:
        is_favicon = request.resource_type == "other" and "icon" in urlsplit(request.url).path
        if not is_favicon and len(self._failures) < MAX_EVENTS:
            url, expected = self._hide(request.url), self._expects(request, status)
            mark = occurrences.of_request(request.resource_type, url, self._steps.get(request, ""))
            failure = Failure(request.method, url, status, reason, expected, mark)
            self._failures.append(failure)
            address = urlsplit(request.url)
            if (status or 0) >= 500 and address.netloc == self._origin and not self._is_stubbed(request):
                title = _failed(failure, self._origin).title
                self.server_errors.append(ServerError(address.path, title))
                self.setback = self.setback if expected else title


def _page_of(request: Request) -> Page | None:
    try:
        return request.frame.page
    except Error:  # a service worker's, or the first of a new tab
        return None
