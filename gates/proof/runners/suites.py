"""Run a suite in one checkout, and read how each of its tests ended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gates.catalog.model import Catalog
from gates.engine.request import Request
from gates.findings import Report, Result
from gates.formats import junit
from gates.formats.junit import Case
from gates.proof.runners.selection import TestRef
from gates.reports import wording

CANARY = "gates_canary"  # in the id of every test that was planted to fail
FIRST_CANARY, LAST_CANARY = "first_planted", "last_planted"  # in the ids of those around a file's others
FRESH = Request(cache="off", warm=False, history=False, keep_going=True)
_CUT_SHORT = ("command:timeout", "command:not-found", "command:not-run", "service:down", "gate:crashed")


@dataclass(frozen=True)
class SuiteRun:
    """Paths in the cases are relative to the checkout, so that two checkouts' runs can be compared."""

    cases: Mapping[str, Case] = field(default_factory=dict)
    fault: str = ""  # why the cases cannot be taken for the whole story
    canaries: tuple[Case, ...] = ()
    seconds: float = 0.0
    output: str = ""  # the end of its log
    is_gate: bool = False  # one of our own gates ran it, and no test runner
    is_empty: bool = False  # its only fault is a whole report with no test in it
    reached: Mapping[int, frozenset[TestRef]] = field(default_factory=dict)  # by probe, who ran it
    read: frozenset[str] = frozenset()  # if the run was watched; from the top of the repository
    missed: frozenset[str] = frozenset()  # the same, for what it looked for in vain
    unasked: frozenset[str] = frozenset()  # the cases that were not in question, and come from another run

    def has_passed(self, test: str) -> bool:
        return test in self.cases and self.cases[test].outcome == "passed"

    @property
    def all_passed(self) -> bool:
        return not self.fault and all(case.outcome == "passed" for case in self.cases.values())

    @property
    def has_passes(self) -> bool:
        return any(case.outcome == "passed" for case in self.cases.values())

    @property
    def has_failures(self) -> bool:
        return any(case.outcome in junit.FAILING for case in self.cases.values())

    @property
    def unloaded(self) -> list[Case]:
        """The files that could not be imported or compiled. Their tests are missing from `cases`."""
        return [case for case in self.cases.values() if case.cause == "load"]


def read_suite(catalog: Catalog, entry: str, report: Report, *, is_partial: bool = False) -> SuiteRun:
    """The exit status of a partial run says nothing, since it misses any threshold for coverage."""
    members = catalog.members([entry])
    own = [result for result in report.results if result.name in members]
    prerequisites = [result for result in report.results if result.name not in members]
    faults = [_stopped(result) for result in prerequisites if result.verdict != "passed"]
    cases: list[Case] = []
    is_empty = False
    for result in own:
        if _is_cut_short(result):
            faults.append(_stopped(result))
        prefix = f"{result.name}: " if len(own) > 1 else ""
        for path in result.reports:
            reading = junit.read(Path(path), 0 if is_partial else result.exit_status or 0)
            cases += [_portable(case, prefix, catalog.root) for case in reading.cases]
            if reading.outcome == "no-tests" and not faults:
                is_empty = True
            if fault := _incomplete(reading):
                faults.append(fault)
    if not cases:
        faults.append(f"{entry} reported no test")
    tests = {case.id: case for case in cases if CANARY not in case.id and case.id != "(unnamed)"}
    return SuiteRun(
        cases=tests,
        fault=faults[0] if faults else "",
        canaries=tuple(case for case in cases if CANARY in case.id),
        seconds=sum(result.seconds for result in own),
        output=_output(report.results),
        is_gate=all(catalog.entries[member].uses for member in members),
        is_empty=is_empty and not tests,
    )


def _is_cut_short(result: Result) -> bool:
    if result.reports:
        return any(finding.rule in _CUT_SHORT for finding in result.findings)
    return result.verdict != "passed"


def _stopped(result: Result) -> str:
    return next((finding.message for finding in result.findings), f"{result.name} did not run: {result.note}")


def _incomplete(reading: junit.Reading) -> str:
    if any(case.id == "(unnamed)" for case in reading.cases):
        return "the run ended in the middle of a test"
    return "" if reading.outcome == "skipped" and reading.cases else reading.reason


def _portable(case: Case, prefix: str, root: Path) -> Case:
    def relative(text: str) -> str:
        return text.replace(f"{root}/", "").replace(str(root), ".")

    return replace(
        case,
        id=prefix + relative(case.id),
        message=relative(case.message),
        file=case.file and relative(case.file),
        frames=tuple(map(relative, case.frames)),
    )


def _output(results: Sequence[Result]) -> str:
    logged = [result for result in results if result.log]
    failing = [result for result in logged if result.verdict != "passed"]
    return wording.log_tail(failing[0] if failing else logged[-1], 3000).strip() if logged else ""
