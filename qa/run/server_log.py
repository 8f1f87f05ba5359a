"""The tracebacks that the app logs during a cell. Cells share an app, so it may take a rerun to tell whose."""

from __future__ import annotations

import asyncio
import bisect
import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..browser.allowlists import text_is_allowed
from ..browser.traffic import ServerError
from ..results import tracebacks
from ..results.records import CellRecord, Observation
from ..results.stable_text import stable
from ..results.tracebacks import Traceback

_SHOWN_LINES = 14  # of a traceback, from the end that is nearest to the fault


@dataclass(eq=False)
class Excerpt:
    """What the app logged while one cell ran."""

    log: ServerLog
    start: int
    is_shared: bool = False  # another cell ran meanwhile
    found: list[Traceback] = field(default_factory=list)
    steps: dict[int, int] = field(default_factory=dict)  # the step that began at each offset

    def note_step(self, step: int) -> None:
        self.steps[self.log.size] = step

    def step_of(self, traceback: Traceback) -> int:
        offsets = list(self.steps)
        return self.steps[offsets[max(bisect.bisect(offsets, traceback.offset) - 1, 0)]] if offsets else 0

    @property
    def unexplained(self) -> list[Traceback]:
        return [traceback for traceback in self.found if traceback.offset not in self.log.explained]


class ServerLog:
    """Of one instance. An app that we did not start has none."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._open: list[Excerpt] = []
        self.explained: set[int] = set()  # the offsets of the tracebacks that belong to a 5xx
        self.expected: set[int] = set()  # those that a flow which ran meanwhile allows
        # For each traceback, whether each cell that ran meanwhile logs it again when it runs alone.
        self.repeats: dict[int, list[asyncio.Future[bool]]] = {}

    @property
    def size(self) -> int:
        try:
            return self._path.stat().st_size if self._path else 0
        except OSError:
            return 0

    @contextlib.contextmanager
    def watched(self, allowlist: Sequence[str] = ()) -> Iterator[Excerpt]:
        excerpt = Excerpt(self, self.size, is_shared=bool(self._open))
        for other in self._open:
            other.is_shared = True
        self._open.append(excerpt)
        try:
            yield excerpt
        finally:
            self._open.remove(excerpt)
        if self._path and self.size > excerpt.start:
            with self._path.open("rb") as file:
                file.seek(excerpt.start)
                found = tracebacks.found_in(file.read(), excerpt.start)
            for traceback in found:
                if text_is_allowed(allowlist, traceback.text):
                    self.expected.add(traceback.offset)
                else:
                    excerpt.found.append(traceback)


def with_causes(
    record: CellRecord, excerpt: Excerpt, errors: Sequence[ServerError], hide: Callable[[str], str]
) -> CellRecord:
    """Show each 5xx with its traceback, which is then no finding of its own."""
    shown: dict[str, str] = {}
    for error in errors:
        named = [traceback for traceback in excerpt.found if error.is_named_in(traceback.lead)]
        # Beside other cells, one that does not name the request could be anybody's.
        possible = named or ([] if excerpt.is_shared else excerpt.unexplained)
        if possible:
            cause = next((each for each in possible if each in excerpt.unexplained), possible[0])
            shown.setdefault(error.title, _shortened(hide(cause.text)))
            excerpt.log.explained.add(cause.offset)
    findings = [
        replace(seen, detail=f"{seen.detail}\nthe app logged:\n{shown[seen.title]}")
        if seen.title in shown
        else seen
        for seen in record.findings
    ]
    return replace(record, findings=tuple(findings))


def with_causes_from(alone: CellRecord, record: CellRecord) -> CellRecord:
    """The run alone shows which traceback each 5xx has."""
    details = {seen.key: seen.detail for seen in alone.findings if seen.rule.startswith("network:5")}
    findings = (replace(seen, detail=details.get(seen.key, seen.detail)) for seen in record.findings)
    return replace(record, findings=tuple(findings))


def with_exceptions(
    record: CellRecord, excerpt: Excerpt, own: Sequence[Traceback], hide: Callable[[str], str]
) -> CellRecord:
    found: dict[str, Observation] = {}
    for traceback in own if record.steps else ():
        title = f"the app logged {stable(hide(traceback.summary))}"
        if title in found:
            found[title] = replace(found[title], occurrences=found[title].occurrences + 1)
            continue
        index = excerpt.step_of(traceback)
        step, detail = record.steps[index], _shortened(hide(traceback.text))
        found[title] = Observation(
            "server:exception", "high", title, detail, 1, index, step.path, step.line, step.screenshot
        )
    return replace(record, findings=(*record.findings, *found.values()))


class Suspicion:
    """A cell saw tracebacks while others ran. Make it before the cell gives up its slot."""

    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt = excerpt
        self._left: list[str] = []  # what it logs by itself
        self._repeats = {each: asyncio.Future[bool]() for each in excerpt.unexplained}
        for traceback, repeats in self._repeats.items():
            excerpt.log.repeats.setdefault(traceback.offset, []).append(repeats)

    def tell(self, alone: Excerpt | None) -> None:
        """What the cell logged when it ran alone, or None if it did not."""
        summaries = [stable(traceback.summary) for traceback in alone.found] if alone else []
        self._left = [stable(traceback.summary) for traceback in alone.unexplained] if alone else []
        for traceback, repeats in self._repeats.items():
            if not repeats.done():
                repeats.set_result(stable(traceback.summary) in summaries)

    async def own(self) -> list[Traceback]:
        """Those that it repeats. One that no cell repeats stays with all of them, so that it is never lost."""
        kept, log = [], self._excerpt.log
        for traceback in self._excerpt.unexplained:
            summary = stable(traceback.summary)
            if summary in self._left:
                self._left.remove(summary)
                kept.append(traceback)
            elif traceback.offset not in log.expected and not any(
                await asyncio.gather(*log.repeats[traceback.offset])
            ):
                kept.append(traceback)
        return kept


def _shortened(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip(" ^~")]
    if len(lines) <= _SHOWN_LINES:
        return "\n".join(lines)
    if "most recent call last" in lines[0]:
        return "\n".join(["[...]", *lines[-_SHOWN_LINES:]])
    return "\n".join([*lines[:_SHOWN_LINES], "[...]"])
