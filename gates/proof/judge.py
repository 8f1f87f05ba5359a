"""Judge a proof's runs: each test, then each pin, each suite and the whole change. Nothing runs."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gates.findings import Finding, Result, judged
from gates.proof.planning import Plan
from gates.proof.results import TestVerdict
from gates.proof.run import ProofRuns
from gates.proof.verdicts import audit, compare, declarations, expectations
from gates.proof.verdicts.unreported import UnreportedTests


def tests(plan: Plan, runs: ProofRuns) -> list[TestVerdict]:
    verdicts: list[TestVerdict] = []
    for name, suite in runs.suites.items():
        if suite.candidate.cases:
            verdicts += compare.verdicts(name, suite.evidence, plan.policy, plan.locator)
    if not any(test.status == "changed" for test in verdicts):
        return verdicts
    old, new = plan.change.old_and_new(plan.repository, plan.change.tests)
    return [replace(test, findings=_with_old_and_new(test.findings, test.id, old, new)) for test in verdicts]


def checks(
    plan: Plan, runs: ProofRuns, tests: Sequence[TestVerdict], withheld: Mapping[str, str]
) -> list[Result]:
    """`withheld` says why no side got an ignored file or folder."""
    results = [restored.result for restored in plan.pins]
    for name, found in runs.suites.items():
        own = [test for test in tests if test.suite == name]
        results.append(audit.suite(name, plan.config.settings.suites[name], found, own, plan))
    results.append(_whole_change(plan, runs, tests, withheld))
    return results


def without_runs(plan: Plan) -> Result:
    """The whole change, when no suite has to run."""
    expired = declarations.expired(plan.policy.declared, datetime.date.today())
    return judged("change", expired, "no logic changed, so no proof is needed")


def _whole_change(
    plan: Plan, runs: ProofRuns, tests: Sequence[TestVerdict], withheld: Mapping[str, str]
) -> Result:
    change, policy, suites = plan.change, plan.policy, plan.config.settings.suites
    unreported = UnreportedTests(plan.repository, change, runs.suites, plan.locator)
    found = [
        *audit.proof(change, tests, policy, plan.pinned_edits),
        *unreported.hidden_by_an_import(policy),
        *unreported.running_nowhere(suites[name] for name in runs.suites),
        *audit.left_out(suites, runs.suites, change),
    ]
    if plan.config.note:
        found.append(("passed", Finding("proof:candidate-catalog", plan.config.note, "medium")))
    for place, why in withheld.items():
        message = (
            f"no side gets this, since {why}; if the tests need it, make it in `setup`, or in the command"
        )
        found.append(("passed", Finding("proof:not-copied", message, "low", place)))
    result = audit.result("change", found, audit.summary(change, tests, policy))
    if any(finding.rule in expectations.RULES for finding in result.findings):
        old, new = change.old_and_new(plan.repository, change.tests)
        return replace(result, findings=_with_old_and_new(result.findings, "", old, new))
    return result


def _with_old_and_new(
    findings: Sequence[Finding], test: str, old: Mapping[str, bytes], new: Mapping[str, bytes]
) -> tuple[Finding, ...]:
    return tuple(
        expectations.with_old_and_new(finding, test, old, new)
        if finding.rule in expectations.RULES
        else finding
        for finding in findings
    )
