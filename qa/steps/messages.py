"""The steps for what the app hands over beside the page: dialogs and downloads."""

from __future__ import annotations

import fnmatch
import re
import tempfile
from pathlib import Path

from playwright.async_api import Download

from gates.formats import textfile

from ..browser import inpage, targets
from ..browser.dialogs import Expectation
from ..flows import shapes
from ..results.problems import StepFailed, Unjudged
from ..run.cell import CellRun
from .actions import click

_LARGEST_READ = 16 << 20
_QUOTED_OR_COMMA = re.compile(r'("[^"]*")|,')


async def is_in(run: CellRun, text: str, wanted: str) -> bool:
    """By the same rules as a text on the page."""
    return bool(
        await run.finder.through_navigation(lambda: inpage.call(run.page.main_frame, "isIn", text, wanted))
    )


async def alert_with(run: CellRun, target: shapes.Target) -> str | None:
    """An alert since the last action that showed the target's text."""
    text = target.reads or target.text
    if not text or len(target.ways) > 1 or target.within or getattr(target, "states", None):
        return None
    for alert in list(run.session.dialogs.alerts):
        if alert.strip() == text.strip() if targets.is_exact(target) else await is_in(run, alert, text):
            return alert
    return None


async def dialog(run: CellRun, step: shapes.ExpectedDialog) -> None:
    run.session.dialogs.expected.append(Expectation(step, run.record.current_step))


async def judge_dialogs(run: CellRun, *, last: bool = False) -> None:
    """Those that have come. At the flow's end, the others must come too."""
    for session in run.users.all:
        expected = session.dialogs.expected
        while expected and (last or expected[0].message is not None):
            expectation = expected.pop(0) if expected[0].message is not None else await _came(run, expected)
            message = expectation.message or ""
            for words in expectation.wanted.see:
                if not await is_in(run, message, words):
                    detail = f'the dialog lacks "{words}": {run.excerpt(message)}'
                    raise StepFailed(detail, step=expectation.step)


async def _came(run: CellRun, expected: list[Expectation]) -> Expectation:
    async def has_come() -> bool:
        return expected[0].message is not None

    if not await run.finder.until_page(has_come):
        detail = "no dialog came; `dialog` goes before the step that opens one"
        raise StepFailed(detail, step=expected[0].step)
    return expected.pop(0)


async def download(run: CellRun, step: shapes.Download) -> None:
    downloads = run.session.traffic.downloads
    earlier = len(downloads.begun)

    async def begun() -> Download | None:
        return next(iter(downloads.begun[earlier:]), None)

    await click(run, step)
    if not (file := await run.finder.until(begun)):
        raise StepFailed(f"no download began within {run.users.timeout:g}s")
    if not await downloads.is_whole(file, run.users.timeout):
        raise StepFailed(f"{file.suggested_filename} was refused, cut short or too slow")
    name = file.suggested_filename
    if step.filename and not fnmatch.fnmatchcase(name, step.filename.replace("[", "[[]")):
        raise StepFailed(f"the file is named {name}, not {step.filename}")
    if step.see or step.not_see:
        text = await _text_of(run, file)
        for words in step.see:
            if not await _file_holds(run, name, text, words):
                raise StepFailed(f'{name} lacks "{words}": {run.excerpt(text)}')
        for words in step.not_see:
            if await _file_holds(run, name, text, words):
                raise StepFailed(f'{name} holds "{words}": {run.excerpt(text)}')


async def _text_of(run: CellRun, file: Download) -> str:
    # A browser on another machine has no path to give.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "download")
        await file.save_as(path)
        text = textfile.decode(path.read_bytes()) if path.stat().st_size <= _LARGEST_READ else None
    if text is None or "\0" in text or text.startswith("%PDF-"):
        fix = f"only text of up to {_LARGEST_READ >> 20} MiB is read; open it in a `python` step"
        raise Unjudged("step:not-run", f"{run.record.steps[-1].text}: the file cannot be searched", fix)
    return text


async def _file_holds(run: CellRun, name: str, text: str, words: str) -> bool:
    """In a CSV file a bare comma parts two cells, so `tea,3` is in `tea,3,4.50`."""
    heading = text.partition("\n")[0]
    if name.lower().endswith(".csv") and heading.count(",") > heading.count(";") + heading.count("\t"):

        def spaced(cells: str) -> str:
            return _QUOTED_OR_COMMA.sub(lambda found: found[1] or " , ", cells)

        return await is_in(run, spaced(text), spaced(words)) or await is_in(run, spaced(text), words)
    return await is_in(run, text, words)
