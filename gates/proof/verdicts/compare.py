"""Judge each test from how it ended on each side."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gates.findings import Finding, Severity, Verdict, finding_id
from gates.formats.junit import Case
from gates.proof.change.describe import CaseLocator
from gates.proof.change.waivers import Waiver, how_to_write
from gates.proof.results import LOSSES, TestVerdict
from gates.proof.settings import Declaration, Options
from gates.proof.verdicts import red
from gates.proof.verdicts.declarations import first_match

Cases = Mapping[str, Case]

_VARYING = re.compile(r"0x[0-9a-f]{6,}|/(?:tmp|var/folders)/\S*|pytest-\d+")  # addresses and temporary paths
_NOTHING = re.compile("None|undefined")


@dataclass(frozen=True)
class Evidence:
    """One suite's cases, from each pairing of code and tests."""

    before: Cases  # the base's code and tests
    base: Cases  # the base's code, the candidate's tests
    candidate: Cases
    old: Cases  # the candidate's code, the base's tests
    stub: Cases = field(default_factory=dict)
    mutants: Mapping[str, Cases] = field(default_factory=dict)  # by patch
    flaky: frozenset[str] = frozenset()
    unasked: frozenset[str] = frozenset()  # the base did not have to run these
    missed: Mapping[str, str] = field(default_factory=dict)  # by test, a break that it no longer notices
    replaced: Mapping[str, str] = field(default_factory=dict)  # by vanished test, one that does its work
    successors: frozenset[str] = frozenset()  # new tests that are old ones under another name
    unmeasured: frozenset[str] = frozenset()  # no break tells whether they kept their force


@dataclass(frozen=True)
class Policy:
    options: Options
    sources: red.ProjectFiles
    declared: Mapping[str, Declaration]
    edits_the_gate: bool  # the change touches the catalog or a pin
    lacks_files: bool = False  # the sides were not given some of the checkout's ignored files
    waivers: Sequence[Waiver] = ()

    @property
    def is_demanding(self) -> bool:
        return self.options.strict or bool(self.options.pins)

    @property
    def runs_everything(self) -> bool:
        """The base runs every test, and not only those in question."""
        return self.is_demanding or self.options.refactor or self.options.repeat > 1

    def why_not_red(self, case: Case | None) -> str:
        """Empty if it is red enough to prove something."""
        return red.why_not_red(case, self.sources, strict=self.options.strict) if case else "it did not run"

    def excuses(self, accepted: Sequence[str], test: str, file: str | None) -> bool:
        return bool(first_match(accepted, test)) or any(waiver.covers(test, file) for waiver in self.waivers)

    def how_to_excuse(self, flag: str, test: str) -> str:
        return how_to_write(test) if self.options.pr else f"pass {flag} {shlex.quote(test)}"


@dataclass(frozen=True)
class Row:
    verdict: Verdict
    status: str
    reason: str
    rule: str = ""
    severity: Severity = "high"
    failed_before: bool = False


def verdicts(suite: str, evidence: Evidence, policy: Policy, locator: CaseLocator) -> Iterator[TestVerdict]:
    """One for each test that any side has."""
    how_red = {test: _how_red(test, evidence, policy) for test in evidence.candidate}
    red_families = {red.family(test) for test, how in how_red.items() if how}
    every_case = {**evidence.old, **evidence.before, **evidence.base, **evidence.candidate}
    for test, case in every_case.items():
        if case.cause == "load" and test not in evidence.candidate:
            continue  # a file that loads now: its tests stand for it
        file, _ = locator.locate(case)
        row = _judge(test, evidence, policy, how_red.get(test, ""), red.family(test) in red_families)
        row = _excused(row, test, file, policy)
        finding = Finding(row.rule, row.reason, row.severity, file, case.line, id=finding_id(row.rule, test))
        base = evidence.base.get(test)
        if base is None and test not in evidence.candidate:
            base = evidence.before.get(test)  # it was deleted, so show how the base's own version ended
        stub = evidence.stub.get(test) if how_red.get(test) else None
        yield TestVerdict(
            id=test,
            suite=suite,
            file=file,
            verdict=row.verdict,
            status=row.status,
            reason=row.reason,
            findings=(finding,) if row.rule else (),
            base="not run" if test in evidence.unasked else _shown(base, policy, stub),
            candidate=_shown(evidence.candidate.get(test), policy, None),
        )


def ends_alike(one: Case, other: Case) -> bool:
    return one.outcome == other.outcome and _VARYING.sub("", one.message) == _VARYING.sub("", other.message)


def needs_stub(evidence: Evidence, policy: Policy) -> bool:
    return any(_may_use_stub(test, evidence, policy) for test in evidence.candidate)


def has_proof(evidence: Evidence, policy: Policy) -> bool:
    passing = (test for test, case in evidence.candidate.items() if case.outcome == "passed")
    return any(_how_red(test, evidence, policy) for test in passing)


def unproven_new(evidence: Evidence, policy: Policy) -> list[str]:
    passing = (test for test, case in evidence.candidate.items() if case.outcome == "passed")
    return [test for test in passing if _is_new(test, evidence) and not _how_red(test, evidence, policy)]


def _judge(test: str, evidence: Evidence, policy: Policy, how_red: str, has_red_sibling: bool) -> Row:
    now, base = evidence.candidate.get(test), evidence.base.get(test)
    earlier = [case for case in (evidence.before.get(test), base) if case]
    if test in evidence.flaky or (now and now.outcome == "flaky"):
        return Row("inconclusive", "flaky", "its outcome changes from run to run", "proof:flaky")
    if test in evidence.missed:
        return _lost("weakened", f"only its old version notices when {evidence.missed[test]}")
    if now is None and test in evidence.replaced:
        return Row(
            "passed", "replaced", f"its old version still passes, and {evidence.replaced[test]} has its force"
        )
    if now is None or now.outcome == "skipped":
        return _not_run(test, now, earlier, evidence, policy)
    if now.outcome != "passed":
        return _failing(now, earlier, _is_new(test, evidence), policy)
    if how_red and policy.options.refactor:
        reason = f"a refactor keeps behaviour, but: {how_red}"
        return Row("failed", "behaviour changed", reason, "proof:not-a-refactor")
    if _old_version_breaks(test, evidence):
        return _rewritten(evidence.old.get(test), how_red)
    if how_red:
        return Row("passed", "proven", how_red)
    if policy.options.refactor and (base is None or base.outcome != "passed"):
        return Row(
            "inconclusive", "not green", "a refactor's tests pass on the base too", "proof:not-a-refactor"
        )
    if test in evidence.successors and not policy.is_demanding:
        return Row("passed", "kept", "")
    if test in evidence.unmeasured:
        reason = "it was edited, and no break of the code shows whether it has kept its force"
        if policy.options.pr:
            return Row("inconclusive", "edited", reason, "proof:edited")
        return Row("passed", "edited", reason, "proof:edited", "low")
    if _is_new(test, evidence) and not policy.options.refactor:
        sibling = Row("passed", "sibling", "beside a red case")
        return sibling if has_red_sibling else _proves_nothing(test, evidence, policy)
    if base and base.outcome == "error":
        why = policy.why_not_red(base)
        reason = f"not red on the base ({why}), so it proves nothing: {red.headline(base)}"
        return Row("passed", "proves nothing", reason, "proof:wrong-red", "low")
    return Row("passed", "kept", "")


def _rewritten(old: Case | None, how_red: str) -> Row:
    why = (red.headline(old) or old.outcome) if old else "it does not load or run"
    if how_red:
        reason = f"its old version now fails: {why}"
        return Row("passed", "changed", reason, "proof:changed-expectation", "medium")
    return _lost("weakened", f"its old version fails ({why}), and its new one was not red")


def _not_run(test: str, now: Case | None, earlier: list[Case], evidence: Evidence, policy: Policy) -> Row:
    # A test for another platform is no loss. The changed logic must be protected without it.
    if now and _is_new(test, evidence) and policy.options.pr and not policy.is_demanding:
        return Row(
            "passed", "never ran", "it is new and skipped, so it proves nothing", "proof:skipped", "low"
        )
    if now and (_is_new(test, evidence) or not earlier):
        return _lost("skipped", "a test that the base never ran must pass, and it was skipped")
    if all(case.outcome == "skipped" for case in earlier or [evidence.old[test]]):
        return Row("passed", "idle", "skipped before too")
    if now:
        return _lost("skipped", "it ran on the base, and is now skipped")
    return _lost("vanished", "it ran on the base, and no longer does")


def _lost(status: str, reason: str) -> Row:
    return Row("failed", status, reason, f"proof:{status}")


def _excused(row: Row, test: str, file: str | None, policy: Policy) -> Row:
    """A lost test, or one that fails on both sides, passes if the user says so. Else the row says how."""
    options = policy.options
    if row.status in LOSSES and row.verdict != "passed":
        if policy.excuses(options.accept_removed, test, file):
            return Row("passed", "accepted", f"{row.reason}; accepted", "proof:accepted", "low")
        advice = f"if that is meant, {policy.how_to_excuse('--accept-removed', test)}"
    elif row.failed_before and row.verdict != "passed":
        if policy.excuses(options.accept_failing, test, file):
            return Row("passed", "still failing", f"{row.reason}; accepted", "proof:still-failing", "medium")
        advice = f"if that is known, {policy.how_to_excuse('--accept-failing', test)}"
    else:
        return row
    return replace(row, reason=f"{row.reason}; {advice}")


def _failing(now: Case, earlier: list[Case], is_new: bool, policy: Policy) -> Row:
    why = red.headline(now) or now.outcome
    if is_new:
        what = "it cannot be loaded" if now.cause == "load" else "a new test must pass"
        return Row("failed", "failing", f"{what}: {why}", "proof:not-green")
    if not earlier or any(case.outcome in ("passed", "flaky", "skipped") for case in earlier):
        return Row("failed", "regressed", f"it did not fail on the base: {why}", "proof:regressed")
    if policy.is_demanding:
        return Row("failed", "failing", f"it still fails: {why}", "proof:not-green", failed_before=True)
    if cause := _may_hide_a_failure(now, earlier, policy):
        return Row("inconclusive", "failing", f"{cause}: {why}", "proof:still-failing", failed_before=True)
    return Row("passed", "still failing", f"it failed before too: {why}", "proof:still-failing", "medium")


def _may_hide_a_failure(now: Case, earlier: list[Case], policy: Policy) -> str:
    """Empty for a test that reaches the product, and is red in the same way on every side."""
    if red.why_not_red(now, policy.sources):
        return "it cannot run on either side"
    if not all(ends_alike(case, now) for case in earlier):
        return "it failed before, and now fails differently"
    if policy.lacks_files:
        return "it fails on both sides, which lack some ignored files"
    return "it fails on both sides" if policy.edits_the_gate or policy.options.refactor else ""


def _proves_nothing(test: str, evidence: Evidence, policy: Policy) -> Row:
    declared = policy.declared.get(first_match(policy.declared, test) or "", Declaration())
    if declared.kills:
        if why := policy.why_not_red(evidence.mutants.get(declared.kills, {}).get(test)):
            return Row("failed", "survived", f"it is not red under {declared.kills}: {why}", "proof:survived")
        return Row("passed", "kills", f"it kills {declared.kills}")
    if declared.gap:
        return Row(
            "passed", "gap", f"a declared gap until {declared.until}: {declared.gap}", "proof:gap", "low"
        )
    case = evidence.stub.get(test) or evidence.base.get(test)
    rule, reason = "proof:green-on-arrival", "green on arrival, so it proves nothing"
    if case is None or case.outcome != "passed":
        rule = "proof:wrong-red"
        reason = f"not red on the base ({policy.why_not_red(case)}), so it proves nothing"
    if policy.is_demanding:
        return Row(
            "failed", "proves nothing", f"{reason}; in proof.yaml, name a patch that it kills, or a gap", rule
        )
    return Row("passed", "proves nothing", reason, rule, "low")


def _is_new(test: str, evidence: Evidence) -> bool:
    """A file that the base cannot load hides its tests, which the base's tests on the candidate then show."""
    if test in evidence.before:
        return False
    return test not in evidence.old or evidence.old[test].cause == "load"


def _old_version_breaks(test: str, evidence: Evidence) -> bool:
    old = evidence.old.get(test)
    before = evidence.before.get(test, old)
    if before is None or before.outcome == "skipped":
        return False
    return old is None or old.outcome not in ("passed", "flaky")


def _may_use_stub(test: str, evidence: Evidence, policy: Policy) -> bool:
    """The base could not run it, and it is not an old test that was passing all along."""
    base, before = evidence.base.get(test), evidence.before.get(test)
    if evidence.candidate[test].outcome != "passed" or (base and base.outcome != "error"):
        return False
    if base and not red.why_not_red(base, policy.sources):
        return False
    return before is None or before.outcome != "passed" or _old_version_breaks(test, evidence)


def _how_red(test: str, evidence: Evidence, policy: Policy) -> str:
    """Empty if it was not."""
    strict, base, stub = policy.options.strict, evidence.base.get(test), evidence.stub.get(test)
    if base and not policy.why_not_red(base):
        return red.headline(base) or "an assertion failed"
    if stub and _may_use_stub(test, evidence, policy):
        # An emptied function returns nothing, and a test may trip over that before it asserts.
        trips = not strict and stub.cause == "exception" and bool(_NOTHING.search(red.headline(stub)))
        if trips or not policy.why_not_red(stub):
            return f"on the stub: {red.headline(stub)}"
    return ""


def _shown(case: Case | None, policy: Policy, stub: Case | None) -> str:
    if not policy.why_not_red(case):
        return "red"
    if stub:
        return "red (stub)"
    return case.outcome if case else "absent"
