"""Find the record that is nearest to the project as it is now, and the tests that can be reused from it."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gates.engine.cache.keys import Key, Parts, differences
from gates.engine.cache.lookup import Cache
from gates.engine.cache.observed import FILE, LISTING, PRESENT
from gates.engine.observe.model import Reads
from gates.engine.reuse import selection
from gates.engine.reuse.records import Content, Records, Suite
from gates.engine.reuse.selection import EveryTest, Selection
from gates.engine.tree_view import TreeView
from gates.repo.digests import differing_keys
from gates.reports.wording import counted

if TYPE_CHECKING:
    from gates.engine.plan import Step

_TRIED = 3  # records
_RUNNERS_LISTING = "folder that pytest listed"


@dataclass(frozen=True)
class Plan:
    content: Content
    suite: Suite
    selection: Selection
    has_new_files: bool  # in a folder where pytest looks for tests

    @functools.cached_property
    def skipped_files(self) -> set[str]:
        """The test files that need not be collected."""
        tests, chosen = self.suite.tests, self.selection
        files = {tests[test].file for test in chosen.reused}
        return files - {tests[test].file for test in chosen.reasons}


class Planner:
    def __init__(self, step: Step, key: Key, cache: Cache, view: TreeView) -> None:
        self._step, self._key, self._cache, self._view = step, key, cache, view
        self.records = Records(view.root, step.name)

    def content(self, reads: Reads) -> Content:
        observed = self._cache.observed.parts(reads, self._step)
        parts = {**self._key.parts, **observed}
        files = {
            **self._cache.keys.file_digests(self._key),
            **parts.pop(FILE),
            **parts.pop("ignored input", {}),
        }
        del parts["inputs"]
        # conftest.py, and a test file that the command names, are judged function by function.
        for kind in ("tool", "config file", "nested config file"):
            parts[kind] = dict(parts.get(kind, {}))
            for path in [path for path in parts[kind] if path.endswith(".py") and path in files]:
                del parts[kind][path]
        noticed = {path[:-1] for path in reads.noticed if path.endswith("/")}
        parts[_RUNNERS_LISTING] = {
            path: names for path, names in observed[LISTING].items() if path not in noticed
        }
        parts[LISTING] = {path: names for path, names in observed[LISTING].items() if path in noticed}
        return Content(parts, files, reads)

    def plan(self, ignoring: str = "") -> Plan:
        """Raises `EveryTest`. `ignoring` names a variable that may differ."""
        candidates, refusal = [], None
        for name, earlier in self.records.contents().items():
            now = self._content_for(earlier.reads)
            if reason := next(_reaching_all(earlier, now, ignoring), None):
                refusal = refusal or EveryTest(reason)
            else:
                candidates.append((differing_keys(earlier.files, now.files), name, earlier, now))
        candidates.sort(key=lambda candidate: len(candidate[0]))
        for number, (paths, name, earlier, now) in enumerate(candidates[:_TRIED]):
            if suite := self.records.suite(name):
                try:
                    chosen = selection.select(
                        suite, earlier.reads, set(paths), self.read, self.records.unsteady()
                    )
                except EveryTest as reason:
                    refusal = refusal if number else reason
                else:
                    has_new_files = (
                        earlier.surroundings[_RUNNERS_LISTING] != now.surroundings[_RUNNERS_LISTING]
                    )
                    has_unknown = any(path.endswith(".py") and path not in suite.sources for path in paths)
                    return Plan(earlier, suite, chosen, has_new_files or has_unknown)
        raise refusal or EveryTest("no run is recorded yet")

    def read(self, path: str) -> bytes | None:
        try:
            return (self._view.root / path).read_bytes()
        except OSError:
            return None

    def explanation(self) -> list[str]:
        """For `gates why`."""
        try:
            plan = self.plan()
        except EveryTest as reason:
            return [f"every test would run: {reason}"]
        reasons = plan.selection.reasons
        total = f"{counted(len(reasons), 'test')} would run and {len(plan.selection.reused):,} be reused"
        new = ", beside any in new files" if plan.has_new_files else ""
        return [total + new, *(f"{test}: {reason}" for test, reason in reasons.items())]

    def _content_for(self, reads: Reads) -> Content:
        """Most records have the same reads."""
        return self._view.derived(("content", self._step.name, repr(reads)), lambda: self.content(reads))


def _reaching_all(earlier: Content, now: Content, ignoring: str) -> Iterator[str]:
    def comparable(parts: Parts) -> Parts:
        variables = {name: value for name, value in parts["variable"].items() if name != ignoring}
        return {**parts, "variable": variables, _RUNNERS_LISTING: {}}

    before, after = comparable(earlier.surroundings), comparable(now.surroundings)
    # pytest asks about each file that it finds. One that is gone counts as a changed file.
    before[PRESENT] = _without_gone(before[PRESENT], after[PRESENT], earlier.reads)
    return differences(before, after)


def _without_gone(before: Mapping[str, str], after: Mapping[str, str], reads: Reads) -> dict[str, str]:
    noticed = set(reads.noticed)
    return {path: kind for path, kind in before.items() if path in after or path in noticed}
