"""Carry a login's session storage into another tab. Playwright's storage state leaves it out."""

from __future__ import annotations

import contextlib
from typing import Any

from playwright.async_api import Error, Page

# Shaped like one of the `origins` of a storage state: its `origin`, and `sessionStorage` with names and values.
Stored = dict[str, Any]

_READ = """() => ({
  origin: location.origin,
  sessionStorage: Object.entries(sessionStorage).map(([name, value]) => ({ name, value })),
})"""
_WRITE = "items => items.forEach(({ name, value }) => sessionStorage.setItem(name, value))"


async def read(page: Page) -> Stored | None:
    """Of the site that the page shows. None if it holds nothing."""
    with contextlib.suppress(Error):  # a sandboxed or blank page has no storage
        stored: Stored = await page.evaluate(_READ)
        if stored["sessionStorage"]:
            return stored
    return None


async def write(blank: Page, stored: Stored) -> None:
    """Once, on an empty stand-in for the site. A script in each page would undo a logout."""
    await blank.route("**", lambda route: route.fulfill(content_type="text/html", body=""))
    await blank.goto(stored["origin"])
    await blank.evaluate(_WRITE, stored["sessionStorage"])
    await blank.goto("about:blank")
    await blank.unroute("**")
