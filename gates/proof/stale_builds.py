"""Name the tests that need a suspect file: an ignored one that may be made from the changed code."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import replace

from gates.findings import Finding, finding_id
from gates.proof.run import ProofRuns
from gates.proof.runners.suites import SuiteRun
from gates.proof.verdicts.compare import ends_alike
from gates.proof.worktrees.sides import Sides
from gates.reports.wording import some


def finding(sides: Sides, proof_runs: ProofRuns) -> Finding | None:
    """No side has had them. The candidate runs again with them, if it looked for one or a test did not pass."""
    suspects = sides.ignored.suspect.keys() - proof_runs.candidate.suspect_files
    runs = {name: found.candidate for name, found in proof_runs.suites.items()}
    wanted = sides.ignored.suspects_among({path for run in runs.values() for path in run.missed})
    if not suspects or (not wanted and all(run.all_passed for run in runs.values())):
        return None
    side = replace(
        proof_runs.candidate,
        label="the candidate with all ignored files",
        suspect_files=frozenset(sides.ignored.suspect),
    )
    # A test that did not pass may have started a program that is not observed, and that reads one.
    if not wanted and not any(run.fault for run in runs.values()):
        unsettled = [
            (name, test) for name, run in runs.items() for test in run.cases if not run.has_passed(test)
        ]
        side = replace(side, selection=proof_runs.files.keeping(map(proof_runs.files.file_of, unsettled)))
    (with_files,) = sides.run(side)
    affected = sorted(test for name, run in runs.items() for test in _needing_files(run, with_files[name]))
    if not affected:
        return None
    files = sides.ignored.places_of(wanted or suspects)
    message = (
        f"{some(affected, 3)} cannot be judged without ignored files, which may be made from the changed code: "
        f"{some(files, 8)}. Name the entry that makes them in `prove.setup`, or make them in the command. "
        f"If the code does not go into them, list them in `prove.reuse`, or pass --reuse {shlex.quote(files[0])}"
    )
    return Finding("proof:stale-build", message, path=files[0], id=finding_id("proof:stale-build", files[0]))


def _needing_files(bare: SuiteRun, with_files: SuiteRun) -> Iterator[str]:
    """The tests that do not pass without the files, and end in another way with them."""
    for test, case in with_files.cases.items():
        without = bare.cases.get(test)
        if without is None or not (without.outcome == "passed" or ends_alike(without, case)):
            yield test
