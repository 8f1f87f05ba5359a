"""Turn a person's gestures into steps.

A click may replace the page at once, and the app must not be kept waiting. So a gesture comes with a copy of the
page from just before it. The copy is built again in a second, hidden browser, and the element is named there.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, Download, Error, Frame, Page

from ..browser import inpage, targets
from ..browser.sessions import Session
from ..flows.shapes import Target
from ..run.apps import App
from ..steps.table import STEPS
from . import in_page, writing
from .draft import Draft, Step, upload_path
from .naming import Element

_TOOLBAR_SECONDS = 1.0  # a page answers nothing while a native dialog is open


@dataclass(frozen=True)
class Gesture:
    """What scripts/listening.js and scripts/toolbar.js send."""

    kind: str
    page: str = ""  # the copy, in which the element is pick 0
    hovers: int = 0  # how many more picks there are: what must be pointed at first
    destination: str = ""  # of a drag, as another copy
    element: str = ""
    value: str | None = None
    options: Sequence[str] = ()  # those chosen from a list, or the names of files
    modifiers: Sequence[str] = ()
    checked: bool | None = None
    message: str = ""
    content: str = ""  # of a file, in base64
    how: str = ""  # the step that leads to a page
    is_idle: bool = False
    is_field: bool = False
    is_password: bool = False
    is_from_key: bool = False
    is_dismissed: bool = False


class Listener:
    def __init__(self, draft: Draft, copies: Page, app: App, route: str, warn: Callable[[str], None]) -> None:
        """`copies` is from `page_for_copies`."""
        self._draft = draft
        self._copies = copies
        self._app = app
        self._route = route
        self._warn = warn
        self._queue: asyncio.Queue[tuple[Frame | None, Gesture]] = asyncio.Queue()
        self._fields: dict[str, Target] = {}  # by element; only the first letter comes with a copy
        self._opened: set[Page] = set()  # the tabs that have shown a page
        self._leaving: set[Page] = set()  # those whose page has itself asked for the next

    async def attach(self, session: Session) -> None:
        """Before its first page is opened."""
        context = session.context

        def on_gesture(source: dict[str, Any], data: str) -> None:
            self._queue.put_nowait((source["frame"], Gesture(**json.loads(data))))

        def on_download(download: Download) -> None:
            self._queue.put_nowait(
                (download.page.main_frame, Gesture("download", value=download.suggested_filename))
            )

        def on_close(_: object) -> None:
            if all(page.is_closed() for page in context.pages):
                self._queue.put_nowait((None, Gesture("done")))

        def watch(page: Page) -> None:
            page.on("download", on_download)
            page.on("close", on_close)

        # The person answers dialogs. With no listener at all, Playwright would dismiss them.
        context.remove_listener("dialog", session.dialogs.answer)
        context.on("dialog", lambda dialog: None)
        context.on("page", watch)
        watch(session.page)
        await context.expose_binding("__gatesGesture", on_gesture)
        await context.add_init_script(in_page.recording())

    async def until_done(self, save: Callable[[Draft], None]) -> None:
        while True:
            frame, gesture = await self._queue.get()
            if not frame or gesture.kind == "done":
                return
            try:
                await self._take(frame, gesture)
            except Error as error:
                self._warn(f"a {gesture.kind} was not recorded: {error.message.splitlines()[0]}")
            if self._queue.empty():
                lines = self._draft.lines(self._draft.variables(os.environ))
                status = f"{len(lines)}. {lines[-1].removeprefix('- ')}" if lines else "Recording"
                try:
                    save(self._draft)
                except OSError as error:  # the next save has all of the steps again
                    status = f"Not saved: {error.strerror}"
                await _show_in_toolbar(frame.page, status)

    async def _take(self, frame: Frame, gesture: Gesture) -> None:
        draft = self._draft
        match gesture.kind:
            case "click" | "right_click" | "check" | "uncheck" | "select" | "drag":
                await self._act(frame, gesture)
            case "fill":
                await self._fill(frame, gesture)
            case "upload":
                await self._upload(frame, gesture)
            case "see" | "hover":
                await self._point(frame, gesture)
            case "press":
                draft.add(Step("press", value=gesture.value, is_idle=gesture.is_idle))
            case "double_click":
                draft.double_click()
            case "dialog":
                draft.expect_dialog(_dialog(gesture))
            case "download":
                self._leaving.discard(frame.page)
                # The rest of a file's name often holds a date.
                draft.turn_click_into("download", filename=f"*{PurePosixPath(gesture.value or '').suffix}")
            case "file":
                draft.attach(gesture.value or "", base64.b64decode(gesture.content))
            case "effect":
                draft.confirm()
            case "leaving":
                draft.confirm()
                self._leaving.add(frame.page)
            case "arrived":
                await self._arrive(frame.page, gesture)
            case "undo":
                draft.undo()

    async def _act(self, frame: Frame, gesture: Gesture) -> None:
        element = await self._element_after_hovers(frame, gesture)
        target = await element.target(STEPS[gesture.kind].aims_to or "read", is_field=gesture.is_field)
        step = Step(
            gesture.kind,
            target,
            element=gesture.element,
            is_idle=gesture.is_idle,
            is_in_field=gesture.is_field,
        )
        if gesture.modifiers:
            step = replace(step, options={"modifiers": list(gesture.modifiers)})
        elif gesture.kind == "select":
            step = replace(step, options={"value": _one_or_list(gesture.options)})
        elif gesture.kind == "drag":
            await self._build(gesture.destination)
            destination = await (await self._pick(frame)).target("drop")
            step = Step("drag", value={"from": step.argument, "to": writing.target_data(destination)})
        self._draft.add(step, is_from_key=gesture.is_from_key)

    async def _fill(self, frame: Frame, gesture: Gesture) -> None:
        if gesture.page:
            target = await (await self._element_after_hovers(frame, gesture)).target("fill")
            self._fields[gesture.element] = target
        if gesture.element in self._fields:
            options = {"value": gesture.value}
            step = Step(
                "fill",
                self._fields[gesture.element],
                options,
                element=gesture.element,
                is_password=gesture.is_password,
            )
            self._draft.add(step, is_from_key=gesture.is_from_key)

    async def _upload(self, frame: Frame, gesture: Gesture) -> None:
        files = _one_or_list([upload_path(name) for name in gesture.options])
        # A hidden field is opened by the button that was just clicked.
        if gesture.is_field or not self._draft.turn_click_into("upload", file=files):
            element = await self._element_after_hovers(frame, gesture)
            self._draft.add(Step("upload", await element.target("file"), {"file": files}))

    async def _point(self, frame: Frame, gesture: Gesture) -> None:
        await self._build(gesture.page)
        element = await self._pick(frame)
        if gesture.kind == "hover":
            self._draft.add(Step("hover", await element.target("click")))
        elif gesture.checked is not None:
            self._draft.add(
                Step("see", await element.target("read", is_field=True), {"checked": gesture.checked})
            )
        elif gesture.value is not None:
            self._draft.add(Step("see", await element.target("read", is_field=True), {"text": gesture.value}))
        else:
            self._draft.add(Step("see", await element.sight()))

    async def _arrive(self, page: Page, gesture: Gesture) -> None:
        """A page that no step has led to was asked for in the browser's own bar."""
        route = self._app.route(gesture.value or "")
        is_first, is_new_tab = not self._opened, page not in self._opened
        was_announced = page in self._leaving or (is_new_tab and await page.opener())
        self._opened.add(page)
        self._leaving.discard(page)
        if is_first:
            landed_on = urlsplit(route).path
            if landed_on != urlsplit(self._route).path:  # such as the login page, which a flow must expect
                self._draft.add(Step("url", value=landed_on))
        elif not was_announced:
            self._draft.add(Step("goto", value=route) if gesture.how == "goto" else Step(gesture.how))

    async def _element_after_hovers(self, frame: Frame, gesture: Gesture) -> Element:
        await self._build(gesture.page)
        for number in range(1, gesture.hovers + 1):
            self._draft.add(Step("hover", await (await self._pick(frame, number)).target("click")))
        return await self._pick(frame)

    async def _build(self, copy: str) -> None:
        await self._copies.evaluate("copy => __gatesRecorder.build(copy)", copy)

    async def _pick(self, frame: Frame, number: int = 0) -> Element:
        frames = targets.frames(frame.page)
        earlier = frames[: frames.index(frame)] if frame in frames else []
        return await Element.at(
            self._copies.main_frame, self._copies.locator(f"[data-gates-pick-{number}]"), earlier
        )


async def page_for_copies(browser: Browser) -> Page:
    page = await browser.new_page(offline=True)
    page.set_default_timeout(5000)
    await page.evaluate(inpage.script())
    await page.evaluate(in_page.naming())
    return page


async def _show_in_toolbar(page: Page, status: str) -> None:
    with contextlib.suppress(Error, TimeoutError):  # the next page gets its own
        showing = page.evaluate("status => window.__gatesRecorder?.show(status)", status)
        await asyncio.wait_for(showing, _TOOLBAR_SECONDS)


def _dialog(gesture: Gesture) -> Any:
    words = gesture.message.strip().partition("\n")[0].strip()
    argument: dict[str, str] = {"see": words} if words else {}
    if gesture.is_dismissed:
        argument["answer"] = "dismiss"
    elif gesture.value is not None:
        argument["value"] = gesture.value
    return words if list(argument) == ["see"] else argument


def _one_or_list(texts: Sequence[str]) -> str | list[str]:
    return texts[0] if len(texts) == 1 else list(texts)
