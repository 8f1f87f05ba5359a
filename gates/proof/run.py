"""Run the sides that a plan needs, and no others."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gates.errors import GatesError
from gates.proof import base_runs
from gates.proof.base_runs import BaseRuns, Question
from gates.proof.breaks import trials
from gates.proof.breaks.protection import ChangedLogic
from gates.proof.change import stubs
from gates.proof.narrowing import TestFiles
from gates.proof.planning import Plan
from gates.proof.runners import canaries
from gates.proof.runners.canary_runs import CanaryResults, CanaryRuns
from gates.proof.runners.renamed_cases import renumbered, with_new_values
from gates.proof.runners.suites import SuiteRun
from gates.proof.verdicts import compare
from gates.proof.verdicts.compare import Evidence
from gates.proof.verdicts.declarations import FILE, first_match
from gates.proof.worktrees.sides import Runs, Side, Sides
from gates.repo import git
from gates.repo.digests import differing_keys


@dataclass(frozen=True)
class SuiteRuns:
    """One suite, on every side."""

    evidence: Evidence
    before: SuiteRun
    base: SuiteRun
    candidate: SuiteRun
    control: SuiteRun  # the candidate, on the same tests as `base`
    planted: CanaryResults


@dataclass(frozen=True)
class ProofRuns:
    suites: Mapping[str, SuiteRuns]
    files: TestFiles
    candidate: Side
    old: Side  # the candidate with the base's tests
    changed_tests: Side | None  # the candidate on the tests in question, if those are not all


def run_sides(plan: Plan, sides: Sides, logic: ChangedLogic) -> ProofRuns:
    """No side gets a suspect file, but for local settings without which the base cannot start."""
    bare = SideRunner(plan, sides, logic, frozenset()).run()
    cannot_start = any(suite.before.fault or suite.before.unloaded for suite in bare.suites.values())
    if cannot_start and sides.ignored.local_settings:
        return SideRunner(plan, sides, logic, frozenset(sides.ignored.local_settings)).run()
    return bare


class SideRunner:
    """Nothing runs until `run` is called."""

    def __init__(self, plan: Plan, sides: Sides, logic: ChangedLogic, suspect_files: frozenset[Path]) -> None:
        self._repository, self._change, self._policy = plan.repository, plan.change, plan.policy
        self._sides, self._locator, self._logic = sides, plan.locator, logic
        change, side = plan.change, functools.partial(Side, suspect_files=suspect_files)
        self._candidate = side("the candidate", change.candidate, plan.candidate_commit)
        self._watched = replace(self._candidate, is_watched=bool(sides.ignored.suspect))
        self._base = side("the base with the candidate's tests", change.base_with_new_tests, plan.base_commit)
        self._before = side("the base", change.base, plan.base_commit)
        self._old = side(
            "the candidate with the base's tests", change.candidate_with_old_tests, plan.candidate_commit
        )
        self._canaries = CanaryRuns(plan.repository, sides, self._candidate, self._before)
        # Where only the base's own tests can prove the change, any of them may be the one.
        awaits_proof = not change.tests and bool(change.code) and not plan.policy.options.pr
        self._runs_all = plan.policy.runs_everything or awaits_proof

    def run(self) -> ProofRuns:
        candidate, old, carriers = self._on_the_candidate()
        files = TestFiles(self._locator, self._canaries.scripts, old, candidate)
        runs = self._on_the_base(files, candidate, old, carriers)
        evidence = self._evidence(runs, candidate, old)
        # An unchanged test may have been waiting for this change.
        if runs.asked and self._lacks_proof(evidence):
            runs = BaseRuns(runs.before, self._sides.run(self._base)[0], candidate)
            evidence = self._evidence(runs, candidate, old)
        evidence = self._with_mutants(evidence)
        planted = self._canaries.planted(candidate, runs.before, carriers, self._locator)
        suites = {}
        for name, run in candidate.items():
            control = runs.control.get(name, SuiteRun())
            suites[name] = SuiteRuns(
                evidence[name], runs.before[name], runs.base[name], run, control, planted[name]
            )
        return ProofRuns(suites, files, self._candidate, self._old, self._on_changed_tests(runs.asked))

    def _on_the_candidate(self) -> tuple[Runs, Runs, list[Runs]]:
        """With its own tests and with the base's, and the runs that carry canaries."""
        script_suites = self._canaries.script_suites
        second = self._canaries.riding_on(self._old)
        if not self._change.tests:
            label = "the candidate with canaries"
            second = replace(second, label=label, suites=script_suites) if script_suites else self._watched
        candidate, old, *_ = self._sides.run(self._watched, second, *self._needed_later())
        carriers = [old] if script_suites else []
        if not self._change.tests:
            return candidate, candidate, carriers
        if any(self._is_cut_short(old[name], candidate[name]) for name in script_suites):
            (old,) = self._sides.run(self._old)
        return candidate, old, carriers

    def _is_cut_short(self, old: SuiteRun, candidate: SuiteRun) -> bool:
        """Whether a canary's failure may have kept some of the base's tests from running."""
        if old.fault or not canaries.has_failed(old) or canaries.stopped_early(old, old):
            return True
        for test, case in candidate.cases.items():
            if test in old.cases:
                if old.cases[test].outcome == "skipped" != case.outcome:
                    return True
            elif self._locator.locate(case)[0] not in (None, *self._change.tests):
                return True
        return False

    def _needed_later(self) -> Sequence[Side]:
        """A processor may be idle meanwhile."""
        return [self._before, self._base] if self._runs_all else self._tracing()

    def _tracing(self) -> list[Side]:
        """With no changed tests to try first, the breaks will need a trace of them all."""
        logic = self._logic
        is_needed = logic.breaks and not self._change.tests
        return [trials.tracing(self._candidate, logic.breaks, logic.sources)] if is_needed else []

    def _on_the_base(self, files: TestFiles, candidate: Runs, old: Runs, carriers: list[Runs]) -> BaseRuns:
        """A run of the changed tests that has canaries is added to `carriers`."""
        if self._runs_all:
            before, base = self._sides.run(self._before, self._base)
            return BaseRuns(before, base, candidate)
        # Only a test that runs a changed line can have gone from red to green.
        traced = (run for runs in self._sides.run(*self._tracing()) for run in runs.values())
        reaching = {ref for run in traced for refs in run.reached.values() for ref in refs if ref.file}
        asked = base_runs.question(self._change, files, candidate, old, reaching)

        narrowed = replace(self._candidate, selection=asked.new_tests, suites=asked.suites)
        control_side = replace(self._canaries.riding_on(narrowed), label="the candidate on the same tests")
        has_new_tests = bool(self._change.tests and asked.suites)
        needs_canaries = has_new_tests and not set(asked.suites).isdisjoint(self._canaries.script_suites)
        if self._change.paths == self._change.tests:  # the base's code is the candidate's
            carriers += self._sides.run(control_side) if needs_canaries else []
            return BaseRuns(old, candidate, candidate)

        listing = replace(self._before, selection=asked.old_tests)
        base_side = replace(self._base, selection=asked.new_tests, suites=asked.suites)
        if not (needs_canaries or asked.new_tests):
            control_side = self._watched
        listed, *others = self._sides.run(listing, *([base_side, control_side] if has_new_tests else []))
        before = (
            base_runs.completed_listing(listed, asked.old_tests, files, old)
            or self._sides.run(self._before)[0]
        )
        if not has_new_tests:
            return BaseRuns(before, before, {}, asked if asked.old_tests else None)
        base, control = others
        carriers += [control] if needs_canaries else []
        if asked.new_tests and not base_runs.is_conclusive(base, control, candidate):
            return BaseRuns(before, self._sides.run(self._base)[0], candidate)
        is_whole = not asked.new_tests and len(asked.suites) == len(candidate)
        base = base_runs.filled_in(base, before, asked.new_tests, files)
        return BaseRuns(before, base, control, None if is_whole else asked)

    def _on_changed_tests(self, asked: Question | None) -> Side | None:
        if not (asked and asked.suites and self._change.tests):
            return None
        return replace(self._candidate, selection=asked.new_tests, suites=asked.suites)

    def _evidence(self, runs: BaseRuns, candidate: Runs, old: Runs) -> Mapping[str, Evidence]:
        flaky = self._flaky(runs.base, candidate)
        evidence = {}
        for name, run in candidate.items():
            found = Evidence(runs.before[name].cases, runs.base[name].cases, run.cases, old[name].cases)
            evidence[name] = renumbered(replace(found, flaky=flaky[name], unasked=runs.base[name].unasked))
            if self._policy.options.pr and not self._policy.is_demanding:  # its reviewer sees old beside new
                evidence[name] = with_new_values(evidence[name])
        return self._with_stub(evidence, self._on_changed_tests(runs.asked) or self._candidate)

    def _lacks_proof(self, evidence: Mapping[str, Evidence]) -> bool:
        proven = {name for name, found in evidence.items() if compare.has_proof(found, self._policy)}
        suites = self._sides.settings.suites
        required = {name for name in evidence if self._change.matching(suites[name].required_for)}
        is_wanted = bool(self._change.code) and not self._policy.options.pr
        return bool(required - proven) or (is_wanted and not proven)

    def _flaky(self, base: Runs, candidate: Runs) -> dict[str, frozenset[str]]:
        """By suite, the tests that end in another way when a side runs again."""
        flaky: dict[str, set[str]] = {name: set() for name in candidate}
        for number in range(1, self._policy.options.repeat):
            base_again, candidate_again = self._sides.run(
                replace(self._base, round=number), replace(self._candidate, round=number)
            )
            for name, tests in flaky.items():
                tests |= _ending_differently(base[name], base_again[name])
                tests |= _ending_differently(candidate[name], candidate_again[name])
        return {name: frozenset(tests) for name, tests in flaky.items()}

    def _with_stub(self, evidence: Mapping[str, Evidence], side: Side) -> Mapping[str, Evidence]:
        waiting = tuple(name for name, found in evidence.items() if compare.needs_stub(found, self._policy))
        if self._policy.options.refactor or not waiting:
            return evidence
        old, new = self._change.old_and_new(self._repository, self._change.source_code)
        emptied = {path: stub for path in new if (stub := stubs.stub_of(path, old.get(path, b""), new[path]))}
        if not emptied:
            return evidence
        side = replace(side, label="a stub of the new functions", edits=emptied, suites=waiting)
        (runs,) = self._sides.run(side)
        return {
            name: replace(found, stub=runs.get(name, SuiteRun()).cases) for name, found in evidence.items()
        }

    def _with_mutants(self, evidence: Mapping[str, Evidence]) -> Mapping[str, Evidence]:
        declared = self._policy.declared
        tests = (test for found in evidence.values() for test in compare.unproven_new(found, self._policy))
        patterns = filter(None, (first_match(declared, test) for test in tests))
        patches = sorted({patch for pattern in patterns if (patch := declared[pattern].kills)})
        runs = dict(zip(patches, self._sides.run(*map(self._mutant, patches)), strict=True))
        return {
            name: replace(found, mutants={patch: runs[patch][name].cases for patch in patches})
            for name, found in evidence.items()
        }

    def _mutant(self, patch: str) -> Side:
        files = self._change.candidate
        if patch not in files:
            raise GatesError(f"{FILE} names the patch {patch}, which the candidate does not have")
        try:
            mutated = self._repository.patched(files, self._repository.read(files, [patch])[patch])
        except git.GitError as error:
            raise GatesError(
                f"{patch} does not apply to the candidate; write it again with `git diff`. {error}"
            ) from None
        if any(self._change.sources.is_test(path) for path, _ in files.items() ^ mutated.items()):
            raise GatesError(
                f"{patch} edits a test; a patch that a test kills must break the product's code only"
            )
        return replace(self._candidate, label=f"the candidate with {patch}", files=mutated)


def _ending_differently(one: SuiteRun, other: SuiteRun) -> set[str]:
    first = {test: case.outcome for test, case in one.cases.items()}
    second = {test: case.outcome for test, case in other.cases.items()}
    return set(differing_keys(first, second))
