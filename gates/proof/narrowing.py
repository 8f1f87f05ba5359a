"""Which files hold a suite's tests, and the selections that run only some of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from gates.proof.change import kinds
from gates.proof.change.describe import CaseLocator
from gates.proof.runners.selection import Selection, TestRef
from gates.proof.syntax import trees
from gates.proof.worktrees.sides import Runs

SuiteTest = tuple[str, str]  # a suite, and the id of one of its tests


class TestFiles:
    """Only a file in Python, JavaScript or TypeScript can be left out."""

    def __init__(self, locator: CaseLocator, scripts: Mapping[str, Collection[str]], *runs: Runs) -> None:
        """`scripts` holds each suite's files that register tests. Some of their runners name no file."""
        self._file_of = {
            (suite, test): locator.locate(case)[0]
            for each in runs
            for suite, run in each.items()
            for test, case in run.cases.items()
        }
        self.of_suite = {suite: set(filter(kinds.is_test_file, paths)) for suite, paths in scripts.items()}
        for (suite, _), file in self._file_of.items():
            if file and (trees.is_python(file) or file in scripts[suite]):
                self.of_suite[suite].add(file)
        self.all = frozenset(file for files in self.of_suite.values() for file in files)

    def file_of(self, test: SuiteTest) -> str | None:
        return self._file_of.get(test)

    def keeping(self, files: Iterable[str | None]) -> Selection:
        """It keeps all if a file is unknown."""
        kept = set(files)
        left_out = frozenset() if None in kept else self.all - kept
        scripts = frozenset(filter(trees.is_script, self.all))
        return Selection(left_out, scripts=scripts)

    def only(self, tests: Collection[TestRef]) -> Selection:
        files = {test.file if test.file in self.all else None for test in tests}
        kept = self.keeping(files)
        whole = {test.file for test in tests if not test.test}
        named = frozenset(test for test in tests if test.file not in whole and None not in files)
        return Selection(kept.left_out, named, scripts=kept.scripts)

    def refs(self, tests: Iterable[SuiteTest]) -> set[TestRef]:
        """As a runner knows them. In a suite of several entries, an id starts with its entry's name."""
        refs: set[TestRef] = set()
        for suite, test in tests:
            entry, _, rest = test.partition(": ")
            names = (test, rest) if rest and "::" not in entry else (test,)
            refs.update(TestRef(self.file_of((suite, test)) or "", name) for name in names)
        return refs
