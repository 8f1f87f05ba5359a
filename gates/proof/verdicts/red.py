"""What counts as red."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from gates.formats.junit import FAILING, Case
from gates.formats.junit.stacks import BUILT
from gates.repo import globs

# These belong to the tests wherever they lie.
SUPPORT = ("**/conftest.py", "**/{__snapshots__,__mocks__,*-snapshots,testdata}/**", "**/*.{snap,ambr}")

_CAUSES = {
    "missing-name": "a missing name",
    "load": "an import or compile error",
    "fixture": "a fixture error",
    "timeout": "a timeout",
    "exit": "an exit",
    "unknown": "a failure that cannot be classified",
}


class ProjectFiles:
    """A project's files, split into its tests and its product."""

    def __init__(self, paths: Iterable[str], tests: Sequence[str], *more: Sequence[str]) -> None:
        """Each list of globs has exclusions of its own."""
        self._matchers = [globs.matcher(patterns) for patterns in (tests, SUPPORT, *more)]
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[path.rpartition("/")[2]].append(path)

    def is_test(self, path: str) -> bool:
        return any(matches(path) for matches in self._matchers)

    def find(self, name: str) -> str | None:
        """A runner names a file from its own folder, and Java from the package's."""
        tail = "/" + name.replace("../", "")
        matches = [
            path for path in self._by_name.get(name.rpartition("/")[2], ()) if f"/{path}".endswith(tail)
        ]
        return min(matches, key=len, default=None)

    def raised_in(self, case: Case) -> Literal["test", "product"] | None:
        """Whose code is innermost on the failure's stack."""
        return next(self._owners(case), None)

    def is_called_back(self, case: Case) -> bool:
        """The test called the product, and the product called the test's double, which raised."""
        owners = [owner for owner, _ in itertools.groupby(self._owners(case))]
        return owners[:3] == ["test", "product", "test"]

    def _owners(self, case: Case) -> Iterator[Literal["test", "product"]]:
        for frame in case.frames:
            if frame == BUILT:
                yield "product"
            elif path := self.find(frame):
                yield "test" if self.is_test(path) else "product"


def why_not_red(case: Case, sources: ProjectFiles, *, strict: bool = False) -> str:
    """Empty if the test is red: an assertion failed or, unless `strict`, the product's code raised."""
    if case.outcome not in FAILING:
        return "it passed" if case.outcome == "passed" else f"it was {case.outcome}"
    place = sources.raised_in(case)
    if case.outcome == "assertion" or (case.cause == "invariant" and place == "test"):
        return ""
    if case.cause not in ("exception", "invariant"):
        return _CAUSES[case.cause]
    if place != "product" and not sources.is_called_back(case):
        return "an exception outside the product's code"
    return "an exception, where only an assertion counts" if strict else ""


def family(test: str) -> str:
    """What the parameter cases and subtests of one test have in common."""
    head, separator, name = test.partition("[")[0].rpartition("::")
    if " " in name:  # a title, with the parameters written into it
        return head + separator + re.sub(r"""-?[\d.]+|"[^"]*"|'[^']*'""", "", name)
    return head + separator + (name.partition("/")[0] if name.startswith("Test") else name)


def headline(case: Case) -> str:
    return " ".join(case.message.strip().split("\n")[0].split())[:160]
