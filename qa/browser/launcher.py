"""Find a browser and keep one running."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
from pathlib import Path

from playwright.async_api import Browser, BrowserType, Error, Playwright

from gates.engine import platforms
from gates.errors import GatesError, Inconclusive

from ..settings import Settings

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_HEADLESS_FLAGS = (
    "--disable-gpu",
    # The same page gives the same pixels, whatever was painted before it and whichever layer holds its text.
    "--disable-partial-raster",
    "--disable-lcd-text",
    # Fewer processes to pass each frame and request through. The list replaces Playwright's, so it repeats that.
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2,CDPScreenshotNewSurface",
    "--num-raster-threads=1",  # the other cores have pages of their own
    # A page is gone before optimised code pays for itself, unless that code is very hot. axe makes much garbage.
    "--js-flags=--invocation-count-for-maglev=10000 --invocation-count-for-turbofan=60000"
    " --single-threaded-gc --min-semi-space-size=8 --no-flush-bytecode",
)


def programs(settings: Settings, root: Path, headed: bool) -> list[str | None]:
    """What to try, in order. None is Playwright's own, which is the headless shell unless it is headed."""
    if named := os.getenv("GATES_BROWSER") or settings.executable:
        if not (found := shutil.which(named) or shutil.which(root / os.path.expanduser(named))):
            raise Inconclusive(
                f"the browser `{named}` is not there; correct GATES_BROWSER or `qa.executable`"
            )
        return [found]
    names = (*(() if headed else _SHELLS), *_FULL, _MACOS) if settings.browser == "chromium" else ()
    return [None, *filter(None, map(shutil.which, names))]


def has_display() -> bool:
    return not platforms.IS_LINUX or bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))


class Launcher:
    """One browser for all cells, started again if it dies."""

    def __init__(self, playwright: Playwright, settings: Settings, root: Path, headed: bool = False) -> None:
        self._kind: BrowserType = getattr(playwright, settings.browser)
        self._programs, self._headed = programs(settings, root, headed), headed
        self._browser: Browser | None = None
        self._lock = asyncio.Lock()

    async def get(self) -> Browser:
        async with self._lock:
            if not self._browser or not self._browser.is_connected():
                self._browser = await self._launch()
            return self._browser

    async def close(self) -> None:
        if self._browser:
            with contextlib.suppress(Exception):  # Ctrl-C may have reached it first
                await asyncio.wait_for(self._browser.close(), 10)

    async def _launch(self) -> Browser:
        name = self._kind.name
        if self._headed and not has_display():
            raise GatesError(
                "--headed needs a display, and DISPLAY is not set; leave it out, or use xvfb-run"
            )
        flags = _HEADLESS_FLAGS if name == "chromium" and not self._headed else ()
        causes = []
        for program in self._programs:
            try:
                return await self._kind.launch(
                    executable_path=program, headless=not self._headed, args=flags, handle_sigint=False
                )
            except Error as error:
                if "Executable doesn't exist" not in error.message:
                    causes.append(f"{program or name} did not start: {error.message.splitlines()[0]}; ")
        fix = f"run `playwright install --with-deps {name}`"
        if name == "chromium":
            package = "chromium" if self._headed else "chromium-headless-shell"
            fix += f", or install your system's `{package}`, or name a browser in GATES_BROWSER"
        raise Inconclusive(f"{''.join(causes) or f'no {name} was found; '}{fix}")
