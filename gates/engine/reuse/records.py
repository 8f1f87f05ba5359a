"""A record: how each test ended on one state of the project, and what it used. The latest few are kept."""

from __future__ import annotations

import marshal
import time
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gates.engine.cache.keys import Parts
from gates.engine.observe.model import Reads
from gates.storage import state
from gates.storage.files import read_marshalled, write_atomically

_FORMAT = "v1"
_KEPT = 12
Function = tuple[str, str]  # a file, and the qualified name of a function that is within no other


class Use(NamedTuple):
    """What a test, the tests of a file, or all tests depend on."""

    numbers: bytes = b""  # of functions in `Suite.functions`, packed
    files: Sequence[str] = ()  # read as data
    unseen: str = ""  # why it may depend on anything

    @property
    def functions(self) -> Sequence[int]:
        return memoryview(self.numbers).cast("I")

    def joined(self, other: Use) -> Use:
        files = sorted({*self.files, *other.files})
        return Use(packed({*self.functions, *other.functions}), files, self.unseen or other.unseen)


class Test(NamedTuple):
    file: str
    outcome: str  # passed, skipped, failed, flaky, or "not run"
    seconds: float
    use: Use


class Content(NamedTuple):
    """The state of the project. It is read first, to choose among the records."""

    surroundings: Parts  # a change to any of it reaches every test
    files: Mapping[str, str]  # the digest of each file that the entry could depend on
    reads: Reads


class Suite(NamedTuple):
    tests: Mapping[str, Test] = {}  # by id
    by_file: Mapping[str, Use] = {}
    by_all: Use = Use()
    functions: Sequence[Function] = ()
    sources: Mapping[str, bytes] = {}  # of each file that was imported, compressed
    prefix: str = ""  # of the class names in its JUnit XML
    has_own_report: bool = False  # pytest writes one to another place than `{report}`
    test_files: Collection[str] = ()  # those that hold test functions, and not only doctests
    failed_among: Collection[str] = ()  # the tests of a partial run that showed each failure, if one did

    @property
    def failed(self) -> set[str]:
        return {test for test, each in self.tests.items() if each.outcome == "failed"}


def packed(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


class Records:
    """Each file is written whole and never changed, so runs need no lock to share them."""

    def __init__(self, root: Path, entry: str) -> None:
        self._folder = root / state.FOLDER / "tests" / _FORMAT / entry

    def contents(self) -> dict[str, Content]:
        """By the record's name, latest first."""
        found = {}
        for file in sorted(self._folder.glob("*.content"), reverse=True):
            if data := read_marshalled(file):
                found[file.stem] = Content(data[0], data[1], Reads(*data[2]))
        return found

    def suite(self, name: str) -> Suite | None:
        if not (data := read_marshalled(self._folder / f"{name}.suite")):
            return None
        tests = {
            test: Test(file, outcome, seconds, Use(*use)) for test, file, outcome, seconds, use in data[0]
        }
        return Suite(tests, {file: Use(*use) for file, use in data[1].items()}, Use(*data[2]), *data[3:])

    def add(self, content: Content, suite: Suite) -> None:
        name = f"{time.time_ns():020}"
        tests = [(test, *each[:3], tuple(each.use)) for test, each in suite.tests.items()]
        by_file = {file: tuple(use) for file, use in suite.by_file.items()}
        _save(self._folder / f"{name}.suite", (tests, by_file, tuple(suite.by_all), *suite[3:]))
        _save(self._folder / f"{name}.content", (content.surroundings, content.files, tuple(content.reads)))
        for old in sorted(self._folder.glob("*.suite"), reverse=True)[_KEPT:]:
            old.with_suffix(".content").unlink(missing_ok=True)
            old.unlink(missing_ok=True)

    def unsteady(self) -> set[str]:
        """The tests that did not pass cleanly when they last ran. No earlier pass speaks for one."""
        return set(read_marshalled(self._folder / "unsteady") or ())

    def note_outcomes(self, outcomes: Mapping[str, str]) -> None:
        before = self.unsteady()
        now = {test for test, outcome in outcomes.items() if outcome in ("failed", "flaky")}
        now |= before - {test for test, outcome in outcomes.items() if outcome in ("passed", "skipped")}
        if now != before:
            _save(self._folder / "unsteady", sorted(now))


def _save(file: Path, data: Any) -> None:
    write_atomically(file, marshal.dumps(data), mode=0o600)
