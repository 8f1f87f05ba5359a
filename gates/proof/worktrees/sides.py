"""Run the suites on several versions of the project at once, each in a clean temporary worktree."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import shutil
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from gates.catalog.model import Catalog
from gates.engine.checkouts.checkout import Checkout, with_first
from gates.engine.checkouts.snapshots import Files, Repository
from gates.engine.processes import Terminated
from gates.engine.run import Run
from gates.proof.change.describe import Change
from gates.proof.runners import canaries, selection
from gates.proof.runners.selection import Selection
from gates.proof.runners.suites import FRESH, SuiteRun, read_suite
from gates.proof.settings import Settings
from gates.proof.worktrees import ignored_files, watch
from gates.repo import globs

Runs = Mapping[str, SuiteRun]  # by suite

# V8 keeps ten frames, and those of a dependency can push out the product that called it.
_WHOLE_STACKS = "--stack-trace-limit=100"
_NOTES = ".observed.log"


@dataclass(frozen=True)
class Side:
    label: str
    files: Files
    commit: str  # its HEAD
    with_canaries: tuple[str, ...] = ()  # the test files that get them
    suites: tuple[str, ...] = ()  # the default is all
    selection: Selection = field(default_factory=Selection)
    edits: Mapping[str, bytes] = field(default_factory=dict)  # by path, its text with probes or a break
    round: int = 0
    suspect_files: frozenset[Path] = frozenset()  # the ignored files in doubt that it gets
    is_watched: bool = False  # to learn which files it asks for
    is_capped: bool = False  # at `break_memory_mb`
    time_limit: float | None = None  # seconds for each command


def passing(runs: Runs) -> set[tuple[str, str]]:
    return {
        (name, test)
        for name, run in runs.items()
        for test, case in run.cases.items()
        if case.outcome == "passed"
    }


class Sides:
    """Use it in a `with` block. Sides that hold the same files run once."""

    def __init__(
        self,
        repository: Repository,
        catalog: Catalog,
        settings: Settings,
        scratch: Path,
        change: Change,
        is_banned: Callable[[str], bool],
        announce: Callable[[str], None],
    ) -> None:
        """`is_banned` names the ignored files that no side may get."""
        self._repository, self._catalog, self.settings = repository, catalog, settings
        self._scratch, self._announce = scratch, announce
        names = [*settings.setup, *(suite.command for suite in settings.suites.values())]
        entries = [catalog.entries[name] for name in catalog.closure(names)]
        self._entries = entries
        is_output = globs.matcher([pattern for entry in entries for pattern in entry.outputs])
        self.ignored = ignored_files.survey(
            repository,
            change,
            lambda path: bool(is_output(path)) or is_banned(path),
            globs.matcher(settings.reuse),
        )
        serial = settings.serial or any(entry.locks for entry in entries)
        self._pool = ThreadPoolExecutor(1 if serial else max(os.cpu_count() or 2, 2))
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._live: set[Run] | None = set()
        self.done: dict[object, Runs] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            live, self._live = self._live or (), None
        for run in live:
            run.__exit__()
        self._pool.shutdown(cancel_futures=True)

    def run(self, *sides: Side) -> list[Runs]:
        keys = list(map(self._key, sides))
        new: dict[object, Side] = {}
        for key, side in zip(keys, sides, strict=True):
            if key not in self.done:
                new.setdefault(key, side)
        if new:
            self._announce("; ".join(dict.fromkeys(side.label for side in new.values())))
        started = {key: self._pool.submit(self._run, side) for key, side in new.items()}
        self.done.update((key, future.result()) for key, future in started.items())
        return [self.done[key] for key in keys]

    def _key(self, side: Side) -> object:
        return (
            frozenset(side.files.items()),
            frozenset(side.edits.items()),
            frozenset(side.suites or self.settings.suites),
            side.selection or None,
            *(side.with_canaries, side.round, side.suspect_files, side.is_watched),
        )

    def _run(self, side: Side) -> Runs:
        folder = self._scratch / str(next(self._numbers))
        checkout = self._lay_out(side, folder)
        catalog = self._catalog_in(checkout, side, folder / _NOTES)
        request = checkout.request(replace(FRESH, env={"GATES_CANARY_PLANTED": ""}), self.ignored.venvs)
        run = Run(catalog, request)
        with self._lock:
            if self._live is None:
                raise Terminated
            self._live.add(run)
        try:
            capped = watch.memory_capped(folder, self.settings.break_memory_mb << 20)
            with capped if side.is_capped else contextlib.nullcontext():
                runs = self._suites(run, catalog, side, checkout.planted)
            if not side.is_watched:
                return runs
            read, missed = watch.found_and_missed(folder / _NOTES, checkout.top)
            return {name: replace(found, read=read, missed=missed) for name, found in runs.items()}
        finally:
            with self._lock:
                is_ours = self._live is not None
                (self._live or set()).discard(run)
            if is_ours:
                run.__exit__()
                shutil.rmtree(folder, ignore_errors=True)

    def _suites(self, run: Run, catalog: Catalog, side: Side, planted: Path) -> Runs:
        suites = {name: self.settings.suites[name] for name in side.suites or self.settings.suites}
        for name in self.settings.setup:
            if (report := run.entries([name])).verdict != "passed":
                failure = SuiteRun(
                    fault=f"its setup, {name}, did not pass", output=read_suite(catalog, name, report).output
                )
                return dict.fromkeys(suites, failure)
        runs = {}
        for command in dict.fromkeys(suite.command for suite in suites.values()):
            is_partial = bool(side.selection or side.edits)
            found = read_suite(catalog, command, run.entries([command]), is_partial=is_partial)
            runs[command] = replace(found, reached=selection.take_reached(planted))
        return {name: runs[suite.command] for name, suite in suites.items()}

    def _lay_out(self, side: Side, folder: Path) -> Checkout:
        checkout = Checkout(self._repository, side.files, side.commit, folder)
        checkout.copy([*self.ignored.files, *side.suspect_files])
        checkout.link_packages(self.ignored.node_modules, self._entries)
        for path, content in side.edits.items():
            (checkout.root / path).write_bytes(content)
        canaries.plant(checkout.root, side.with_canaries)
        selection.plant(side.selection, checkout.root, checkout.planted)
        return checkout

    def _catalog_in(self, checkout: Checkout, side: Side, notes: Path) -> Catalog:
        catalog = with_first(checkout.catalog(self._catalog), "NODE_OPTIONS", _WHOLE_STACKS, " ")
        if side.selection or side.edits:
            preload = json.dumps(str(checkout.planted / selection.PRELOAD), ensure_ascii=False)
            catalog = with_first(catalog, "NODE_OPTIONS", f"--require {preload}", " ")
        if limit := side.time_limit:
            commands = catalog.members([suite.command for suite in self.settings.suites.values()])
            limited = {name: replace(catalog.entries[name], timeout=limit) for name in commands}
            catalog = replace(catalog, entries={**catalog.entries, **limited})
        return watch.observed(catalog, notes, checkout.top) if side.is_watched else catalog
