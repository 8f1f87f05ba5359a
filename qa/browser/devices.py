"""A viewport is a window's size, or one of Playwright's devices."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gates.errors import suggestion

from ..settings import Settings, size_in


@functools.cache
def _devices() -> Mapping[str, Mapping[str, Any]]:
    """Only Playwright's driver knows them. It gets a thread, since this one may be running a loop already."""
    from playwright.async_api import async_playwright

    async def ask() -> dict[str, Any]:
        async with async_playwright() as playwright:
            return dict(playwright.devices)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, ask()).result()


def fault_in(viewport: str, names: Collection[str] = ()) -> str | None:
    """Why it is neither one of the catalog's `names`, nor a size, nor a device."""
    if viewport in names or size_in(viewport) or viewport in _devices():
        return None
    fix = suggestion(viewport, [*names, *_devices()])
    return f"unknown viewport `{viewport}`; write a size like 375x812 or a device like Pixel 7; {fix}"


def context_options(viewport: str, engine: str) -> dict[str, Any]:
    """For `Browser.new_context`. A device brings touch, its pixel density and its user agent."""
    if size := size_in(viewport):
        return {"viewport": {"width": size[0], "height": size[1]}}
    unwanted = ("default_browser_type", *(["is_mobile"] if engine == "firefox" else []))
    return {name: value for name, value in _devices()[viewport].items() if name not in unwanted}


def widest(settings: Settings) -> str:
    """The name of that viewport."""

    def width(name: str) -> int:
        return int(context_options(settings.screen_of(name), settings.browser)["viewport"]["width"])

    return max(settings.sizes, key=width)
