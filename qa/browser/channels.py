"""A user's websockets, event streams and streamed answers, over which the server may speak at any time."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable

from playwright.async_api import Request, WebSocket

READS = ("GET", "HEAD", "OPTIONS")  # any other method is a write
_QUIET = 0.5  # seconds without a message, after which the server is taken to have had its first say
_POLL = 0.05


class Channels:
    def __init__(self, is_exempt: Callable[[str], bool]) -> None:
        """`is_exempt` says whether `network_allowlist` has an address."""
        self._is_exempt = is_exempt
        self._open: set[WebSocket | Request] = set()
        self._silent: set[WebSocket] = set()  # the page has not spoken on them, as on a development server's
        self._streams: dict[Request, float] = {}  # when each answer began, while its body is still coming
        self.written = -math.inf  # when the page last sent a write
        self._asked = -math.inf  # when the page last sent something that a channel may answer
        self._heard = -math.inf
        self.messages = 0  # that the sockets have brought

    def listen(self, socket: WebSocket, *, is_loading: bool) -> None:
        """To open one later than the page itself is to ask for something."""

        def on_sent(_: object) -> None:
            self._silent.discard(socket)
            self._asked = time.monotonic()

        def on_received(_: object) -> None:
            self._heard = time.monotonic()
            self.messages += 1

        if not self._is_exempt(socket.url):
            self._open.add(socket)
            self._silent.add(socket)
            self._asked = self._asked if is_loading else time.monotonic()
            socket.on("framesent", on_sent)
            socket.on("framereceived", on_received)
            socket.on("close", self.note_end)

    def note_request(self, request: Request) -> None:
        if request.resource_type == "eventsource" and not self._is_exempt(request.url):
            self._open.add(request)
            self._asked = time.monotonic()
        elif request.method not in READS and request.resource_type != "ping":
            self.written = time.monotonic()
            self._asked = self.written if self._open else self._asked

    def note_answer(self, request: Request) -> None:
        if request.resource_type in ("fetch", "xhr") and not self._is_exempt(request.url):
            self._streams[request] = time.monotonic()

    def note_end(self, channel: WebSocket | Request) -> None:
        self._open.discard(channel)
        if isinstance(channel, Request):
            self._streams.pop(channel, None)
        else:
            self._silent.discard(channel)

    @property
    def is_streaming(self) -> bool:
        """Whether the server can speak with no message that `messages` counts."""
        return bool(self._streams) or any(isinstance(channel, Request) for channel in self._open)

    def answer_due(self, patience: float) -> float:
        """Until when an answer may come. No message says that it is the last, so it has all of `patience`."""
        asked = max(self._asked, self.written) if self._open else -math.inf
        return max([asked, *self._streams.values()]) + patience

    def is_talking(self, patience: float) -> bool:
        now = time.monotonic()
        is_unanswered = self._heard < self._asked and now < self._asked + patience
        return bool(self._open - self._silent) and (is_unanswered or now < self._heard + _QUIET)

    async def quiet(self, patience: float) -> None:
        """Wait for a pause in the messages, for at most `patience`."""
        deadline = time.monotonic() + patience
        while self.is_talking(patience) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL)
