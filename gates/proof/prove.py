"""A proof: plan it, run the sides, judge them."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gates.engine.checkouts.snapshots import Repository
from gates.engine.processes import Supervisor
from gates.errors import GatesError
from gates.findings import Report, Result, unjudged
from gates.proof import judge, planning, run, stale_builds
from gates.proof.breaks import at_risk, force, protection
from gates.proof.breaks.protection import ChangedLogic, Protection
from gates.proof.breaks.trials import Trials
from gates.proof.change import docs_only, kinds, trust
from gates.proof.change.trust import ProofConfig
from gates.proof.planning import Plan
from gates.proof.results import LOSSES, NO_CHANGE, Proof, TestVerdict
from gates.proof.run import ProofRuns
from gates.proof.runners import canaries
from gates.proof.settings import Options
from gates.proof.verdicts import hunks, waived
from gates.proof.worktrees.sides import Sides
from gates.repo import globs

if TYPE_CHECKING:
    from gates.engine.gate import GateCall

_ONLY_DOCS = "only docs changed, and it cannot read them"


def prove(
    root: Path,
    options: Options,
    config: ProofConfig | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> Proof:
    """`config` stands in for the trusted ref's catalog. `announce` hears of each lot of runs."""
    began = time.monotonic()
    if options.repeat < 1:
        raise GatesError("`repeat` is a number of runs, from 1 up")
    if options.pr and options.refactor:
        raise GatesError("--pr judges refactors too; leave out --refactor")
    with Supervisor() as supervisor:
        scratch = supervisor.scratch()
        repository = Repository(root, scratch)
        base, candidate, trusted = trust.versions(repository, options)
        config = config or trust.trusted_config(repository, trusted, candidate)
        proof = Proof(base.commit, candidate.label, trusted.commit)
        if base.files == candidate.files:
            why = f"{candidate.label} is the same as the base, {base.label}; name an earlier one with --base"
            return replace(proof, checks=[unjudged("change", NO_CHANGE, why)])

        plan = planning.plan(repository, config, options, base, candidate, trusted)
        settings = trust.chosen(config.settings, options)
        unable = docs_only.suites_that_cannot_read(repository, config.catalog, settings, plan.change)
        spared = [Result(f"suite {name}", "passed", needed=False, note=_ONLY_DOCS) for name in unable]
        settings = replace(
            settings, suites={n: suite for n, suite in settings.suites.items() if n not in unable}
        )
        if not settings.suites:
            checks = [*(restored.result for restored in plan.pins), *spared, judge.without_runs(plan)]
            return replace(proof, checks=checks, seconds=time.monotonic() - began)
        with Sides(
            repository, config.catalog, settings, scratch, plan.change, plan.is_in_a_pin, announce
        ) as sides:
            tests, checks = run_and_judge(plan, sides)
    waivers = waived.of_waivers(plan.policy.waivers, tests, checks) if plan.policy.waivers else None
    proof = replace(proof, tests=tests, checks=[*spared, *checks], waivers=waivers)
    return replace(proof, runs=len(sides.done), seconds=time.monotonic() - began)


def gate(call: GateCall) -> Report:
    proof = prove(
        call.catalog.root, call.options, announce=lambda label: print(f"running {label}", flush=True)
    )
    if proof.is_unchanged and call.changed is not None:
        return Report("prove", (Result("change", "passed", needed=False),))
    return proof.report()


def run_and_judge(plan: Plan, sides: Sides) -> tuple[list[TestVerdict], list[Result]]:
    plan = replace(plan, policy=replace(plan.policy, lacks_files=bool(sides.ignored.withheld)))
    options = plan.policy.options
    logic = protection.changed_logic(plan.repository, plan.change) if options.pr else ChangedLogic()
    runs = run.run_sides(plan, sides, logic)
    if stale := stale_builds.finding(sides, runs):
        return [], [Result("ignored files", "inconclusive", (stale,))]

    runs = _with_force(plan, sides, runs)
    tests = judge.tests(plan, runs)
    checks = judge.checks(plan, runs, tests, sides.ignored.withheld)
    # Breaking the code shows nothing while its tests are failing, or cannot be trusted.
    is_green = all(test.verdict == "passed" or test.status in LOSSES for test in tests)
    if is_green and all(check.verdict == "passed" for check in checks):
        if options.pr and plan.change.code:
            checks.append(_protection(plan, sides, runs, logic))
        if options.hunks:
            checks.append(
                hunks.unprotected(plan.repository, sides, plan.change, runs.candidate, plan.change.code)
            )
    return tests, checks


def _with_force(plan: Plan, sides: Sides, runs: ProofRuns) -> ProofRuns:
    """Adds what breaks show about the tests that were edited, moved or removed."""
    evidence = {
        name: found.evidence
        for name, found in runs.suites.items()
        if not (found.candidate.fault or canaries.has_passed(found.planted.candidate))
    }
    groups = at_risk.TestEdits(plan.repository, plan.change, runs.files).groups(evidence)
    check = force.ForceCheck(plan.repository, plan.change, sides, runs.files)
    measured = check.measure(groups, runs.old, runs.candidate)
    suites = {
        name: replace(found, evidence=measured.added_to(name, found.evidence))
        for name, found in runs.suites.items()
    }
    return replace(runs, suites=suites)


def _protection(plan: Plan, sides: Sides, runs: ProofRuns, logic: ChangedLogic) -> Result:
    found, pieces = Protection(), None
    if logic.breaks:
        trials = Trials(sides, runs.files, logic.sources)
        found = protection.measure(
            trials, logic.breaks, sides.settings.breaks, runs.changed_tests, runs.candidate
        )
    is_asset = globs.matcher(kinds.ASSETS)
    if others := [path for path in logic.other_files if not is_asset(path) and path in plan.change.candidate]:
        pieces = hunks.unprotected(plan.repository, sides, plan.change, runs.candidate, others)
    return waived.of_logic(found, pieces, plan.policy.waivers)
