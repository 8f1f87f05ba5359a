"""Find which tests reach each break, then make the break and run those tests."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gates.formats.junit import FAILING
from gates.proof.breaks import finding
from gates.proof.breaks.model import Break
from gates.proof.narrowing import SuiteTest, TestFiles
from gates.proof.runners.selection import Selection, TestRef
from gates.proof.syntax import trees
from gates.proof.worktrees.sides import Runs, Side, Sides, passing

# A break may loop for ever. Its tests get this many times as long as they took unbroken, and some seconds more.
PATIENCE_FACTOR, PATIENCE_SECONDS = 3, 10
WHOLE_RUN = "the whole run"  # what notices a break that ends the run, or keeps a file from loading
_ANY_TEST = TestRef("", "")


@dataclass(frozen=True)
class Reach:
    """Who runs a site."""

    refs: Mapping[str, frozenset[TestRef]]  # by suite, as its runner says it
    tests: frozenset[SuiteTest]  # all that those may stand for


@dataclass(frozen=True)
class Trace:
    """A run of the unbroken code, with a probe at each break's site."""

    side: Side
    runs: Runs
    reach: Mapping[Break, Reach]  # it lacks the breaks that no test reaches

    def reaching(self, found: Break, tests: frozenset[SuiteTest]) -> frozenset[SuiteTest]:
        return self.reach[found].tests & tests if found in self.reach else frozenset()

    @property
    def fault(self) -> str:
        return next((run.fault for run in self.runs.values() if run.fault), "")


@dataclass(frozen=True)
class Trial:
    found: Break
    judges: frozenset[SuiteTest] | None = None  # the tests whose failure counts; the default is all
    round: int = 0  # another number runs the same trial again


def tracing(side: Side, breaks: Sequence[Break], sources: Mapping[str, bytes]) -> Side:
    """The side with probes. Breaks at one site share one, which has the number of the first."""
    by_path: dict[str, list[tuple[int, Break]]] = {}
    for number in set(_probe_numbers(breaks)):
        by_path.setdefault(breaks[number].path, []).append((number, breaks[number]))
    edits = {path: finding.probed(sources[path], numbered) for path, numbered in by_path.items()}
    label = f"{side.label}, to see which tests reach which lines"
    return replace(side, label=label, edits=edits, is_capped=True, is_watched=False)


class Trials:
    def __init__(self, sides: Sides, files: TestFiles, sources: Mapping[str, bytes]) -> None:
        """`sources` holds the candidate's text of the files to break."""
        self._sides, self._files, self._sources = sides, files, sources

    def trace(self, breaks: Sequence[Break], *sides: Side) -> list[Trace]:
        probed = [tracing(side, breaks, self._sources) for side in sides]
        all_runs = self._sides.run(*probed)
        return [
            Trace(side, runs, self._reach(breaks, runs)) for side, runs in zip(probed, all_runs, strict=True)
        ]

    def _reach(self, breaks: Sequence[Break], runs: Runs) -> dict[Break, Reach]:
        meanings: dict[tuple[str, TestRef], list[SuiteTest]] = defaultdict(list)
        for test in ((suite, test) for suite, run in runs.items() for test in run.cases):
            for ref in (*self._files.refs([test]), TestRef(self._files.file_of(test) or "", ""), _ANY_TEST):
                meanings[test[0], ref].append(test)
        unplaced = {test for test in passing(runs) if self._files.file_of(test) is None}

        @functools.cache
        def tests_of(suite: str, refs: frozenset[TestRef]) -> frozenset[SuiteTest]:
            named = (test for ref in refs for test in meanings[suite, ref])
            return frozenset([*named, *(test for test in unplaced if test[0] == suite)])

        reach = {}
        for found, number in zip(breaks, _probe_numbers(breaks), strict=True):
            refs = {suite: run.reached[number] for suite, run in runs.items() if number in run.reached}
            # Python runs a module's own code once, for whichever test imports it first.
            if trees.is_python(found.path) and not found.is_in_function:
                refs = dict.fromkeys(refs, frozenset([_ANY_TEST]))
            if refs:
                reach[found] = Reach(refs, frozenset().union(*itertools.starmap(tests_of, refs.items())))
        return reach

    def is_valid(self, found: Break) -> bool:
        return finding.is_valid(found, self._sources[found.path])

    def noticed(self, trace: Trace, trials: Sequence[Trial]) -> list[str]:
        """For each trial, a test that fails under its break, or nothing."""
        narrow = [self._side(trace, trial, self._selection(trace, trial)) for trial in trials]
        runs = self._sides.run(*narrow)
        failures = [_failure(trace, trial, run) for trial, run in zip(trials, runs, strict=True)]
        controls = [self._control(trace, *each) for each in zip(narrow, runs, failures, strict=True)]
        unbroken = self._sides.run(*controls)

        doubted = [n for n in range(len(trials)) if not _holds(runs[n], failures[n], unbroken[n])]
        again = self._sides.run(*(self._side(trace, trials[n], None) for n in doubted))
        for number, run in zip(doubted, again, strict=True):
            failures[number] = _failure(trace, trials[number], run)
        return [failure[1] if failure else "" for failure in failures]

    def noticed_together(self, trace: Trace, breaks: Sequence[Break]) -> bool:
        """Whether any test fails with all the breaks made at once."""
        by_path = itertools.groupby(sorted(breaks, key=lambda each: each.path), key=lambda each: each.path)
        edits = {path: finding.broken(self._sources[path], list(own)) for path, own in by_path}
        side = replace(self._side(trace, Trial(breaks[0]), None), edits=edits)
        return bool(_failure(trace, Trial(breaks[0]), self._sides.run(side)[0]))

    def _selection(self, trace: Trace, trial: Trial) -> Selection | None:
        """None for all the tests of the trace."""
        if trial.judges is not None:
            refs = self._files.refs(trial.judges)
        elif trial.found not in trace.reach:
            return None
        else:
            refs = {ref for refs in trace.reach[trial.found].refs.values() for ref in refs}
        return (self._files.only(refs) or None) if refs else None

    def _side(self, trace: Trace, trial: Trial, selection: Selection | None) -> Side:
        found, suites = trial.found, trace.side.suites
        if selection is not None:
            involved = {suite for suite, _ in trial.judges} if trial.judges else trace.reach[found].refs
            suites = tuple(sorted(involved))
        # Another test's failure could end the run before a judge's turn.
        only_judges_run = bool(selection) or not trial.judges
        may_stop = only_judges_run and not any(run.has_failures for run in trace.runs.values())
        seconds = max(run.seconds for run in trace.runs.values())
        return replace(
            trace.side,
            label="each break",
            edits={found.path: finding.broken(self._sources[found.path], [found])},
            selection=replace(selection or trace.side.selection, stops_at_a_failure=may_stop),
            suites=suites,
            round=trial.round,
            time_limit=seconds * PATIENCE_FACTOR + PATIENCE_SECONDS,
        )

    def _control(self, trace: Trace, side: Side, runs: Runs, failure: SuiteTest | None) -> Side:
        """The unbroken run which shows that the break caused the failure, and not the lack of other tests."""
        selection = replace(side.selection, stops_at_a_failure=False)
        if failure is None or selection == trace.side.selection:
            return trace.side
        suite, test = failure
        if test != WHOLE_RUN:
            earlier = itertools.takewhile(lambda other: other != test, trace.runs[suite].cases)
            has_the_same_files = selection.left_out == trace.side.selection.left_out
            if has_the_same_files and all(map(runs[suite].has_passed, earlier)):
                return trace.side
            selection = self._files.only(self._files.refs([failure])) or selection
        return replace(trace.side, label="the same tests unbroken", selection=selection, suites=(suite,))


def _probe_numbers(breaks: Sequence[Break]) -> list[int]:
    first: dict[object, int] = {}
    return [first.setdefault((b.path, b.start, b.end, b.is_statement), n) for n, b in enumerate(breaks)]


def _failure(trace: Trace, trial: Trial, runs: Runs) -> SuiteTest | None:
    judges = passing(trace.runs)
    if trial.judges is not None:
        judges &= trial.judges
    for suite, run in runs.items():
        for test, case in run.cases.items():
            if case.outcome in FAILING and (suite, test) in judges:
                return suite, test
        if run.fault or len(run.unloaded) > len(trace.runs[suite].unloaded):
            return suite, WHOLE_RUN
    return None


def _holds(runs: Runs, failure: SuiteTest | None, unbroken: Runs) -> bool:
    if failure is None:
        return any(run.has_passes for run in runs.values())
    suite, test = failure
    control = unbroken[suite]
    return control.has_passed(test) or (test == WHOLE_RUN and not control.fault and not control.has_failures)
