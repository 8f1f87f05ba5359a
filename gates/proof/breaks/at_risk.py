"""Which of the base's tests may have lost their force, and which of the candidate's may have taken it over."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum

from gates.engine.checkouts.snapshots import Repository
from gates.proof.change.describe import Change
from gates.proof.narrowing import SuiteTest, TestFiles
from gates.proof.syntax import sameness, trees, written_tests
from gates.proof.syntax.written_tests import WrittenFile, WrittenTest
from gates.proof.verdicts import red
from gates.proof.verdicts.compare import Evidence

MOST_BYSTANDERS = 50  # of the tests in unchanged files, when a fixture or a helper changes


class Risk(IntEnum):
    """The gravest comes first."""

    GONE = 0  # no new test has its name or its body
    EDITED = 1
    EXTENDED = 2  # it has every statement that it had
    NEARBY = 3  # its body is as it was, but it moved, or the code around it changed


@dataclass(frozen=True)
class Group:
    """Old tests that are judged together, such as the cases of one parametrised test."""

    risk: Risk
    tests: frozenset[SuiteTest]
    heirs: frozenset[SuiteTest]
    successors: frozenset[SuiteTest]  # the new tests that have its name or its body


class TestEdits:
    def __init__(self, repository: Repository, change: Change, files: TestFiles) -> None:
        self._files = files
        old, new = change.old_and_new(repository, change.tests)
        differing = [
            path
            for path in change.tests
            if not sameness.same_behaviour(path, old.get(path, b""), new.get(path, b""))
        ]
        self._old, self._new = (
            {path: written_tests.read(path, texts.get(path, b"")) for path in differing if path in files.all}
            for texts in (old, new)
        )
        # New data changes no test, unless other code is changed to read it.
        support = (path for path in differing if path not in files.all)
        self._support_changed = any(path in old or trees.is_source(path) for path in support)

    def groups(self, evidence: Mapping[str, Evidence]) -> list[Group]:
        new = frozenset((suite, test) for suite, found in evidence.items() for test in _passing_new(found))
        old = [(suite, test) for suite, found in evidence.items() for test in _still_passing(found)]
        gone = {test for test in old if test[1] not in evidence[test[0]].candidate}
        edited = frozenset(test for test in old if test not in gone and self._is_edited(test))
        unmoved = [test for test in old if test not in gone and test not in edited]

        groups = [self._of_vanished(tests, new) for tests in _families(gone)] if new else []
        for tests in _families(edited):
            risk = Risk.EXTENDED if all(map(self._is_extended, tests)) else Risk.EDITED
            groups.append(Group(risk, tests, new | edited, frozenset()))
        nearby = list(filter(self._has_new_surroundings, unmoved))
        if self._support_changed:
            nearby += random.Random(0).sample(unmoved, min(len(unmoved), MOST_BYSTANDERS))
        groups += [Group(Risk.NEARBY, tests, tests | new, frozenset()) for tests in _families(set(nearby))]
        groups.sort(key=lambda group: group.risk)
        # The evidence has a renumbered case under its new id, and the base's tests know it by its old one.
        return [
            replace(
                group, tests=frozenset((suite, evidence[suite].old[test].id) for suite, test in group.tests)
            )
            for group in groups
        ]

    def _of_vanished(self, tests: frozenset[SuiteTest], new: frozenset[SuiteTest]) -> Group:
        bodies = {written.body for test in tests for written in self._written(self._old, test)}
        twins = frozenset(t for t in new if any(each.body in bodies for each in self._written(self._new, t)))
        if len(twins) >= len(tests):
            return Group(Risk.NEARBY, tests, new, twins)
        names = {_last_name(test) for test in tests}
        namesakes = frozenset(test for test in new if _last_name(test) in names)
        return Group(Risk.GONE, tests, new, namesakes)

    def _is_edited(self, test: SuiteTest) -> bool:
        for path, old in self._in_files_of(self._old, test):
            new = self._new[path]
            if new is None or any(w.gives(test[1]) and not new.defines_once(w, old) for w in old.tests):
                return True
        return False

    def _is_extended(self, test: SuiteTest) -> bool:
        old, new = (list(self._written(side, test)) for side in (self._old, self._new))
        return len(old) == len(new) and all(map(WrittenTest.extends, new, old))

    def _has_new_surroundings(self, test: SuiteTest) -> bool:
        """A test that cannot be found in its file could come from any part of it."""
        file = self._files.file_of(test)
        for path in (path for path in self._old if file in (path, None)):
            old, new = self._old[path], self._new[path]
            if old is None or new is None or ((old.tests or old.rest) and not new.has_surroundings_of(old)):
                return True
            is_found = any(written.gives(test[1]) for written in old.tests)
            if not is_found and not all(new.defines_once(written, old) for written in old.tests):
                return True
        return False

    def _written(self, side: Mapping[str, WrittenFile | None], test: SuiteTest) -> Iterator[WrittenTest]:
        for _, file in self._in_files_of(side, test):
            yield from (written for written in file.tests if written.gives(test[1]))

    def _in_files_of(
        self, side: Mapping[str, WrittenFile | None], test: SuiteTest
    ) -> Iterator[tuple[str, WrittenFile]]:
        own = self._files.file_of(test)
        return ((path, file) for path, file in side.items() if file and own in (path, None))


def _passing_new(found: Evidence) -> Iterator[str]:
    return (t for t, case in found.candidate.items() if case.outcome == "passed" and t not in found.old)


def _still_passing(found: Evidence) -> Iterator[str]:
    """The old tests that pass on the candidate, and whose new version, if there is one, does too."""
    for test, case in found.old.items():
        if case.outcome == found.candidate.get(test, case).outcome == "passed":
            yield test


def _families(tests: frozenset[SuiteTest] | set[SuiteTest]) -> list[frozenset[SuiteTest]]:
    families = defaultdict(set)
    for suite, test in sorted(tests):
        families[suite, red.family(test)].add((suite, test))
    return list(map(frozenset, families.values()))


def _last_name(test: SuiteTest) -> str:
    return red.family(test[1]).rpartition("::")[2].rpartition(" > ")[2]
