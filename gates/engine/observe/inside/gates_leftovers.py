"""Runs inside pytest: later tests may use what one has left behind, so they depend on the code that made it.

`gates_state` sees what has changed, and `gates_storers` tells which functions could have changed it.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gates.engine.observe.inside import gates_observer, gates_state, gates_storers
    from gates.engine.observe.inside.gates_calls import Calls, Function
    from gates.engine.observe.inside.gates_file_reads import FileReads
    from gates.engine.observe.inside.gates_uses import Use, Uses
else:  # `gates_observer` has loaded them
    import gates_observer
    import gates_state
    import gates_storers


class Leftovers:
    def __init__(self, uses: Uses, reads: FileReads) -> None:
        self._uses, self._reads = uses, reads
        self.makers: set[tuple[str, frozenset[Function]]] = set()  # of each leftover, with its test file
        self._state = gates_state.State(gates_observer.observer.is_project)
        self._fixture_values: dict[object, gates_state.State] = {}
        self._unswept_cuts: list[Calls] = []  # those of the tests since the last sweep
        self._unswept_uses: list[Use] = []

    def before_test(self, file: str, test_files: set[str]) -> None:
        self._state.add_modules(test_files)
        self._state.add_test_file(file)

    def after_test(self, use: Use, cuts: list[Calls]) -> None:
        """`cuts` hold the calls that it made."""
        by_all = self._uses.by_all
        files = {self._uses.file, *(file for file, _ in use.functions)}
        borrowed = set(filter(self._state.add_test_file, files))  # other test files whose helpers it called
        for calls in cuts:
            imported = {file for file, name in calls.codes if name == "<module>" or file in borrowed}
            if imported:  # their state was not being watched yet
                by_all.functions |= calls.beneath(each for each in calls.codes if each[0] in imported)
                by_all.files |= use.files
        in_fixtures = [place for value in self._fixture_values.values() for place in value.sweep()]
        self._share(self._state.changes(files) + in_fixtures, cuts, [use])
        self._unswept_cuts += cuts
        self._unswept_uses.append(use)
        if len(self._unswept_uses) > self._state.tests_between_sweeps:
            self._sweep()
        if use.unseen and _has_live_children():
            by_all.unseen = "a test left a program running"

    def watch_fixture(self, fixture: object, name: str, value: object, file: str) -> None:
        """`file` is empty for a fixture that the tests of several files share."""
        place = gates_state.Place(file, (name,), depth=1)
        self._fixture_values[fixture] = self._state.of_value(value, place)

    def forget_fixture(self, fixture: object) -> None:
        self._fixture_values.pop(fixture, None)

    def finish(self) -> None:
        self._sweep()
        # Let go of all that was watched: pytest is about to collect garbage, five times.
        self._state = gates_state.State(gates_observer.observer.is_project)

    def _sweep(self) -> None:
        self._share(self._state.sweep(), self._unswept_cuts, self._unswept_uses)
        self._unswept_cuts, self._unswept_uses = [], []

    def _share(self, places: list[gates_state.Place], cuts: list[Calls], uses: list[Use]) -> None:
        """The places have changed during the tests that made these calls."""
        if not places:
            return
        own_file = self._uses.file
        codes = {function: code for calls in cuts for function, code in calls.codes.items()}
        # One piece of code often fills many places, and its callees are slow to find.
        found = {
            (own_file if place.file == own_file else "", gates_storers.find(place, codes))
            for place in set(places)
        }
        for file, storers in found:
            causes = {*storers.counters, *gates_storers.callers_for_effect(storers.makers, codes)}
            for calls in cuts:
                if not calls.codes.keys().isdisjoint(storers.setters):
                    causes.update(calls.codes)
                elif not calls.codes.keys().isdisjoint(storers.makers):
                    causes.update(calls.beneath(storers.makers))
            later = self._uses.by_file[file] if file else self._uses.by_all
            later.functions |= causes
            if storers.makers:
                self.makers.add((file, frozenset(storers.makers)))
                for use in uses:
                    later.files.update(path for path in use.files if self._reads.may_feed(path, causes))


def _has_live_children() -> bool:
    try:
        return os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
    except ChildProcessError:
        return False
    except AttributeError:  # macOS has no `waitid` before Python 3.13
        return True
