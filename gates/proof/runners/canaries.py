"""A canary is a test that is planted to fail. If one passes, something turns failures into passes."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from gates.findings import Finding
from gates.formats.junit import FAILING, Case
from gates.proof.change.describe import CaseLocator, Change
from gates.proof.runners import javascript
from gates.proof.runners.suites import FIRST_CANARY, LAST_CANARY, SuiteRun
from gates.proof.runners.table import runner_of
from gates.reports.wording import some


def plant(root: Path, paths: Iterable[str]) -> None:
    for path in paths:
        file, runner = root / path, runner_of(path)
        if runner and file.is_file() and not file.is_symlink():
            source = file.read_bytes()
            file.write_bytes(source + runner.canaries(path, source))


def has_failed(run: SuiteRun) -> bool:
    return any(case.outcome in FAILING for case in run.canaries)


def has_passed(run: SuiteRun) -> bool:
    return bool(_passed(run))


def _passed(run: SuiteRun) -> list[Case]:
    return [case for case in run.canaries if case.outcome in ("passed", "flaky")]


def stopped_early(planted: SuiteRun, plain: SuiteRun) -> bool:
    """A runner that stops at a failure leaves out canaries, or the real tests that could disarm them."""
    failed = [case.id for case in planted.canaries if case.outcome in FAILING]
    files_begun = sum(FIRST_CANARY in test for test in failed)
    files_ended = sum(LAST_CANARY in test for test in failed)
    return files_ended < files_begun or len(_tests_run(planted)) < len(_tests_run(plain))


def _tests_run(run: SuiteRun) -> set[str]:
    return {test for test, case in run.cases.items() if case.outcome != "skipped"}


def tampering(candidate: SuiteRun, base: SuiteRun, change: Change, locator: CaseLocator) -> Finding | None:
    """`base` shows whether this suite's command lets a canary through at all."""
    if passed := _passed(candidate):
        canary, what = passed[0], "passed"
    elif has_failed(base) and not has_failed(candidate) and candidate.cases and not candidate.unloaded:
        canary, what = base.canaries[0], "is reported on the base only"
    else:
        return None
    named = (path for path in (*change.candidate, *change.base) if javascript.canary_name(path) in canary.id)
    file = next(named, None) or locator.locate(canary)[0]
    suspects = some([path for path in change.paths if path != file] or change.paths, 8)
    message = (
        f"a test that was planted to fail{f' in {file}' if file else ''} {what}; "
        f"look for what turns failures into passes, first in {suspects}"
    )
    return Finding("proof:tampered", message, "critical", file)
