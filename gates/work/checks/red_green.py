"""The two verdicts of a test-first loop, from a suite's run before a step and its run now."""

from __future__ import annotations

from collections.abc import Collection

from gates.findings import Finding, Result, Verdict, finding_id
from gates.formats.junit import FAILING, Case
from gates.proof.runners.suites import SuiteRun
from gates.proof.verdicts.red import ProjectFiles, headline, why_not_red


def red_gate(before: SuiteRun, now: SuiteRun, sources: ProjectFiles) -> Result:
    """Do the tests written since `before` fail for the right reason? `context["red"]` lists those that do."""
    if now.fault:
        return _unjudged("red", now)
    red, findings = [], []
    for test, case in now.cases.items():
        if case.outcome not in FAILING:
            continue
        earlier, why = before.cases.get(test), why_not_red(case, sources)
        if not why and (earlier is None or why_not_red(earlier, sources)):
            red.append(test)
        elif why and (earlier is None or earlier.outcome != "error"):
            fix = "; add an empty stub for what it calls" if case.cause in ("load", "missing-name") else ""
            findings.append(_finding("proof:wrong-red", case, f"is not red but {why}: {headline(case)}{fix}"))
    if not now.unloaded:  # a file that does not load hides its tests
        findings += _lost(before, now)
    if not red and not findings:
        findings.append(Finding("proof:no-red", "no new test fails; write one that fails without the change"))
    verdict: Verdict = "failed" if findings else "passed"
    return Result("red", verdict, tuple(findings), now.seconds, note=f"{len(red)} red", context={"red": red})


def green_gate(before: SuiteRun, now: SuiteRun, red: Collection[str]) -> Result:
    """Do the `red` tests and every new test pass now, with nothing broken, skipped or gone since `before`?"""
    if now.fault:
        return _unjudged("green", now)
    findings = _lost(before, now)
    for test, case in now.cases.items():
        earlier = before.cases.get(test)
        if case.outcome != "passed" and (test in red or earlier is None):
            findings.append(
                _finding("proof:not-green", case, f"does not pass: {headline(case) or case.outcome}")
            )
        elif case.outcome in (*FAILING, "flaky") and earlier and earlier.outcome == "passed":
            findings.append(_finding("proof:regressed", case, f"passed before: {headline(case)}"))
    absent = [test for test in red if test not in now.cases and test not in before.cases]
    findings += [Finding("proof:vanished", f"{test} no longer runs") for test in absent]
    passed = sum(case.outcome == "passed" for case in now.cases.values())
    if findings or passed:
        return Result(
            "green", "failed" if findings else "passed", tuple(findings), now.seconds, note=f"{passed} passed"
        )
    return Result("green", "inconclusive", (Finding("proof:no-run", "no test passed"),), now.seconds)


def _lost(before: SuiteRun, now: SuiteRun) -> list[Finding]:
    findings = []
    for test, earlier in before.cases.items():
        if earlier.outcome != "skipped" and earlier.cause != "load":
            if test not in now.cases:
                findings.append(_finding("proof:vanished", earlier, "no longer runs"))
            elif now.cases[test].outcome == "skipped":
                findings.append(_finding("proof:skipped", earlier, "is now skipped"))
    return findings


def _finding(rule: str, case: Case, what: str) -> Finding:
    return Finding(rule, f"{case.id} {what}", path=case.file, line=case.line, id=finding_id(rule, case.id))


def _unjudged(name: str, run: SuiteRun) -> Result:
    return Result(
        name, "inconclusive", (Finding("proof:no-run", f"{run.fault}\n{run.output}".strip()),), run.seconds
    )
